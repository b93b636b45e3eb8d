class_name WmView
extends RefCounted
## The bodies in view, by alias. A change or an update for an alias that is not in view does nothing.

enum Change { ENTER, FIELDS, WALK_OUT, LEAVE, JUMP }

const ALIASES := 1 << 14
const IS_MOVING := 1 << 14
const HAS_EXTRAS := 1 << 15
const UPDATE_BYTES := 6
## An age, a pitch, and a height of four bytes.
const MAX_USUAL_EXTRAS := 6
const SHORT_ENTRY_BYTES := 3
const RADIANS_PER_STEP := TAU / 256.0
## By their numbers.
const DEPARTURES: PackedStringArray = ["out_of_range", "teleported", "despawned", "hidden"]
## Others are drawn so many ticks behind the newest Snapshot, which rides out one that is lost.
const DELAY_TICKS := 2
## The drawn time runs up to this much faster or slower to keep its distance, and leaps if it is far off.
const MAX_SKEW := 0.1
const LEAP_TICKS := 10.0

var bodies: Dictionary[int, WorldmeshBody] = {}
## The tick on the screen, with its fraction.
var drawn_tick := 0.0

var _events: WmEvents
var _by_alias: Array[WmSeenBody] = []
var _in_view: Array[WmSeenBody] = []
var _schema := WorldmeshSchema.new()
## Positions come in steps of 2^shift grains.
var _shift := 0
## The tick and the anchor of the message that is being read. The anchor is counted in those steps.
var _tick := 0
var _anchor := Vector2i.ZERO
## The update that was read last.
var _grains := Vector3i.ZERO
var _aim := Vector2.ZERO
var _age := 0
var _is_moving := false


func _init(events: WmEvents) -> void:
	_events = events
	_by_alias.resize(ALIASES)


## Has every body leave, as a connection begins or the login ends.
func reset(shift: int, why: String) -> void:
	for body in _in_view:
		_by_alias[body.alias] = null
		_events.add([&"body_left", body, why])
	_in_view.clear()
	bodies.clear()
	_shift = shift


func adopt_schema(schema: WorldmeshSchema) -> void:
	_schema = schema
	for body in _in_view:
		var kind: Dictionary = schema.kinds.get(body.kind_number, {})
		body.kind = kind.get("name", "")
		WmFields.prune(body.fields, kind.get("fields", {}))


## Moves the drawn time on by so many ticks, and each body with it.
func draw(ticks: float, newest_tick: int) -> void:
	var behind := newest_tick - DELAY_TICKS - drawn_tick - ticks
	drawn_tick += ticks + (behind if absf(behind) > LEAP_TICKS else ticks * clampf(behind, -1.0, 1.0) * MAX_SKEW)
	for body in _in_view:
		body.draw_at(drawn_tick)


## Sets the tick and the anchor of the updates that follow.
func begin_message(tick: int, anchor: Vector2i) -> void:
	_tick = tick
	_anchor = Vector2i(WmMap.floor_divide(anchor.x, 1 << _shift), WmMap.floor_divide(anchor.y, 1 << _shift))


func read_change(tag: int, from: WmReader) -> void:
	match tag:
		Change.ENTER:
			_read_enter(from)
		Change.FIELDS:
			var body := _by_alias[_read_alias(from)]
			if body and _schema.kinds.has(body.kind_number):
				var names := WmFields.read(from, _schema.kinds[body.kind_number].fields, body.fields)
				if not names.is_empty():
					_events.add([&"body_changed", body, names])
		Change.WALK_OUT:
			var body := _by_alias[_read_update(from)]
			if body and from.is_ok():
				_apply_update(body)
				_leave(body, 0)
		Change.LEAVE:
			var body := _by_alias[_read_alias(from)]
			var why := from.u8()
			if from.is_ok():
				_leave(body, why)
		Change.JUMP:
			var body := _by_alias[_read_update(from)]
			if body and from.is_ok():
				body.jump(_grains, _aim, _tick - _age, drawn_tick)
				body.is_moving = _is_moving
				body.updated = _tick


## A datagram that is no newer than an alias's Enter was meant for the body that had the alias before.
func read_updates(from: WmReader) -> void:
	_read_usual_updates(from)
	while from.has_more():
		var body := _by_alias[_read_update(from)]
		if body and body.updated < _tick and from.is_ok():
			_apply_update(body)
		_read_usual_updates(from)


## Most of a crowd's movement comes this way, so the loop reads the bytes itself.
func read_block(from: WmReader) -> void:
	var first := from.uint(ALIASES - 1)
	var stood_at := _tick - from.u8()
	var size := from.u8()
	if size < SHORT_ENTRY_BYTES:
		from.fail("a block has entries of %d bytes" % size)
	var aliases := _aliases_in(from.bytes(), first)
	var data := from.data
	var at := from.at - size
	if not from.skip(aliases.size() * size):
		return
	var step := 1 << _shift
	var middle := step >> 1
	for alias in aliases:
		at += size
		var body := _by_alias[alias] if alias < ALIASES else null
		if not body or body.updated >= _tick:
			continue
		if size == SHORT_ENTRY_BYTES:
			# Each coordinate is taken down to a whole step, and moved by up to 128 steps to have the entry's low bits.
			var x := body.grains.x & -step
			var y := body.grains.y & -step
			x += (((data[at] * step - x + 128 * step) & (255 * step)) - 128 * step) + middle
			y += (((data[at + 1] * step - y + 128 * step) & (255 * step)) - 128 * step) + middle
			body.move(Vector3i(x, y, 0), Vector2(data[at + 2] * RADIANS_PER_STEP, 0.0), stood_at, drawn_tick)
		else:
			var packed := data.decode_u32(at)
			body.move(_unpack(packed), Vector2((packed >> 24) * RADIANS_PER_STEP, 0.0), stood_at, drawn_tick)
		body.is_moving = true
		body.updated = _tick


## Reads updates until one is cut short or has a whole point. In a level a whole crowd moves this way, so the loop reads
## the bytes itself.
func _read_usual_updates(from: WmReader) -> void:
	var data := from.data
	var end := from.end
	var at := from.at
	while at + UPDATE_BYTES <= end:
		var head := data.decode_u16(at)
		var packed := data.decode_u32(at + 2)
		var next := at + UPDATE_BYTES
		var place := _unpack(packed)
		var aim := Vector2((packed >> 24) * RADIANS_PER_STEP, 0.0)
		var stood_at := _tick
		if head & HAS_EXTRAS:
			var size := data[next] if next < end else 0xff
			if size > MAX_USUAL_EXTRAS or next + size >= end:
				break
			if size > 2:
				var last := next + 3
				var height := data[last] & 0x7f
				while data[last] >= 0x80 and last < next + size:
					last += 1
					height |= (data[last] & 0x7f) << (7 * (last - next - 3))
				if last != next + size or data[last] >= 0x80:
					break
				place.z = (height >> 1) ^ -(height & 1)
			stood_at -= data[next + 1] if size > 0 else 0
			aim.y = data.decode_s8(next + 2) * RADIANS_PER_STEP if size > 1 else 0.0
			next += 1 + size
		at = next
		var body := _by_alias[head % ALIASES]
		if body and body.updated < _tick:
			body.move(place, aim, stood_at, drawn_tick)
			body.is_moving = head & IS_MOVING != 0
			body.updated = _tick
	from.at = at


func _aliases_in(mask: PackedByteArray, first: int) -> PackedInt32Array:
	var aliases := PackedInt32Array()
	for bits in mask:
		for bit in 8:
			if bits & (1 << bit):
				aliases.append(first + bit)
		first += 8
	return aliases


func _read_alias(from: WmReader) -> int:
	var alias := from.u16()
	if alias >= ALIASES:
		from.fail("a message has the invalid alias %d" % alias)
	return alias % ALIASES


## Returns the update's alias.
func _read_update(from: WmReader) -> int:
	var head := from.u16()
	var packed := from.u32()
	_grains = _unpack(packed)
	_aim = Vector2((packed >> 24) * RADIANS_PER_STEP, 0.0)
	_age = 0
	_is_moving = head & IS_MOVING != 0
	if head & HAS_EXTRAS:
		_read_extras(from.sized())
	return head % ALIASES


func _read_extras(from: WmReader) -> void:
	if from.has_more():
		_age = from.u8()
	if from.has_more():
		_aim.y = from.i8() * RADIANS_PER_STEP
	if from.has_more():
		_grains.z = from.sint()
	if from.has_more():
		_grains = Vector3i(from.i32(), from.i32(), _grains.z)


## Of all the positions with those 12 low bits, returns the one nearest to the anchor.
func _unpack(packed: int) -> Vector3i:
	var x := _anchor.x + ((packed - _anchor.x + 2048) & 4095) - 2048
	var y := _anchor.y + (((packed >> 12) - _anchor.y + 2048) & 4095) - 2048
	var step := 1 << _shift
	return Vector3i(x * step + (step >> 1), y * step + (step >> 1), 0)


func _apply_update(body: WmSeenBody) -> void:
	body.move(_grains, _aim, _tick - _age, drawn_tick)
	body.is_moving = _is_moving
	body.updated = _tick


func _read_enter(from: WmReader) -> void:
	var body := WmSeenBody.new()
	body.id = from.u64()
	body.kind_number = from.uint(0xffff)
	body.alias = _read_update(from)
	if not _schema.kinds.has(body.kind_number):
		return
	var kind := _schema.kinds[body.kind_number]
	body.kind = kind.name
	WmFields.read(from, kind.fields, body.fields)
	if not from.is_ok():
		return
	body.start(_grains, _aim, _tick - _age)
	body.is_moving = _is_moving
	body.updated = _tick
	# A gateway sends a Leave before it uses an alias or an id again, but the view must hold even if one does not.
	_leave(_by_alias[body.alias], 0)
	_leave(bodies.get(body.id), 0)
	_by_alias[body.alias] = body
	_in_view.append(body)
	bodies[body.id] = body
	_events.add([&"body_entered", body])


func _leave(body: WmSeenBody, why: int) -> void:
	if not body:
		return
	_by_alias[body.alias] = null
	_in_view.erase(body)
	bodies.erase(body.id)
	_events.add([&"body_left", body, DEPARTURES[why if why < DEPARTURES.size() else 0]])
