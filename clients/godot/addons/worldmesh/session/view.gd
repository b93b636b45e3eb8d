class_name WmView
extends RefCounted
## The bodies in view, by alias. A change or an update for an alias that is not in view does nothing.

enum Change { ENTER, FIELDS, WALK_OUT, LEAVE, JUMP }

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
var _schema := WorldmeshSchema.new()
var _places := WmPlaces.new()
var _tracks := WmTracks.new(_places)


func _init(events: WmEvents) -> void:
	_events = events


## Has every body leave, as a connection begins or the login ends.
func reset(shift: int, why: String) -> void:
	for body: WmSeenBody in bodies.values():
		_tracks.remove(body)
		_events.add([&"body_left", body, why])
	bodies.clear()
	_places.step = 1 << shift


func adopt_schema(schema: WorldmeshSchema) -> void:
	_schema = schema
	for body: WmSeenBody in bodies.values():
		var kind: Dictionary = schema.kinds.get(body.kind_number, {})
		body.kind = kind.get("name", "")
		WmFields.prune(body.fields, kind.get("fields", {}))


## Moves the drawn time on by so many ticks, and each body with it.
func draw(ticks: float, newest_tick: int) -> void:
	var behind := newest_tick - DELAY_TICKS - drawn_tick - ticks
	drawn_tick += ticks + (behind if absf(behind) > LEAP_TICKS else ticks * clampf(behind, -1.0, 1.0) * MAX_SKEW)
	_tracks.draw(drawn_tick)


## Returns the tick of the last message that has placed a body in view.
func placed_at(body: WmSeenBody) -> int:
	return _places.placed_at[body.alias]


## Sets the tick and the anchor of the updates that follow.
func begin_message(tick: int, anchor: Vector2i) -> void:
	_places.begin_message(tick, anchor)


func read_change(tag: int, from: WmReader) -> void:
	match tag:
		Change.ENTER:
			_read_enter(from)
		Change.FIELDS:
			var body := _tracks.body_of(_read_alias(from))
			if body and _schema.kinds.has(body.kind_number):
				var names := WmFields.read(from, _schema.kinds[body.kind_number].fields, body.fields)
				if not names.is_empty():
					_events.add([&"body_changed", body, names])
		Change.WALK_OUT:
			var update := _places.read_update(from)
			var body := _tracks.body_of(update.alias)
			if body and from.is_ok():
				_places.apply(update)
				_tracks.follow([update.alias], drawn_tick)
				_leave(body, 0)
		Change.LEAVE:
			var body := _tracks.body_of(_read_alias(from))
			var why := from.u8()
			if from.is_ok():
				_leave(body, why)
		Change.JUMP:
			var update := _places.read_update(from)
			if _tracks.body_of(update.alias) and from.is_ok():
				_tracks.jump(update, drawn_tick)


func read_updates(from: WmReader) -> void:
	_tracks.follow(_places.read_updates(from), drawn_tick)


func read_block(from: WmReader) -> void:
	_tracks.follow(_places.read_block(from), drawn_tick)


func _read_alias(from: WmReader) -> int:
	var alias := from.u16()
	if alias >= WmPlaces.ALIASES:
		from.fail("a message has the invalid alias %d" % alias)
	return alias % WmPlaces.ALIASES


func _read_enter(from: WmReader) -> void:
	var body := WmSeenBody.new()
	body.id = from.u64()
	body.kind_number = from.uint(0xffff)
	var update := _places.read_update(from)
	if not _schema.kinds.has(body.kind_number):
		return
	var kind := _schema.kinds[body.kind_number]
	body.kind = kind.name
	WmFields.read(from, kind.fields, body.fields)
	if not from.is_ok():
		return
	# A gateway sends a Leave before it uses an alias or an id again, but the view must hold even if one does not.
	_leave(_tracks.body_of(update.alias), 0)
	_leave(bodies.get(body.id), 0)
	_tracks.add(body, update)
	bodies[body.id] = body
	_events.add([&"body_entered", body])


func _leave(body: WmSeenBody, why: int) -> void:
	if not body:
		return
	_tracks.remove(body)
	bodies.erase(body.id)
	_events.add([&"body_left", body, DEPARTURES[why if why < DEPARTURES.size() else 0]])
