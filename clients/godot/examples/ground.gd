extends Node
## Follows the map of the player's space, and says what there is to draw. Each example draws that in its own way.

## The player is in another space or in their first, or a patch has changed the maps.
signal cleared
## The walls in that part of a map of tiles, in place of any that were there.
signal walls_found(area: Rect2, walls: Array[Rect2])
## All that has come of a level's floor.
signal level_found(polygons: Array[WorldmeshPolygon])

@export var client: WorldmeshClient

var _space := -1
var _bounds := Rect2()
## The parts of the open world and of the latest other space that have come, by space.
var _areas: Dictionary[int, Dictionary] = {}
var _undrawn: Dictionary[Rect2, bool] = {}


func _ready() -> void:
	client.terrain_changed.connect(_note_terrain)
	client.maps_changed.connect(_forget_maps)


func _process(_delta: float) -> void:
	if not client.is_in_world:
		return
	if client.player.space != _space or client.space.bounds != _bounds:
		_space = client.player.space
		_bounds = client.space.bounds
		_undrawn.assign(_areas.get(_space, {}))
		cleared.emit()
	if _undrawn.is_empty():
		return
	if client.space.ground == WorldmeshSpace.Ground.POLYGONS:
		_undrawn.clear()
		level_found.emit(client.floor_polygons())
	elif client.space.ground == WorldmeshSpace.Ground.TILES:
		# One chunk in each frame keeps the frames even.
		var area: Rect2 = _undrawn.keys()[0]
		_undrawn.erase(area)
		walls_found.emit(area, _walls_in(area.intersection(client.space.bounds)))


func _forget_maps() -> void:
	_areas.clear()
	_space = -1


func _note_terrain(space: int, area: Rect2) -> void:
	if space != 0 and not _areas.has(space):
		_areas = {0: _areas.get(0, {})}
	_areas.get_or_add(space, {})[area] = true
	if space == _space:
		_undrawn[area] = true


## Walls that lie side by side in a row become one rectangle.
func _walls_in(area: Rect2) -> Array[Rect2]:
	var side := client.space.tile_size
	var walls: Array[Rect2] = []
	for row in roundi(area.size.y / side):
		var was_wall := false
		for column in roundi(area.size.x / side):
			var tile := Rect2(area.position + Vector2(column, row) * side, Vector2(side, side))
			var is_wall := client.floor_at(tile.get_center()) == WorldmeshClient.Floor.BLOCKED
			if is_wall and was_wall:
				walls[-1] = walls[-1].merge(tile)
			elif is_wall:
				walls.append(tile)
			was_wall = is_wall
	return walls
