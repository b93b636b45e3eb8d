class_name WmReceiver
extends RefCounted
## Applies what a gateway sends, and so holds what the client knows. It has no socket and no clock.

enum Message { WELCOME = 1, CHANGES, FRAGMENT, LAST_FRAGMENT }
enum Part { SNAPSHOT = 1, OWN_BODY, PUSH, INPUT_LOG, UPDATES, BLOCK, PONG }
enum Note {
	OWN_FIELDS = 16,
	RECORD_FIELDS,
	ANSWER,
	TOLD,
	HAPPENED,
	LINE,
	MEMBERSHIP,
	REFUSED,
	MISSED,
	GATEWAYS,
	BORDERS,
	TERRAIN,
	MOVE,
	PACE,
	SCHEMA,
	WATCHED,
	RELAY,
	NOTIFICATION,
	POLYGONS,
	PATCHED,
}

const MAX_DATAGRAM_BYTES := 1100
const MAX_REGIONS := 256
const HAS_NEW_MAPS := 1
## Those of a refusal, by their numbers.
const SUBJECTS: PackedStringArray = ["command", "chat", "rectangle", "relay"]

var events := WmEvents.new()
var outbox := WmOutbox.new()
var maps := WmMaps.new(events)
var view := WmView.new(events)
var watches := WmWatches.new(events)
var inputs := WmInputs.new(events, outbox, maps)
var requests := WmRequests.new(events, outbox)
var relays := WmRelays.new(events, outbox)

## That of the latest connection that has had one.
var welcome := WmWelcome.new()
var player := WorldmeshPlayer.new()
var record := {}
var borders: WorldmeshBorders
## That of the newest Snapshot.
var tick := 0
var pace := 1.0
## By how many ticks the screen is behind the newest Snapshot.
var drawn_lag_ticks := WmView.DELAY_TICKS

# These start afresh with each connection.
var clock := WmClusterClock.new()
var receipts := WmReceipts.new()
## Whether the gateway has asked the client to move to another.
var is_draining := false
## The ticks whose Snapshots have come since the client's last datagram.
var silent_ticks := 0
var _is_welcome := false
var _has_own_fields := false
var _stream := WmDeframer.new()
var _fragments := PackedByteArray()
## The own state that was adopted in this tick, or null if the stream may have changed what follows from it. A crowd
## takes many Snapshots in a tick, which all repeat that state. This saves reading it and playing the steps again.
var _adopted: WmOwnState

var _own_kind := -1


## What follows comes from another connection.
func start_afresh() -> void:
	clock = WmClusterClock.new()
	receipts = WmReceipts.new()
	is_draining = false
	silent_ticks = 0
	_is_welcome = false
	_has_own_fields = false
	_stream = WmDeframer.new()
	_fragments = PackedByteArray()
	_adopted = null
	relays.open_follows = 0
	outbox.messages.clear()
	outbox.needs_datagram = false


## Whether this connection has put the player in the world.
func has_entered() -> bool:
	return receipts.newest > 0 and (not welcome.has_body or (_has_own_fields and inputs.prediction != null))


func is_in_world() -> bool:
	return has_entered() and not is_draining


## Returns what is malformed, or nothing. After that, the connection must be closed.
func handle_stream(bytes: PackedByteArray) -> String:
	_adopted = null
	var from := WmReader.new(_stream.push(bytes))
	while from.has_more():
		_read_message(from.u8(), from.sized())
	return from.error if from.error else _stream.error


## The same for a datagram. [param now_usec] is the client's own time.
func handle_datagram(bytes: PackedByteArray, now_usec: int) -> String:
	if bytes.size() > MAX_DATAGRAM_BYTES:
		return "a datagram of %d bytes is over the limit of %d" % [bytes.size(), MAX_DATAGRAM_BYTES]
	var from := WmReader.new(bytes)
	var is_new_snapshot := false
	var own: WmOwnState = null
	while _is_welcome and from.has_more():
		var tag := from.u8()
		var part := from.sized()
		if tag == Part.SNAPSHOT:
			is_new_snapshot = _read_snapshot(part)
		elif tag == Part.PONG:
			clock.read_pong(part, now_usec)
		elif is_new_snapshot:
			own = _read_snapshot_part(tag, part, own)
	if own and own != _adopted and from.is_ok():
		_adopt_own_state(own)
	return from.error


## Returns false for a Snapshot that has come late.
func _read_snapshot(from: WmReader) -> bool:
	var number := from.uint(WmReader.MAX_U32)
	var its_tick := from.uint()
	if not from.is_ok() or not receipts.accept(number):
		return false
	if its_tick != tick:
		silent_ticks += 1
		_adopted = null
	tick = its_tick
	inputs.seen_tick = tick - drawn_lag_ticks
	view.begin_message(tick, Vector2i.ZERO)
	return true


## Returns the player's own state, as far as it has been read.
func _read_snapshot_part(tag: int, from: WmReader, own: WmOwnState) -> WmOwnState:
	match tag:
		Part.OWN_BODY:
			own = _adopted if _adopted and _adopted.is_repeated_by(from) else WmOwnState.read(from, tick)
			view.begin_message(tick, Vector2i(own.grains.x, own.grains.y))
		Part.PUSH when own != null:
			_adopted = null
			own.read_push(from)
		Part.UPDATES:
			view.read_updates(from)
		Part.BLOCK:
			view.read_block(from)
	return own


func _adopt_own_state(own: WmOwnState) -> void:
	_adopted = own
	player.tick = own.tick
	player.grains = own.grains
	player.last_aim = Vector2(own.yaw * TAU / WmInput.TURN, 0.0)
	player.velocity = own.velocity * (welcome.world.tick_hz / WorldmeshAxes.GRAINS)
	player.is_moving = own.velocity != Vector2i.ZERO
	player.speed = own.speed
	player.space = own.space
	player.is_carried = own.is_carried
	player.is_concealed = own.is_concealed
	player.jumps = own.jumps
	player.restores = own.restores
	player.last_input = own.last_input
	player.waiting_steps = own.waiting_steps
	inputs.reconcile(own, welcome.world, not is_draining)
	player.predicted = WorldmeshAxes.from_grains(inputs.prediction.grains)


func _read_message(tag: int, from: WmReader) -> void:
	if tag == Message.WELCOME:
		_read_welcome(from)
	elif tag < Message.WELCOME or tag > Message.LAST_FRAGMENT:
		return
	elif not _is_welcome:
		from.fail("Changes have come before the Welcome")
	elif tag == Message.CHANGES:
		_read_changes(from)
	else:
		_read_fragment(from, tag == Message.LAST_FRAGMENT)


func _read_welcome(from: WmReader) -> void:
	if _is_welcome:
		from.fail("a second Welcome has come")
	var fresh := WmWelcome.read(from)
	if not from.is_ok():
		return
	welcome = fresh
	_is_welcome = true
	player.id = welcome.player
	requests.begin(welcome)
	view.reset(welcome.shift, "resumed")
	watches.end_all()
	maps.note_welcome()
	_adopt_schema(welcome.world.schema)
	_set_pace(1.0)


func _read_fragment(from: WmReader, is_last: bool) -> void:
	# The tick that counts is in the head of the joined Changes.
	from.uint()
	_fragments.append_array(from.bytes())
	var excess := WmDeframer.check_size(_fragments.size())
	if excess:
		from.fail(excess)
	if is_last and from.is_ok():
		_read_changes(WmReader.new(_fragments, from))
		_fragments = PackedByteArray()


func _read_changes(from: WmReader) -> void:
	var head := from.sized()
	receipts.changes_tick = head.uint()
	view.begin_message(receipts.changes_tick, head.point())
	# The narrowed radius is of no use here, since the gateway says who enters and leaves.
	head.uint()
	while from.has_more():
		var tag := from.u8()
		var part := from.sized()
		if not from.is_ok():
			return
		if tag < Note.OWN_FIELDS:
			view.read_change(tag, part)
		else:
			_read_note(tag, part)


func _read_note(tag: int, from: WmReader) -> void:
	var schema := welcome.world.schema
	match tag:
		Note.OWN_FIELDS:
			_read_own_fields(from)
		Note.RECORD_FIELDS:
			events.add_if_read(from, [&"record_changed", WmFields.read(from, schema.record, record)])
		Note.ANSWER:
			requests.read_answer(from)
		Note.TOLD:
			events.add_if_read(from, [&"told", from.u64(), WmUnpacker.read(from.sized())])
		Note.HAPPENED:
			var source := from.u64()
			var place := from.point() / WorldmeshAxes.GRAINS
			events.add_if_read(from, [&"happened", source, WmUnpacker.read(from.sized()), place])
		Note.LINE:
			var speaker := from.u64()
			var channel := WmChat.read_channel(from)
			if channel:
				events.add_if_read(from, [&"chat_received", speaker, from.text(), channel])
		Note.MEMBERSHIP:
			var is_member := from.u8() != 0
			events.add_if_read(from, [&"membership_changed", from.text(), is_member])
		Note.REFUSED:
			var subject := from.u8()
			if subject < SUBJECTS.size():
				events.add_if_read(from, [&"refused", SUBJECTS[subject], from.uint(), from.text(), from.text()])
		Note.MISSED:
			events.add_if_read(from, [&"missed", from.uint()])
		Note.GATEWAYS:
			welcome.gateways = from.addresses()
		Note.BORDERS:
			_read_borders(from)
		Note.TERRAIN:
			maps.read_terrain(from, schema)
		Note.POLYGONS:
			maps.read_polygons(from, schema)
		Note.PATCHED:
			_read_patched(from)
		Note.MOVE:
			# The answers to these Follows show that the gateway has had every input.
			if is_in_world():
				relays.send_all_follows()
			is_draining = true
		Note.PACE:
			_read_pace(from)
		Note.SCHEMA:
			var fresh := WmSchemaReader.read(from.sized())
			if from.is_ok():
				_adopt_schema(fresh)
				events.add([&"schema_changed"])
		Note.WATCHED:
			watches.read_note(from)
		Note.RELAY:
			relays.read_note(from)
		Note.NOTIFICATION:
			events.add_if_read(from, [&"notified", from.u64(), WmUnpacker.read(from.sized())])


func _read_own_fields(from: WmReader) -> void:
	_own_kind = from.uint(0xffff)
	var names := WmFields.read(from, _adopt_own_kind(), player.fields)
	_has_own_fields = true
	events.add_if_read(from, [&"body_changed", player, names])


func _read_borders(from: WmReader) -> void:
	borders = WorldmeshBorders.new()
	borders.node = from.uint(WmReader.MAX_U32)
	for item in from.list(MAX_REGIONS):
		var start := item.point() / WorldmeshAxes.GRAINS
		borders.regions.append(Rect2(start, item.point() / WorldmeshAxes.GRAINS - start))
		borders.region_nodes.append(item.uint(WmReader.MAX_U32))


func _read_patched(from: WmReader) -> void:
	var top_speed := from.f32()
	var flags := from.u8()
	if not is_finite(top_speed) or top_speed <= 0.0:
		from.fail("a message has an invalid top speed")
	if not from.is_ok():
		return
	welcome.world.top_speed = top_speed
	if flags & HAS_NEW_MAPS != 0:
		maps.clear()


func _read_pace(from: WmReader) -> void:
	var percent := from.u8()
	if percent >= 1 and percent <= 100:
		_set_pace(percent / 100.0)
	else:
		from.fail("a message has an invalid pace of %d%%" % percent)


func _set_pace(share: float) -> void:
	if share != pace:
		pace = share
		events.add([&"pace_changed", pace])


func _adopt_schema(schema: WorldmeshSchema) -> void:
	welcome.world.schema = schema
	view.adopt_schema(schema)
	WmFields.prune(record, schema.record)
	WmFields.prune(player.fields, _adopt_own_kind())


## Returns the fields of the player's kind.
func _adopt_own_kind() -> Dictionary:
	var kind: Dictionary = welcome.world.schema.kinds.get(_own_kind, {})
	player.kind = kind.get("name", "")
	return kind.get("fields", {})
