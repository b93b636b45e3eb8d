extends RefCounted
## A crowd that walks in circles, as each of a gateway's three ways to send movement has it.

const Gateway := preload("gateway.gd")
const BODIES := 1000
const TICKS := 300
## That of the vectors' Welcome.
const SHIFT := 4
## So many fit a datagram.
const BODIES_IN_SNAPSHOT := {"short blocks": 250, "long blocks": 250, "updates with heights": 90}

## The bodies that were not drawn where they had walked.
var misplaced := 0


func measure() -> void:
	print("%d bodies, on %s, in ms for each tick:" % [BODIES, OS.get_processor_name()])
	for form: String in BODIES_IN_SNAPSHOT:
		var times := _time(form)
		times.sort()
		print(
			(
				"  %-22s median %.2f, 95th percentile %.2f"
				% [form, times[roundi(TICKS * 0.5)], times[roundi(TICKS * 0.95)]]
			)
		)


func _time(form: String) -> PackedFloat64Array:
	var gateway := Gateway.new()
	var connection := WmConnection.new()
	connection.enter("", [""], func(_address: String) -> WmLink: return gateway)
	connection.poll(0)
	gateway.admit()
	for alias in BODIES:
		gateway.show_body(alias, _place(alias, 0) * (1 << SHIFT))
	connection.poll(0)
	var times := PackedFloat64Array()
	for tick in range(1, TICKS + 1):
		for first in range(0, BODIES, BODIES_IN_SNAPSHOT[form]):
			var aliases := range(first, mini(first + BODIES_IN_SNAPSHOT[form], BODIES))
			gateway.snapshot(_write(form, aliases, tick), first == 0)
		var began := Time.get_ticks_usec()
		connection.poll(tick * 50_000)
		connection.flush(tick * 50_000)
		connection.session.draw(0.05)
		times.append((Time.get_ticks_usec() - began) / 1000.0)
	for alias in BODIES:
		var body := connection.session.view.bodies[alias]
		var expected := WorldmeshAxes.from_grains(_place(alias, TICKS - WmView.DELAY_TICKS) * (1 << SHIFT))
		if form == "updates with heights":
			expected.y = _height(TICKS - WmView.DELAY_TICKS) / WorldmeshAxes.GRAINS
		if body.position.distance_to(expected) > 0.1:
			misplaced += 1
	return times


## In steps of 2^SHIFT grains.
func _place(alias: int, tick: int) -> Vector3i:
	var at := Vector2.from_angle(alias) * alias * 0.8 + Vector2.from_angle(alias + tick * 0.1) * 60.0
	return Vector3i(roundi(at.x), roundi(at.y), 0)


func _height(tick: int) -> int:
	return 500 + tick


func _write(form: String, aliases: Array, tick: int) -> WmWriter:
	var content := WmWriter.new()
	if form.ends_with("blocks"):
		var mask := PackedByteArray()
		mask.resize(ceili(aliases.size() / 8.0))
		for bit in aliases.size():
			mask[bit >> 3] |= 1 << (bit & 7)
		content.uint(aliases[0]).u8(0).u8(3 if form == "short blocks" else 4).bytes(mask)
	for alias: int in aliases:
		var at := _place(alias, tick)
		var yaw := (alias + 4 * tick) & 0xff
		var packed := at.x & 4095 | (at.y & 4095) << 12 | yaw << 24
		match form:
			"short blocks":
				content.u8(at.x).u8(at.y).u8(yaw)
			"long blocks":
				content.fixed(4, packed)
			_:
				content.fixed(2, alias | 3 << 14).fixed(4, packed).u8(4).u8(0).u8(0).uint(2 * _height(tick))
	return WmWriter.new().part(6 if form.ends_with("blocks") else 5, content)
