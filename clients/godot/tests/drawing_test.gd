extends "client_suite.gd"
## Where bodies are drawn, and by which scenes.

const FRAME_SECONDS := 1.0 / 60.0

var _session := WmSession.new()
var _link := Gateway.new()


func test_another_body_walks_evenly_though_snapshots_are_lost() -> void:
	_begin()
	var places := []
	for tick in 60:
		_link.snapshot(WmWriter.new().part(5, Gateway.update(9, Vector3i(128 * (tick + 1), 0, 64 * (tick + 1)))))
		if tick % 7 == 3:
			_link.poll()
		for frame in 3:
			_draw()
			places.append(_session.view.bodies[9].position)
	for frame in range(30, places.size()):
		var stride: Vector3 = places[frame] - places[frame - 1]
		check(stride.x > 0.07 and stride.x < 0.26 and is_equal_approx(stride.y * 2, stride.x), str(frame, stride))


func test_a_jump_is_not_drawn_as_a_walk_and_a_turn_goes_the_short_way() -> void:
	_begin()
	var places := {}
	for tick in 12:
		if tick == 2:
			_link.change(WmView.Change.JUMP, Gateway.update(9, Vector3i(25600, 0, 0), true, 246))
		_link.snapshot(
			WmWriter.new().part(5, Gateway.update(9, Vector3i(25600, 0, 0), true, 10)) if tick == 6 else WmWriter.new()
		)
		for frame in 3:
			_draw()
			var body := _session.view.bodies[9]
			places[body.position.x] = true
			check(absf(angle_difference(body.aim.x, 0.0)) < 0.25, str(body.aim))
	equal(places.keys(), [0.0, 100.0])


func test_extras_of_each_length_are_read() -> void:
	_begin()
	var body := _session.view.bodies[9]
	for height: int in [0, -64, 64, -8192, 8192, 1 << 20, -(1 << 27), 1 << 27]:
		var extras := Gateway.sint(WmWriter.new().u8(3).u8(-64), height).data
		for size: int in [0, 1, 2, extras.size()]:
			var update := WmWriter.new().fixed(2, 9 | WmPlaces.HAS_EXTRAS).fixed(4, 0).bytes(extras.slice(0, size))
			_link.snapshot(WmWriter.new().part(5, update))
			_draw()
			equal(_link.tick - body.tick, 3 if size > 0 else 0)
			check(is_equal_approx(body.last_aim.y, -PI / 2.0 if size > 1 else 0.0), str(body.last_aim))
			equal(body.grains.z, height if size > 2 else 0)


func test_a_body_catches_up_after_more_ticks_than_its_track_holds() -> void:
	_begin()
	for tick in 3 * WmTracks.MAX_KEYS:
		_link.snapshot(WmWriter.new().part(5, Gateway.update(9, Vector3i(256 * (tick + 1), 0, 0))))
	_draw()
	equal(_session.view.bodies[9].position.x, float(3 * WmTracks.MAX_KEYS - WmView.DELAY_TICKS))


func test_a_body_that_has_left_keeps_its_place_when_another_gets_its_alias() -> void:
	_begin()
	var gone := _session.view.bodies[9]
	_link.snapshot(WmWriter.new().part(5, Gateway.update(9, Vector3i(1, 2, 3), true, 64)))
	_link.change(WmView.Change.LEAVE, WmWriter.new().fixed(2, 9).u8(0))
	_link.snapshot()
	_link.show_body(9, Vector3i(512, 0, 0))
	_draw()
	equal([gone.grains, gone.last_aim, gone.tick], [Vector3i(1, 2, 3), Vector2(PI / 2.0, 0.0), _link.tick - 1])
	equal(_session.view.bodies[9].position, Vector3(2, 0, 0))


func test_a_later_snapshot_of_one_tick_may_still_change_the_player() -> void:
	_begin()
	var push := WmWriter.new().part(3, WmWriter.new().uint(2).uint(0).uint(5).uint(0))
	for is_pushed: bool in [false, true, false]:
		_link.snapshot(push if is_pushed else WmWriter.new(), false)
		_draw()
		equal(_session.inputs.is_pushed(), is_pushed)
	_link.place.x = 256
	_link.snapshot(WmWriter.new(), false)
	_draw()
	equal(_session.player.predicted.x, 1.0)


func test_the_player_steps_at_the_pace_and_is_drawn_evenly() -> void:
	_begin()
	_link.change(WmReceiver.Note.PACE, WmWriter.new().u8(40))
	_draw()
	var stepper := WmStepper.new()
	stepper.advance(_session, 1.0)
	equal(_session.inputs.pending.size(), 0, "one who stands still sends no steps")
	stepper.direction = Vector2(3, 0)
	var strides := []
	for frame in 125:
		var before := _session.player.position.x
		stepper.advance(_session, FRAME_SECONDS)
		strides.append(_session.player.position.x - before)
	equal(_session.inputs.pending.size(), 16)
	for stride: float in strides.slice(9):
		check(absf(stride - 102.0 / 256.0 * 8.0 * FRAME_SECONDS) < 0.001, str(stride))


func test_a_correction_is_eased_and_a_jump_is_not() -> void:
	_begin()
	var stepper := WmStepper.new()
	for jumps: int in [0, 1]:
		stepper.advance(_session, 2.0)
		var before := _session.player.position.x
		_link.place.x += 256
		_link.jumps = jumps
		_link.snapshot()
		_draw()
		for frame in 2:
			stepper.advance(_session, FRAME_SECONDS)
		var moved := _session.player.position.x - before
		check(is_equal_approx(moved, 1.0) if jumps else moved > 0.0 and moved < 0.3, str(moved))


func test_the_player_enters_without_sliding_in_from_the_origin() -> void:
	enter()
	equal(client.player.position, Vector3(0, 0, 1000.0 / 256.0))


func test_a_press_between_two_steps_is_sent_and_so_is_its_release() -> void:
	_begin()
	var stepper := WmStepper.new()
	for frame in 12:
		stepper.buttons = 4 if frame == 0 else 0
		stepper.advance(_session, FRAME_SECONDS)
	equal(_session.inputs.pending.map(func(input: WmInput) -> int: return input.buttons), [4, 0])


func test_both_views_place_and_turn_each_kinds_scene_in_godots_axes() -> void:
	var flat: WorldmeshView2D = add(WorldmeshView2D.new(), {client = client, default_scene = _scene(Marker2D.new())})
	var deep: WorldmeshView3D = add(WorldmeshView3D.new(), {client = client, player_scene = _scene(Node3D.new())})
	deep.scenes.loot = _scene(Marker3D.new())
	enter()
	gateway.change(
		0, WmWriter.new().fixed(8, 9).uint(2).raw(Gateway.update(9, Vector3i(256, 512, 768), false, 64).data).uint(0)
	)
	gateway.show_body(10, Vector3i.ZERO)
	run_frame()
	propagate_notification(NOTIFICATION_PROCESS)
	var loot := client.bodies[9]
	equal([flat.get_child_count(), deep.get_child_count()], [3, 2])
	equal([flat.node_of(loot).position, deep.node_of(loot).position], [Vector2(16, 32), Vector3(1, 3, 2)])
	check(flat.node_of(loot).transform.x.is_equal_approx(Vector2.DOWN))
	var front := -deep.node_of(loot).basis.z
	check(front.is_equal_approx(Vector3.BACK) and WorldmeshAxes.aim_along(front).is_equal_approx(loot.aim), str(front))
	flat.node_of(client.bodies[10]).free()
	gateway.change(WmView.Change.LEAVE, WmWriter.new().fixed(2, 9).u8(0))
	await until(func() -> bool: return flat.get_child_count() == 1, "only the player is left")
	client.close()
	await until(func() -> bool: return flat.get_child_count() + deep.get_child_count() == 0, "all are gone")


func test_a_levels_triangles_face_upwards() -> void:
	enter()
	gateway.tell(WmLink.Lane.STREAM, Gateway.vectors().level[0].stream.hex_decode())
	run_frame()
	for polygon in client.floor_polygons():
		for first in range(0, polygon.triangles.size(), 3):
			check(
				(
					Plane(polygon.triangles[first], polygon.triangles[first + 1], polygon.triangles[first + 2]).normal.y
					> 0.0
				)
			)
		var middle := (polygon.triangles[0] + polygon.triangles[1] + polygon.triangles[2]) / 3.0
		check(client.floor_at(WorldmeshAxes.to_ground(middle)) != WorldmeshClient.Floor.UNKNOWN)


func _scene(root: Node) -> PackedScene:
	var scene := PackedScene.new()
	scene.pack(root)
	root.free()
	return scene


func _begin() -> void:
	_link.admit()
	_link.show_body(9, Vector3i.ZERO)
	_draw()


func _draw() -> void:
	for packet in _link.poll():
		var bytes := packet.slice(1)
		equal(_session.handle_datagram(bytes, 0) if packet[0] else _session.handle_stream(bytes), "")
	_session.draw(FRAME_SECONDS)
