extends RefCounted
## A session without a connection, which plays the steps of the protocol's vectors and says what it has done.

const Gateway := preload("gateway.gd")
const Suite := preload("suite.gd")

var session := WmSession.new()
## Why the last step's bytes were refused.
var fault := ""

## For each body: its jumps, and the tick of the update with which it was first seen to have them.
var _jumps: Dictionary[WmSeenBody, Array] = {}


static func id_of(text: String) -> int:
	return text.left(-1).to_int() * 10 + text.right(1).to_int()


## Returns what the step has caused, as the vectors' [code]then[/code] has it.
func perform(step: Dictionary) -> Dictionary:
	if step.has("stream"):
		fault = session.handle_stream(step.stream.hex_decode())
	if step.has("datagram"):
		fault = session.handle_datagram(step.datagram.hex_decode(), 0)
	if step.has("call"):
		_call(step.call + [null, null, null])
	var link := Gateway.new()
	# No Ping is due before the time 0.
	session.flush(link, -1)
	var outcome := {
		events = session.events.take().map(_describe).filter(func(event: Array) -> bool: return event.size() > 0)
	}
	if outcome.events.is_empty():
		outcome.clear()
	if link.messages:
		outcome.send_stream = link.messages[-1].hex_encode()
	if link.datagrams:
		outcome.send_datagram = link.datagrams[-1].hex_encode()
	return Suite.whole_numbers(outcome)


func state() -> Dictionary:
	var player := session.player
	var now := {gold = session.record.get("gold"), entities = [], me = null, predicted = null, borders = null}
	if session.is_in_world():
		now.me = _body(player).merged(
			{space = player.space, carried = player.is_carried, concealed = player.is_concealed}
		)
		now.me.merge({last_input = player.last_input, waiting_steps = player.waiting_steps})
		now.predicted = _grains(WorldmeshAxes.to_ground(player.predicted))
	for body: WmSeenBody in session.view.bodies.values():
		var more := {id = _text(body.id), kind = body.kind, pitch = _turns(body.last_aim.y), moving = body.is_moving}
		more.merge({teleported = _has_just_jumped(body), updated = session.view.placed_at(body)})
		now.entities.append(_body(body).merged(more))
	now.entities.sort_custom(func(a: Dictionary, b: Dictionary) -> bool: return a.id.lpad(20) < b.id.lpad(20))
	if session.borders:
		now.borders = {node = session.borders.node, regions = []}
		for place in session.borders.regions.size():
			var rect := session.borders.regions[place]
			now.borders.regions.append([_grains(rect.position), _grains(rect.end), session.borders.region_nodes[place]])
	return Suite.whole_numbers(now)


func _call(words: Array) -> void:
	match words[0]:
		"step":
			var aim := Vector2(words[4][0], words[4][1]) if words[4] else Vector2.INF
			session.step(WmInput.step(Vector2(words[1], words[2]), words[3], aim))
		"command":
			session.command(words[1])
		"request":
			session.request(session.player.id, words[1], [])
		"repeat":
			session.request(session.player.id, words[2], _request_id(words[1]))
		"request to":
			session.request(id_of(words[1]), words[2], [])
		"repeat to":
			session.request(id_of(words[1]), words[3], _request_id(words[2]))
		"say":
			session.say(words[2], _channel(words[1]))
		"join", "leave":
			session.set_membership(words[1], words[0] == "join")
		"watch":
			var corners: Array = words[2] if words[2] else [0, 0, 0, 0]
			session.watch(words[1], Rect2(corners[0], corners[1], corners[2] - corners[0], corners[3] - corners[1]))
		"borders":
			session.show_borders(words[1])
		"follow":
			session.follow(id_of(words[1]), words[2])
		"unfollow":
			session.unfollow(id_of(words[1]))
		"input":
			session.send_input(id_of(words[1]), words[2].hex_decode())
		"checksum":
			session.send_checksum(id_of(words[1]), words[2], words[3])
		_:
			push_error("the vectors have the unknown call %s" % words[0])


## The vectors have no event for terrain, which becomes an empty array.
func _describe(event: Array) -> Array:
	var described := []
	match event:
		[&"body_entered", var body]:
			described = ["entered", _text(body.id)]
		[&"body_left", var body, var why]:
			described = ["left", _text(body.id), why, [body.grains.x, body.grains.y]]
		[&"body_changed", var body, var names]:
			described = ["changed", _text(body.id), Array(names)]
		[&"record_changed", var names]:
			described = ["record changed", Array(names)]
		[&"answered", var answer]:
			described = ["answered", answer.reply] if answer.ok else ["request failed", answer.code, answer.why]
		[&"watch_ready", ..], [&"watch_ended", ..]:
			described = [event[0].replace("_", " "), _text(event[1].id)]
		[&"watched_field_changed", var watched, var field]:
			described = ["watched field", _text(watched.id), field]
		[&"watched_row_changed", var watched, ..]:
			described = ["watched row", _text(watched.id)] + event.slice(2)
		[&"told", var source, var value]:
			described = ["game", _text(source), null, value]
		[&"happened", var source, var value, var place]:
			described = ["game", _text(source), _grains(place), value]
		[&"chat_received", var speaker, var text, var channel]:
			var names := ["nearby", {whisper = _text(channel.player)}, {named = channel.name}, "world"]
			described = ["chat", _text(speaker), names[channel.kind], text]
		[&"membership_changed", ..]:
			described = ["membership"] + event.slice(1)
		[&"refused", "relay", ..]:
			described = ["refused", "relay"] + event.slice(3)
		[&"refused", ..], [&"missed", ..], [&"schema_changed"], [&"maps_changed"]:
			described = [event[0].replace("_", " ")] + event.slice(1)
		[&"frame_received", var relay, var frame]:
			described = ["frame", _text(relay)] + _frame(frame)
		[&"relay_ended", var relay, var count]:
			described = ["relay ended", _text(relay), count if count >= 0 else null]
		[&"notified", var source, var value]:
			described = ["notification", _text(source), value]
		[&"pace_changed", var pace]:
			described = ["pace", roundi(pace * 100)]
		[&"corrected", var by, var is_jump]:
			described = ["corrected", _grains(WorldmeshAxes.to_ground(by)), is_jump]
	return described


func _has_just_jumped(body: WmSeenBody) -> bool:
	if _jumps.get_or_add(body, [0, -1])[0] != body.jumps:
		_jumps[body] = [body.jumps, session.view.placed_at(body)]
	return _jumps[body][1] == session.view.placed_at(body)


func _frame(frame: WorldmeshFrame) -> Array:
	var inputs := []
	for place in frame.inputs.size():
		inputs.append([frame.seats[place], frame.inputs[place].hex_encode()])
	var checksums := frame.checksums.keys().map(func(seat: int) -> Array: return [seat, frame.checksums[seat]])
	var described := [frame.number, frame.taken_seats, inputs, null]
	if frame.mismatch_frame >= 0:
		described[-1] = [frame.mismatch_frame, checksums]
	return described


func _body(body: WorldmeshBody) -> Dictionary:
	var at := [body.grains.x, body.grains.y]
	return {at = at, z = body.grains.z, yaw = _turns(body.last_aim.x), tick = body.tick, fields = body.fields}


func _channel(name: Variant) -> WorldmeshChannel:
	if name is String:
		return WorldmeshChannel.world() if name == "world" else WorldmeshChannel.nearby()
	return WorldmeshChannel.whisper(id_of(name.whisper)) if name.has("whisper") else WorldmeshChannel.named(name.named)


func _request_id(text: String) -> PackedByteArray:
	return WmWriter.new().fixed(8, id_of(text)).fixed(8, 0).data


func _text(id: int) -> String:
	return String.num_uint64(id)


func _grains(units: Vector2) -> Array:
	return [units.x * WorldmeshAxes.GRAINS, units.y * WorldmeshAxes.GRAINS]


func _turns(radians: float) -> int:
	return roundi(radians / TAU * WmInput.TURN)
