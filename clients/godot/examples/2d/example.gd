extends Node2D
## The 2D example: a camera that follows the player, and the ground. The view places the bodies.

const FLOOR := Color(0.12, 0.15, 0.21)
const GRID := Color(0.17, 0.21, 0.28)
const WALL := Color(0.36, 0.42, 0.53)
const DOOR := Color(0.96, 0.62, 0.04)
const GRID_UNITS := 5.0
## A floor that is so far above the player is drawn as an outline.
const HEADROOM_UNITS := 2.0

var _walls: Dictionary[Rect2, Array] = {}
var _polygons: Array[WorldmeshPolygon] = []

@onready var _client: WorldmeshClient = $Client
@onready var _view: WorldmeshView2D = $View
@onready var _camera: Camera2D = $Camera


func _process(_delta: float) -> void:
	_camera.position = _client.player.ground_position * _view.pixels_per_unit
	queue_redraw()


func _draw() -> void:
	draw_set_transform(Vector2.ZERO, 0.0, Vector2.ONE * _view.pixels_per_unit)
	var size := get_viewport_rect().size / _view.pixels_per_unit
	var seen := Rect2(_client.player.ground_position - size / 2.0, size)
	if _client.space.ground == WorldmeshSpace.Ground.POLYGONS:
		_draw_level()
	elif _client.space.ground != WorldmeshSpace.Ground.UNKNOWN:
		_draw_grid(seen.intersection(_client.space.bounds))
	for area in _walls:
		if area.intersects(seen):
			for wall: Rect2 in _walls[area]:
				draw_rect(wall, WALL)


func _draw_grid(area: Rect2) -> void:
	draw_rect(area, FLOOR)
	for column in range(ceili(area.position.x / GRID_UNITS), ceili(area.end.x / GRID_UNITS)):
		draw_line(Vector2(column * GRID_UNITS, area.position.y), Vector2(column * GRID_UNITS, area.end.y), GRID)
	for row in range(ceili(area.position.y / GRID_UNITS), ceili(area.end.y / GRID_UNITS)):
		draw_line(Vector2(area.position.x, row * GRID_UNITS), Vector2(area.end.x, row * GRID_UNITS), GRID)


## Higher floors are lighter.
func _draw_level() -> void:
	for polygon in _polygons:
		var outline := PackedVector2Array(Array(polygon.corners).map(WorldmeshAxes.to_ground))
		var height := polygon.corners[0].y
		if height > _client.player.position.y + HEADROOM_UNITS:
			draw_polyline(outline + outline.slice(0, 1), Color(WALL, 0.5))
			continue
		var colour := DOOR if polygon.is_closed else GRID.lightened(clampf(height * 0.04, 0.0, 0.6))
		for corner in range(2, outline.size()):
			draw_primitive([outline[0], outline[corner - 1], outline[corner]], [colour], [])
		draw_polyline(outline + outline.slice(0, 1), colour.lightened(0.08))


func _on_ground_cleared() -> void:
	_walls.clear()
	_polygons = []


func _on_ground_walls_found(area: Rect2, walls: Array[Rect2]) -> void:
	_walls[area] = walls


func _on_ground_level_found(polygons: Array[WorldmeshPolygon]) -> void:
	_polygons = polygons
	_polygons.sort_custom(
		func(a: WorldmeshPolygon, b: WorldmeshPolygon) -> bool: return a.corners[0].y < b.corners[0].y
	)
