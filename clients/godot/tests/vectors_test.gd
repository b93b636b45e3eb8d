extends "suite.gd"
## docs/protocol-vectors.json.

const Gateway := preload("gateway.gd")
const Probe := preload("probe.gd")

var _vectors := Gateway.vectors()


func test_a_session_goes_as_the_vectors_say() -> void:
	var probe := Probe.new()
	for step: Dictionary in _vectors.session:
		var before := probe.state()
		var outcome := probe.perform(step)
		var after := probe.state()
		for key: String in after:
			if [after[key]] != [before[key]]:
				outcome[key] = after[key]
		equal([probe.fault, outcome], ["", step.then], step.about)


func test_the_session_ends_the_same_if_its_stream_comes_a_byte_at_a_time() -> void:
	var whole := Probe.new()
	var piecemeal := Probe.new()
	for step: Dictionary in _vectors.session:
		whole.perform(step)
		for byte in (step.get("stream", "") as String).hex_decode():
			piecemeal.perform({stream = "%02x" % byte})
		if not step.has("stream"):
			piecemeal.perform(step)
		equal(piecemeal.state(), whole.state(), step.about)


func test_a_relay_goes_as_the_vectors_say() -> void:
	var probe := _entered()
	for step: Dictionary in _vectors.relay:
		equal(probe.perform(step), step.then)


func test_the_schema_has_the_vectors_types_and_messages() -> void:
	var schema := _entered().session.welcome.world.schema
	var types := []
	for type in schema.types:
		var named: Dictionary = type.get("members", type.get("variants", {}))
		var pairs := named.keys().map(func(key: String) -> Array: return [key, named[key] if named[key] >= 0 else null])
		types.append([type.name, type.form, pairs] if named else type.values())
	equal(whole_numbers({types = types}.merged(schema.messages)), _vectors.schema)


func test_each_stride_is_the_servers() -> void:
	for case: Dictionary in _vectors.strides:
		var speed := PackedFloat32Array([case.speed])[0]
		var stride := WmMovement.stride(Vector2i(case.stick[0], case.stick[1]), speed, case.tick_hz)
		equal([stride.x, stride.y], case.stride, str(case))


## Few strides depend on the rounding, so this tries every stick. The arithmetic of a [Vector2] has 32 bits.
func test_every_stick_is_rounded_as_32_bit_floats_round_it() -> void:
	for case: Vector2i in [Vector2i(10, 20), Vector2i(127, 32), Vector2i(200, 10)]:
		for x in range(-128, 128):
			for y in 128:
				var velocity := _cut(Vector2(x, y) / 127.0, 1.0) * case.x
				var expected := Vector2i(_cut(velocity, case.x) * (256.0 / case.y))
				equal(WmMovement.stride(Vector2i(x, y), case.x, case.y), expected)


func test_each_step_in_a_level_ends_where_the_vectors_say() -> void:
	var probe := _entered()
	probe.perform(_vectors.level[0])
	var space := probe.session.welcome.world.schema.space_of(0)
	var level: WmLevel = probe.session.maps.of(0, space)
	equal(level.polygons.size(), _vectors.level[0].polygons)
	for case: Dictionary in _vectors.level.slice(1):
		var from := Vector3i(case.from[0], case.from[1], case.from[2])
		var to := WmMovement.advance(from, Vector2i(case.stride[0], case.stride[1]), space, level)
		equal([to.x, to.y, to.z], case.to, str(case))


func test_in_a_level_a_step_walks_only_on_the_floor_that_has_come() -> void:
	var session := _entered().session
	session.handle_stream(_vectors.level[0].stream.hex_decode())
	var level: WmLevel = session.maps.of(0, session.welcome.world.schema.space_of(0))
	var sticks := {}
	for polygon: WmPolygon in level.polygons.values():
		# A corner of each polygon lies on its edges, of which some lead to polygons that have not come.
		var own := WmOwnState.new()
		own.speed = 8.0
		own.grains = Vector3i(polygon.outline[0].x, polygon.outline[0].y, polygon.height_at(polygon.outline[0]))
		var is_whole := Array(polygon.neighbours).all(
			func(next: int) -> bool: return next < 0 or level.polygons.has(next)
		)
		for lift: int in [0, 100_000]:
			own.grains.z += lift
			session.inputs.pending.clear()
			session.inputs.reconcile(own, session.welcome.world, true)
			session.step(WmInput.step(Vector2.RIGHT, 3, Vector2.ONE))
			var sent := session.inputs.pending[-1]
			equal([sent.buttons, sent.tag], [3, WmInput.Tag.AIMED_STEP])
			sticks.get_or_add("in the air" if lift else "whole" if is_whole else "beside a gap", {})[sent.stick.x] = true
	equal(sticks["in the air"].keys(), [0])
	check(sticks["whole"].has(127) and sticks["beside a gap"].has(0), str(sticks))


func test_greetings_are_as_the_vectors_have_them() -> void:
	var first: Dictionary = _vectors.greetings[0]
	var again: Dictionary = _vectors.greetings[1]
	equal(WmWelcome.hello(first.ticket).hex_encode(), first.bytes)
	equal(WmWelcome.resume(again["pass"].hex_decode(), again.tries, again.last_input).hex_encode(), again.bytes)


func test_the_clock_follows_the_quickest_ping() -> void:
	var session := WmSession.new()
	var link := Gateway.new()
	var sent: int = _vectors.pings.token
	session.outbox.needs_datagram = true
	session.flush(link, sent)
	equal(link.datagrams[0].hex_encode(), _vectors.pings.ping)
	session.handle_stream(_vectors.session[0].stream.hex_decode())
	for round_trip: int in [90_000, 40_000, 200_000]:
		session.handle_datagram(_vectors.pings.pong.hex_decode(), sent + round_trip)
	equal([session.clock.round_trip, session.clock.offset], [40_000, _vectors.pings.cluster_time - sent - 20_000])


func test_a_session_without_a_body_needs_only_a_snapshot_and_takes_no_steps() -> void:
	var probe := Probe.new()
	var session := probe.session
	probe.perform({stream = _vectors.bodiless.stream})
	equal([session.welcome.has_body, session.is_in_world()], [false, false])
	probe.perform({datagram = _vectors.bodiless.datagram})
	equal([session.is_in_world(), session.player.id, session.step(WmInput.new())], [true, 7, false])
	equal(probe.perform({call = ["command", "Nova"]}).events[0][3], "no_body")


func test_each_malformed_message_is_refused() -> void:
	for step: Dictionary in _vectors.malformed:
		var probe := Probe.new()
		probe.perform(_vectors.session[0])
		probe.perform(step)
		check(not probe.fault.is_empty(), step.about)


func _cut(vector: Vector2, longest: float) -> Vector2:
	var squares := vector * vector
	var sum := squares + Vector2(squares.y, squares.x)
	return vector / sqrt(sum.x) * longest if sum.x > longest * longest else vector


func _entered() -> Probe:
	var probe := Probe.new()
	for step: Dictionary in _vectors.session:
		if not probe.session.is_in_world():
			probe.perform(step)
	return probe
