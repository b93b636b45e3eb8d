extends "suite.gd"
## Entering, resuming and moving, on a clock of the test's own.

const Gateway := preload("gateway.gd")
const FRAME_USEC := 50_000
## Those of the vectors' Welcome.
const GATEWAYS: PackedStringArray = ["a.example:7000", "[::1]:7001"]

var _connection := WmConnection.new()
var _session := _connection.session
var _links: Array[Gateway] = []
var _events: Array[Array] = []
var _now := 0


func test_a_full_gateway_is_passed_over_and_the_last_refusal_is_told() -> void:
	_connection.enter("abc", GATEWAYS, _dial)
	_run(2)
	_links[0].hang_up(9)
	_run(3)
	equal(_links[1].messages, [WmWelcome.hello("abc")])
	_links[1].hang_up(18, "for cheating")
	_run(1)
	equal(_events, [[&"closed", "banned", "the account is banned: for cheating"]])


func test_a_link_that_is_lost_after_the_welcome_goes_on_with_the_pass() -> void:
	_connection.enter("abc", GATEWAYS, _dial)
	_run(2)
	_links[0].tell(WmLink.Lane.STREAM, Gateway.vectors().session[0].stream.hex_decode())
	_links[0].hang_up(0)
	_run(3)
	equal(_links[1].messages, [WmWelcome.resume("pass".to_utf8_buffer(), 1, 0)])
	_links[1].admit()
	_run(1)
	equal(_names(), [&"entered"])


func test_a_resume_keeps_the_steps_and_gives_up_commands_and_requests() -> void:
	_enter()
	_session.step(WmInput.step(Vector2.RIGHT, 0, Vector2.INF))
	_session.command("Nova")
	_session.watch(2, Rect2(0, 0, 1, 1))
	_session.follow(5, 9)
	var answer := _session.request(Gateway.PLAYER, "Drink", [])
	_run(1)
	_links[0].hang_up(0)
	_run(3)
	equal([_links[1].url, answer.code], [GATEWAYS[1], "unknown"])
	_links[1].admit()
	_run(1)
	equal(_names(), [&"entered", &"interrupted", &"refused", &"answered", &"resumed"])
	equal(_links[1].messages.map(func(message: PackedByteArray) -> int: return message[2]), [16, 13, 8])
	# The first input is the step, and the second is Nothing.
	check("020b01010663007f0000000000" in _links[1].datagrams[0].hex_encode(), _links[1].datagrams[0].hex_encode())


func test_a_silent_gateway_is_left_after_two_seconds_and_tried_for_thirty() -> void:
	_enter()
	_run(39)
	equal(_names(), [&"entered"])
	_run(1)
	equal([_names(), _links[0].closed_with], [[&"entered", &"interrupted"], WmConnection.MOVING])
	_run(590)
	equal(_connection.state, WmConnection.State.RESUMING)
	_run(100)
	equal(_events[-1].slice(0, 2), [&"closed", "network"])
	equal(_links[-1].messages, [WmWelcome.resume("pass".to_utf8_buffer(), _links.size() - 1, 0)])


func test_a_long_frame_is_not_taken_for_silence() -> void:
	_enter()
	_now += 5_000_000
	_run(2)
	_links[0].snapshot()
	_run(30)
	equal([_names(), _links.size()], [[&"entered"], 1])


func test_a_client_that_was_dropped_as_too_slow_resumes_only_if_the_game_was_away() -> void:
	_enter()
	_now += 5_000_000
	_links[0].hang_up(7)
	_run(3)
	_links[1].admit()
	for tick in 120:
		_links[1].snapshot()
		_run(1)
	_links[1].hang_up(7)
	_run(1)
	equal(_names(), [&"entered", &"interrupted", &"resumed", &"closed"])


func test_a_login_that_has_ended_in_the_background_waits_for_a_new_ticket() -> void:
	_enter()
	_session.step(WmInput.new())
	_now += 600_000_000
	_links[0].hang_up(0)
	_run(3)
	_links[1].hang_up(15)
	_run(100)
	equal(_connection.state, WmConnection.State.LAPSED)
	_connection.enter("new", GATEWAYS, _dial)
	_run(2)
	_links[2].admit()
	_run(1)
	equal([_links[2].messages[0], _session.inputs.pending.size()], [WmWelcome.hello("new"), 0])
	equal(_names(), [&"entered", &"interrupted", &"resumed"])


func test_a_move_waits_until_nothing_would_be_lost() -> void:
	_enter()
	_session.step(WmInput.new())
	_session.follow(5, 0)
	_links[0].change(WmReceiver.Note.MOVE)
	_run(1)
	equal([_session.step(WmInput.new()), _session.request(5, 1, []).code], [false, "unavailable"])
	_links[0].last_input = 1
	_links[0].snapshot()
	for follow in 2:
		_run(1)
		equal(_links[0].closed_with, -1)
		_links[0].change(WmReceiver.Note.RELAY, WmWriter.new().fixed(8, 5).u8(WmRelays.Note.FOLLOWING))
	_run(3)
	equal(_links[0].closed_with, WmConnection.MOVING)
	equal(_links[1].messages, [WmWelcome.resume("pass".to_utf8_buffer(), 1, 1)])


func test_an_unknown_close_code_is_final() -> void:
	_enter()
	_links[0].hang_up(99, "why")
	_run(10)
	equal([_events[-1], _links.size()], [[&"closed", "unknown", "the gateway has closed the connection: why"], 1])


func test_what_is_over_a_limit_is_refused_with_its_cause() -> void:
	_enter()
	for number in 64:
		_session.command("Nova")
		_session.request(5, 1, [])
		_session.follow(number % 4, 0)
	var sent := [_session.command("Nova") > 0, _session.step(WmInput.new()), _session.follow(4, 0)]
	sent += [_session.say("é".repeat(257), WorldmeshChannel.nearby()), _session.watch(8, Rect2())]
	equal(sent, [false, false, false, false, false])
	equal(_session.request(5, 1, []).why, "64 requests are waiting for the server")
	var causes := _session.events.take().map(func(event: Array) -> String: return event[4])
	equal(causes.slice(0, 2), ["64 inputs are waiting for the server", "a client follows at most 4 relays"])
	equal(causes.slice(2), ["a line has from 1 to 512 bytes", "rectangles are numbered from 0 to 7"])


func test_a_request_id_carries_into_its_higher_bytes() -> void:
	_enter()
	_session.welcome.first_request = ("ff".repeat(8) + "00".repeat(8)).hex_decode()
	_session.requests.begin(_session.welcome)
	_session.request(5, 1, [])
	equal(_session.request(5, 1, []).request_id.hex_encode(), "00".repeat(8) + "01" + "00".repeat(7))


func _enter() -> void:
	_connection.enter("abc", GATEWAYS, _dial)
	_run(2)
	_links[0].admit()
	_run(1)


func _dial(address: String) -> WmLink:
	_links.append(Gateway.new())
	_links[-1].url = address
	return _links[-1]


func _run(frames: int) -> void:
	for frame in frames:
		_now += FRAME_USEC
		_connection.poll(_now)
		_connection.flush(_now)
		_events.append_array(_session.events.take())


func _names() -> Array:
	var names := _events.map(func(event: Array) -> StringName: return event[0])
	return names.filter(func(event: StringName) -> bool: return event != &"body_changed")
