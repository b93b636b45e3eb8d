class_name WmActors
extends RefCounted
## Keeps one instance of a scene for each body in view, and one for the player.

## The child that turns in place of the scene's root.
const FACING := ^"Facing"
const HOOK := &"_on_body_changed"

## These three are of one length, and in one order. A game may have freed any of the nodes itself.
var bodies: Array[WorldmeshBody] = []
var nodes := []
var facings := []

## The [WorldmeshView2D] or [WorldmeshView3D].
var _view: Node
var _client: WorldmeshClient
## "Node2D" or "Node3D".
var _node_class: String
var _places: Dictionary[WorldmeshBody, int] = {}
var _player_kind := ""


func _init(view: Node, client: WorldmeshClient, node_class: String) -> void:
	_view = view
	_client = client
	_node_class = node_class
	client.entered.connect(_add_player)
	client.closed.connect(_remove_all.unbind(2))
	client.body_entered.connect(_add)
	client.body_left.connect(_remove.unbind(1))
	client.body_changed.connect(_change.unbind(1))
	if client.is_in_world:
		_add_player()
	for body: WorldmeshBody in client.bodies.values():
		_add(body)


func node_of(body: WorldmeshBody) -> Node:
	var place: int = _places.get(body, -1)
	return nodes[place] if place >= 0 and is_instance_valid(nodes[place]) else null


func _add_player() -> void:
	if _client.has_body:
		_player_kind = _client.player.kind
		_add(_client.player)


func _add(body: WorldmeshBody) -> void:
	var scene: PackedScene = _view.scenes.get(body.kind, _view.default_scene)
	if body is WorldmeshPlayer and _view.player_scene:
		scene = _view.player_scene
	if not scene or _places.has(body):
		return
	var node := scene.instantiate()
	var facing := node.get_node(FACING) if node.has_node(FACING) else node
	if not node.is_class(_node_class) or not facing.is_class(_node_class):
		push_error('The root of %s, and any child "Facing", must be a %s' % [scene.resource_path, _node_class])
		node.free()
		return
	_places[body] = bodies.size()
	bodies.append(body)
	nodes.append(node)
	facings.append(facing)
	_view.add_child(node)
	_change(body)


func _change(body: WorldmeshBody) -> void:
	var node := node_of(body)
	if node and body is WorldmeshPlayer and body.kind != _player_kind:
		_remove(body)
		_add_player()
	elif node and node.has_method(HOOK):
		node.call(HOOK, body)


func _remove(body: WorldmeshBody) -> void:
	var node := node_of(body)
	if node:
		node.queue_free()
	if _places.has(body):
		_forget(body)


func _remove_all() -> void:
	while not bodies.is_empty():
		_remove(bodies[-1])


## The last takes the place of the one that goes.
func _forget(body: WorldmeshBody) -> void:
	var place := _places[body]
	_places[bodies[-1]] = place
	_places.erase(body)
	for list: Array in [bodies, nodes, facings]:
		list[place] = list[-1]
		list.pop_back()
