class_name WorldmeshClient
extends Node
## A player in a Worldmesh world.
##
## It predicts the player, interpolates everyone else, and moves to another gateway when one is lost or drains.
## [codeblock]
## var answer := await client.enter_as_guest("http://127.0.0.1:8080", "Ann")
## if answer.ok:
##     client.direction = Vector2.RIGHT
## [/codeblock]
## Signals come in its own [method Node._process], once all that has arrived has been applied. A call that cannot be
## sent returns false or 0, and [signal refused] then says why. Names and chat are whatever a player has typed: show
## them as text, and never as BBCode.

@warning_ignore_start("unused_signal")
## The player stands in the world.
signal entered
## The connection is lost or its gateway is draining, and the client is on its way to another. Pending steps are kept.
signal interrupted
## The player is back. Every other body has left the view and every watch has ended, and they all begin anew.
signal resumed
## The login is over, or could not begin. [param reason] is "logged_out" after [method close].
signal closed(reason: String, why: String)
signal body_entered(body: WorldmeshBody)
## [param why] is "out_of_range", "teleported", "despawned", "hidden", "resumed" or "closed".
signal body_left(body: WorldmeshBody, why: String)
## Fields of a body in view have changed, or of the player's own.
signal body_changed(body: WorldmeshBody, fields: PackedStringArray)
signal record_changed(fields: PackedStringArray)
## One of the game's events, for this player alone.
signal told(source: int, event: Variant)
## One of the game's events, at that place on the ground nearby.
signal happened(source: int, event: Variant, place: Vector2)
## From one of that record's hooks, for this player alone. The schema does not give its type.
signal notified(record: int, value: Variant)
## The [param speaker] is 0 if an operator has said it.
signal chat_received(speaker: int, text: String, channel: WorldmeshChannel)
signal membership_changed(channel: String, is_member: bool)
## [param subject] is "command", "chat", "rectangle" or "relay", and [param number] that of the command or the
## rectangle. [param code] is for programs, and [param why] for people.
signal refused(subject: String, number: int, code: String, why: String)
## So many events, lines and refusals did not fit this client's budget.
signal missed(count: int)
## The server has moved the prediction. The player's position eases towards it, unless it is a jump.
signal corrected(by: Vector3, is_jump: bool)
## Tiles or polygons have come for that area of that space, or have changed there, as for a door.
signal terrain_changed(space: int, area: Rect2)
## A patch has changed a map. The client has forgotten every space's tiles and polygons, and they come afresh as
## [signal terrain_changed].
signal maps_changed
## The game has changed during play, and the [member world] has a new schema.
signal schema_changed
signal pace_changed(pace: float)
## All of a watched record has come. It comes again whenever the gateway has sent the record anew.
signal watch_ready(record: WorldmeshRecord)
signal watched_field_changed(record: WorldmeshRecord, field: String)
## Each row is a dictionary. [param before] is null for a new row, and [param after] for one that is gone.
signal watched_row_changed(record: WorldmeshRecord, table: String, before: Variant, after: Variant)
signal watch_ended(record: WorldmeshRecord)
signal frame_received(relay: int, frame: WorldmeshFrame)
## The last of so many frames has come, and the relay is no longer followed. With -1, they are deleted or never were.
signal relay_ended(relay: int, frame_count: int)
@warning_ignore_restore("unused_signal")

enum Floor { UNKNOWN = -1, BLOCKED, OPEN }

## For [member aim]: the body faces where it walks.
const NO_AIM := Vector2.INF

## Whether a login that has ended while the game was in the background is replaced by a new one.
@export var enters_again := true

## For servers whose certificate the system does not trust.
var tls_options: TLSOptions
## Takes a URL, and returns a [WmLink] that is opening. Replace it for a transport of your own.
var dial := func(url: String) -> WmLink: return WmWebSocketLink.new(url, tls_options)

## Where the player walks, along the ground plane. Its length is the share of full speed.
var direction: Vector2:
	get:
		return _stepper.direction
	set(value):
		_stepper.direction = value
## Up to 16 bits that are the game's own, which go with each step.
var buttons: int:
	get:
		return _stepper.buttons
	set(value):
		_stepper.buttons = value
## The yaw and the pitch at which the player looks, or [constant NO_AIM]. See [method WorldmeshAxes.aim_along].
var aim: Vector2:
	get:
		return _stepper.aim
	set(value):
		_stepper.aim = value

## False before entering, while the client is changing gateways, and once it is closed. Nothing can be sent then.
var is_in_world: bool:
	get:
		return _session.is_in_world()
var is_closed: bool:
	get:
		return _connection.state == WmConnection.State.CLOSED
## A session without a body has only its record, the chat and the services.
var has_body: bool:
	get:
		return _session.welcome.has_body
var player: WorldmeshPlayer:
	get:
		return _session.player
## Every other body in view, by its id.
var bodies: Dictionary[int, WorldmeshBody]:
	get:
		return _session.view.bodies
## The fields of the player's record.
var record: Dictionary:
	get:
		return _session.record
## The records that the game lets this client watch, by their ids.
var watched: Dictionary[int, WorldmeshRecord]:
	get:
		return _session.watches.records
var world: WorldmeshWorld:
	get:
		return _session.welcome.world
## The one that the player is in.
var space: WorldmeshSpace:
	get:
		return world.schema.space_of(player.space)
## Null until [method show_borders] has been answered.
var borders: WorldmeshBorders:
	get:
		return _session.borders
## The share of ticks that the player's node is running: 1, unless it is overloaded.
var pace: float:
	get:
		return _session.pace
## That of the newest snapshot.
var tick: int:
	get:
		return _session.tick
## The tick at which others are drawn, with its fraction. Each input carries it, for the game's lag compensation.
var drawn_tick: float:
	get:
		return _session.view.drawn_tick
## The tick that the cluster is at just now, with its fraction. It is -1 until one round trip after entering.
var cluster_tick: float:
	get:
		return -1.0 if round_trip < 0.0 else (_now_usec() + _session.clock.offset) / 1e6 * world.tick_hz
## The quickest of the last few round trips to the gateway, in seconds. It is negative until there has been one.
var round_trip: float:
	get:
		return _session.clock.round_trip / 1e6
## How many inputs the body has yet to apply.
var pending_inputs: int:
	get:
		return _session.inputs.pending.size()
## Whether a knockback, a dash or a root takes the place of the next step.
var is_pushed: bool:
	get:
		return _session.inputs.is_pushed()
## The gateway in use, as HOST:PORT.
var gateway: String:
	get:
		return _connection.gateway
## Those at which the client could resume. Each also answers STUN there.
var gateways: PackedStringArray:
	get:
		return _session.welcome.gateways

var _connection := WmConnection.new()
var _session := _connection.session
var _stepper := WmStepper.new()
var _polled_usec := 0
var _system_usec := 0
## The time that the system's steady clock has not counted, since the device was asleep.
var _slept_usec := 0
## The answer to [method enter], until it is known.
var _entry: WorldmeshAnswer
## Asks for another invitation for the same character.
var _invite: Callable
var _guest_login: WorldmeshLogin
## Rises whenever the client gives up entering, so that a call which has waited can tell that it is no longer wanted.
var _attempt := 0
## The login at which the client waits for a ticket just now.
var _waits_at: WorldmeshLogin
## This frame's events, and how many of them have been emitted.
var _waiting: Array[Array] = []
var _emitted := 0


func _init() -> void:
	# The connection goes on while the game is paused, and the other nodes see this frame's positions.
	process_mode = Node.PROCESS_MODE_ALWAYS
	process_priority = -1


func _process(_delta: float) -> void:
	_notice_sleep()
	var now := _now_usec()
	var seconds := (now - _polled_usec) / 1e6
	_polled_usec = now
	var had_lapsed := _connection.state == WmConnection.State.LAPSED
	_connection.poll(now)
	if not is_closed:
		_stepper.advance(_session, seconds)
		_connection.flush(now)
		_session.draw(seconds)
	if _connection.state == WmConnection.State.LAPSED and not had_lapsed:
		_enter_again()
	_emit_events()


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		_give_up_entering()
		_connection.end("logged_out", "")


## Signs in as a guest, and enters with that guest's character. For other ways in, see [WorldmeshLogin].
func enter_as_guest(login_url: String, guest_name: String, secret := "") -> WorldmeshAnswer:
	_give_up_entering()
	var attempt := _attempt
	if not _guest_login:
		_guest_login = WorldmeshLogin.new()
		add_child(_guest_login)
	_guest_login.url = login_url
	_guest_login.tls_options = tls_options
	var answer := await _guest_login.sign_in_as_guest(guest_name, secret)
	if attempt != _attempt:
		return WorldmeshAnswer.failure("cancelled", "the player has given up entering")
	if not answer.ok:
		return answer
	if answer.reply.is_empty():
		return WorldmeshAnswer.failure("not_found", "the guest has no character")
	return await enter(_guest_login, answer.reply[0].id)


## Waits in the queue while the world is full, and returns once that character stands in the world.
func enter(login: WorldmeshLogin, character: int, without_body := false) -> WorldmeshAnswer:
	_give_up_entering()
	var answer := await _wait_for_ticket(login, character, without_body)
	if answer.ok:
		answer = await enter_with(answer.reply)
	if answer.ok:
		_invite = _wait_for_ticket.bind(login, character, without_body)
	return answer


## Enters with an invitation, such as one from your own backend. It first ends any earlier login.
func enter_with(invitation: Dictionary) -> WorldmeshAnswer:
	close()
	_connection = WmConnection.new()
	_session = _connection.session
	_invite = Callable()
	_entry = WorldmeshAnswer.success(null)
	var answer := _entry
	if not _connect(invitation):
		_entry = null
		return WorldmeshAnswer.failure("invalid", "an invitation needs a ticket and a list of gateways")
	await answer.finished
	return answer


## Logs out. A call to enter that is still signing in, or waits in the queue, fails as "cancelled".
func close() -> void:
	_give_up_entering()
	_connection.end("logged_out", WmCloseReasons.describe("logged_out", ""))
	_emit_events()


## Sends a command to the body, and returns its number. Only a refusal is answered.
func command(value: Variant) -> int:
	var number := _session.command(value)
	_flushed(true)
	return number


## Sends a request to the player's record, and returns once it is answered. The reply is the game's.
func request(value: Variant) -> WorldmeshAnswer:
	return await request_to(player.id, value)


## The same for another record, such as a watched one or a [method public_record]. If [param repeats] is the id of
## a request that has committed, this does nothing, and gets the same reply.
func request_to(record_id: int, value: Variant, repeats := PackedByteArray()) -> WorldmeshAnswer:
	return await _answered(_session.request(record_id, value, repeats), repeats)


## Asks the staff to look at another player, for a reason of up to 512 bytes, and returns once that is answered. The
## gateway attaches the chat that it has lately sent to this client. [method repeat] takes this answer too.
func report(player_id: int, reason: String) -> WorldmeshAnswer:
	return await _answered(_session.report(player_id, reason, []), [])


## Sends a request again whose outcome is unknown, so that it happens at most once. It first waits for a resume that is
## under way. If this fails too, the first is still in doubt, and the new answer can be repeated in turn.
func repeat(answer: WorldmeshAnswer) -> WorldmeshAnswer:
	while not is_in_world and not is_closed:
		await get_tree().process_frame
	if answer.is_report:
		var reason: String = answer.request
		return await _answered(_session.report(answer.record, reason, answer.request_id), answer.request_id)
	return await request_to(answer.record, answer.request, answer.request_id)


## Returns the id of the record of that kind that the game has made public under that name, or 0.
func public_record(kind: String, record_name := "main") -> int:
	return world.schema.public_record(kind, record_name)


## Says up to 512 bytes, by default to those nearby.
func say(text: String, channel: WorldmeshChannel = null) -> bool:
	return _flushed(_session.say(text, channel if channel else WorldmeshChannel.nearby()))


func join_channel(channel: String) -> bool:
	return _flushed(_session.set_membership(channel, true))


func leave_channel(channel: String) -> bool:
	return _flushed(_session.set_membership(channel, false))


## Also sees the bodies in a rectangle on the ground, if the game allows it. [param number] is from 0 to 7.
func watch_area(number: int, area: Rect2) -> bool:
	return _flushed(_session.watch(number, area.abs()))


func unwatch_area(number: int) -> bool:
	return _flushed(_session.watch(number, Rect2()))


## Asks for the [member borders]. By default a gateway tells only clients on its own machine.
func show_borders(shows := true) -> void:
	_session.show_borders(shows)


## Asks for the frames of that record's relay, from the one with the number [param first] on. Each comes once and in
## order by [signal frame_received], for as long as the client watches the record, and also across a resume.
func follow(relay: int, first := 0) -> bool:
	return _flushed(_session.follow(relay, first))


func unfollow(relay: int) -> void:
	_session.unfollow(relay)


## Returns the number of the next frame to arrive, or -1 if that relay is not followed.
func next_frame(relay: int) -> int:
	return _session.relays.followed.get(relay, -1)


## Sends up to 1,000 bytes for a relay's next frame. It returns false, without a refusal, if the relay is not followed
## or the client is not in the world.
func send_input(relay: int, input: PackedByteArray) -> bool:
	return _flushed(_session.send_input(relay, input))


## The same for a 32-bit checksum of the game's state after that frame. If the members' differ, a later frame says so.
func send_checksum(relay: int, frame: int, checksum: int) -> bool:
	return _flushed(_session.send_checksum(relay, frame, checksum))


## Whether a body can stand at that point of the player's space. In a level it is open for a floor at any height,
## blocked in a closed door, and unknown wherever no polygon is.
func floor_at(point: Vector2) -> Floor:
	var grains := Vector2i((point * WorldmeshAxes.GRAINS).floor())
	var here := space
	if not point.is_finite() or not here.has_grains(grains):
		return Floor.BLOCKED
	if here.ground == WorldmeshSpace.Ground.OPEN:
		return Floor.OPEN
	var map := _session.maps.of(player.space, here)
	return map.floor_at(grains) as Floor if map else Floor.UNKNOWN


## If the player is in a level, returns as much of its floor as has come.
func floor_polygons() -> Array[WorldmeshPolygon]:
	var polygons: Array[WorldmeshPolygon] = []
	var level := _session.maps.of(player.space, space) as WmLevel
	if level:
		polygons.assign(level.polygons.values())
	return polygons


func _now_usec() -> int:
	return Time.get_ticks_usec() + _slept_usec


## A system's steady clock may stand still while the device sleeps, and its calendar does not.
func _notice_sleep() -> void:
	var system_usec := int(Time.get_unix_time_from_system() * 1e6)
	var uncounted := system_usec - _system_usec - (_now_usec() - _polled_usec)
	if _system_usec > 0 and uncounted >= WmConnection.ABSENCE_USEC:
		_slept_usec += uncounted
	_system_usec = system_usec


## Waits for the answer to what has been sent. One that was not sent keeps the id that it was to repeat.
func _answered(answer: WorldmeshAnswer, repeats: PackedByteArray) -> WorldmeshAnswer:
	if _flushed(not answer.request_id.is_empty()):
		await answer.finished
	else:
		answer.request_id = repeats
	return answer


## Sends at once what a call has asked for, and passes on its result.
func _flushed(result: bool) -> bool:
	_connection.flush(_now_usec())
	return result


## The game may have freed [param login] by the time that the client must enter again.
func _wait_for_ticket(login: Variant, character: int, without_body: bool) -> WorldmeshAnswer:
	if not is_instance_valid(login):
		return WorldmeshAnswer.failure("lapsed", WmCloseReasons.describe("lapsed", ""))
	var attempt := _attempt
	_waits_at = login
	var answer := await _waits_at.invite(character, without_body)
	if attempt == _attempt:
		_waits_at = null
	return answer


func _give_up_entering() -> void:
	_attempt += 1
	if is_instance_valid(_waits_at):
		_waits_at.leave_queue()
	_waits_at = null


## Returns false if that is no invitation.
func _connect(invitation: Dictionary) -> bool:
	var ticket := WorldmeshValues.to_text(invitation.get("ticket"))
	if ticket.is_empty() or invitation.get("gateways") is not Array:
		return false
	var addresses := PackedStringArray(invitation.gateways.map(WorldmeshValues.to_text))
	var scheme := WorldmeshValues.to_text(invitation.get("websocket_scheme"))
	if scheme != "ws" and scheme != "wss":
		scheme = "wss" if WorldmeshValues.to_array(invitation.get("pins")).is_empty() else "ws"
	_connection.enter(
		ticket, addresses, func(address: String) -> WmLink: return dial.call(scheme + "://" + address + "/")
	)
	return true


func _enter_again() -> void:
	var lapsed := _connection
	var answer := WorldmeshAnswer.failure("lapsed", WmCloseReasons.describe("lapsed", ""))
	if enters_again and _invite.is_valid():
		answer = await _invite.call()
	if lapsed.state == WmConnection.State.LAPSED and not (answer.ok and _connect(answer.reply)):
		lapsed.end(answer.code, answer.why)


func _emit_events() -> void:
	_waiting.append_array(_session.events.take())
	# A listener may call close, which comes here again and so keeps the order.
	while _emitted < _waiting.size():
		_emitted += 1
		_emit(_waiting[_emitted - 1])
	_waiting.clear()
	_emitted = 0


func _emit(event: Array) -> void:
	var event_name: StringName = event[0]
	if event_name == &"answered":
		event[1].finished.emit()
		return
	var entry: WorldmeshAnswer = null
	if event_name == &"entered" or event_name == &"closed":
		entry = _entry
		_entry = null
	callv(&"emit_signal", event)
	if entry and event_name == &"closed":
		entry.outcome = WorldmeshAnswer.Outcome.REFUSED
		entry.code = event[1]
		entry.why = event[2]
	if entry:
		entry.finished.emit()
