class_name WorldmeshView3D
extends Node3D
## Shows each body in view as an instance of its kind's scene, and moves it in every frame.
##
## A scene's front is -z, and one unit is one metre. If it has a child named "Facing", that turns in place of its root.
## If its root has a method [code]_on_body_changed(body: WorldmeshBody)[/code], that is called once the scene is ready,
## and whenever the body's fields have changed.

@export var client: WorldmeshClient
## By the kinds' names.
@export var scenes: Dictionary[String, PackedScene] = {}
## For every other kind, such as one that a later server adds. Without it, those are not shown.
@export var default_scene: PackedScene
## For the player's own body, in place of its kind's.
@export var player_scene: PackedScene

var _actors: WmActors


func _ready() -> void:
	# The bodies are moved in every frame, and not by physics.
	physics_interpolation_mode = Node.PHYSICS_INTERPOLATION_MODE_OFF
	if client:
		_actors = WmActors.new(self, client, "Node3D")
	else:
		push_error("%s needs its property client to be set before it is ready" % get_path())
		set_process(false)


func _process(_delta: float) -> void:
	for place in _actors.bodies.size():
		if not is_instance_valid(_actors.facings[place]):
			continue
		var body := _actors.bodies[place]
		var node: Node3D = _actors.nodes[place]
		var facing: Node3D = _actors.facings[place]
		node.position = body.position
		facing.rotation.y = WorldmeshAxes.rotation_y(body.aim.x)


## Returns the instance that shows that body, or null.
func node_of(body: WorldmeshBody) -> Node3D:
	return _actors.node_of(body) if _actors else null
