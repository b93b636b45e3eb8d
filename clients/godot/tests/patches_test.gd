extends "client_suite.gd"
## A game that is patched while the client plays.

const Ground := preload("res://examples/ground.gd")
const UNKNOWN_FLAGS := 0xfe


func test_a_new_top_speed_replaces_the_welcomes() -> void:
	enter()
	_patch(2.5, 0)
	equal([client.world.top_speed, client.is_in_world], [2.5, true])


func test_tiles_are_forgotten_only_with_new_maps() -> void:
	enter()
	var changes := record(client.maps_changed)
	_send_walls()
	_patch(8.0, UNKNOWN_FLAGS)
	equal([client.floor_at(Vector2.ONE), changes.size()], [WorldmeshClient.Floor.BLOCKED, 0])
	_patch(8.0, WmReceiver.HAS_NEW_MAPS | UNKNOWN_FLAGS)
	equal([client.floor_at(Vector2.ONE), changes.size()], [WorldmeshClient.Floor.UNKNOWN, 1])


func test_polygons_are_forgotten_with_new_maps() -> void:
	enter()
	gateway.tell(WmLink.Lane.STREAM, Gateway.vectors().level[0].stream.hex_decode())
	run_frame()
	check(not client.floor_polygons().is_empty(), "the level has come")
	_patch(8.0, WmReceiver.HAS_NEW_MAPS)
	check(client.floor_polygons().is_empty(), "the level is forgotten")


func test_a_level_that_was_replaced_during_a_resume_leaves_no_polygon_behind() -> void:
	enter()
	gateway.tell(WmLink.Lane.STREAM, Gateway.vectors().level[0].stream.hex_decode())
	run_frame()
	var schema := client.world.schema
	var first := gateway
	first.hang_up(0)
	await until(func() -> bool: return gateway != first, "the client dials again")
	run_frame()
	gateway.admit()
	run_frame()
	client.world.schema = schema
	check(client.floor_polygons().size() > 1, "the level is kept for now")
	# Its flags, three vertices, three walls and no triangles.
	var triangle := PackedByteArray([0, 12, 3, 0, 0, 0, 3, 100, 0, 0, 3, 0, 100, 0, 6, 1, 0, 1, 0, 1, 0, 0])
	var list := WmWriter.new().bytes(WmWriter.new().bytes(triangle).data)
	gateway.change(WmReceiver.Note.POLYGONS, WmWriter.new().uint(0).uint(0).bytes(list.data))
	run_frame()
	equal(client.floor_polygons().size(), 1)


func test_the_examples_draw_new_maps_afresh() -> void:
	var ground: Ground = add(Ground.new(), {client = client})
	var clearings := record(ground.cleared)
	var found := record(ground.walls_found)
	enter()
	_send_walls()
	ground.notification(NOTIFICATION_PROCESS)
	_patch(8.0, WmReceiver.HAS_NEW_MAPS)
	ground.notification(NOTIFICATION_PROCESS)
	equal([clearings.size(), found.size()], [2, 1])
	_send_walls()
	ground.notification(NOTIFICATION_PROCESS)
	equal([clearings.size(), found.size()], [2, 2])


func test_a_top_speed_that_is_not_finite_and_above_zero_is_malformed() -> void:
	for speed: float in [0.0, -1.0, INF, NAN]:
		enter()
		check(client.is_in_world)
		_patch(speed, 0)
		equal([client.is_in_world, gateway.closed_with], [false, 0], str(speed))


func _patch(top_speed: float, flags: int) -> void:
	var content := WmWriter.new().raw(PackedFloat32Array([top_speed]).to_byte_array()).u8(flags)
	gateway.change(WmReceiver.Note.PATCHED, content)
	run_frame()


## The chunk at the origin is all walls.
func _send_walls() -> void:
	var chunk := WmWriter.new().uint(0).point(Vector2i.ZERO)
	for row in 32:
		chunk.fixed(4, 0)
	gateway.change(WmReceiver.Note.TERRAIN, chunk)
	run_frame()
