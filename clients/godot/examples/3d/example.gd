extends Node3D
## The 3D example: a camera that follows the player, and the ground. The view places the bodies.

const CAMERA_OFFSET := Vector3(0.0, 13.0, 14.0)
const WALL_HEIGHT := 1.6
const FLOOR := Color(0.24, 0.3, 0.4)
const DOOR := Color(0.96, 0.62, 0.04)

@export var wall_mesh: Mesh

var _walls: Dictionary[Rect2, MultiMeshInstance3D] = {}

@onready var _client: WorldmeshClient = $Client
@onready var _camera: Camera3D = $Camera
@onready var _plane: MeshInstance3D = $Plane
@onready var _level: MeshInstance3D = $Level


func _process(_delta: float) -> void:
	var player := _client.player.position
	_camera.look_at_from_position(player + CAMERA_OFFSET, player)
	_level.set_instance_shader_parameter(&"player", player)


func _on_ground_cleared() -> void:
	for walls: Node in _walls.values():
		walls.queue_free()
	_walls.clear()
	_level.mesh = null
	var bounds := _client.space.bounds
	_plane.visible = _client.space.ground != WorldmeshSpace.Ground.POLYGONS
	_plane.position = WorldmeshAxes.to_3d(bounds.get_center())
	_plane.scale = WorldmeshAxes.to_3d(bounds.size, 1.0)


func _on_ground_walls_found(area: Rect2, walls: Array[Rect2]) -> void:
	var boxes := MultiMesh.new()
	boxes.transform_format = MultiMesh.TRANSFORM_3D
	boxes.mesh = wall_mesh
	boxes.instance_count = walls.size()
	for place in walls.size():
		var size := Basis.from_scale(WorldmeshAxes.to_3d(walls[place].size, WALL_HEIGHT))
		var middle := WorldmeshAxes.to_3d(walls[place].get_center(), WALL_HEIGHT / 2.0)
		boxes.set_instance_transform(place, Transform3D(size, middle))
	if not _walls.has(area):
		_walls[area] = MultiMeshInstance3D.new()
		add_child(_walls[area])
	_walls[area].multimesh = boxes


## Higher floors are lighter.
func _on_ground_level_found(polygons: Array[WorldmeshPolygon]) -> void:
	var surface := SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	surface.set_smooth_group(-1)
	for polygon in polygons:
		for vertex in polygon.triangles:
			surface.set_color(DOOR if polygon.is_closed else FLOOR.lightened(clampf(vertex.y * 0.04, 0.0, 0.6)))
			surface.add_vertex(vertex)
	surface.generate_normals()
	_level.mesh = surface.commit()
