class_name WmConnection
extends RefCounted
## Carries a session over a link, which it replaces when a gateway is lost or drains. It has no socket and no clock.

## LAPSED is a login that has ended while the game was not running. It waits for [method enter] or [method end].
enum State { CLOSED, ENTERING, IN_WORLD, RESUMING, LAPSED }

## The client's close codes.
const LOGOUT := 0
const MOVING := 1
const LOST: PackedStringArray = ["network", "failed"]
## The reasons after which another gateway is tried.
const PASSING_AT_ENTRY: PackedStringArray = ["network", "full", "stopping"]
const PASSING_AT_RESUME: PackedStringArray = ["network", "full", "stopping", "unavailable", "failed", "too_slow"]
## For a link to open, and then for the body to be shown on it.
const ENTRY_TIMEOUTS_USEC: PackedInt64Array = [3_000_000, 25_000_000]
const RESUME_TIMEOUTS_USEC: PackedInt64Array = [2_000_000, 4_000_000]
const SILENCE_USEC := 2_000_000
const RESUME_PATIENCE_USEC := 30_000_000
const RETRY_USEC := 200_000
## A frame counts as no longer than this, so that a game which was not running does not blame its gateway.
const LONGEST_FRAME_USEC := 250_000
## After a frame of this length, the game is taken to have been away until it has run for [constant RETURN_USEC].
const ABSENCE_USEC := 2_000_000
const RETURN_USEC := 5_000_000

var state := State.CLOSED
var session := WmSession.new()
## That of the link, as HOST:PORT.
var gateway := ""

## Takes a gateway's address, and returns a [WmLink] that is opening.
var _dial: Callable
var _link: WmLink
var _has_greeted := false
var _ticket := ""
var _invited_to := PackedStringArray()
var _has_entered := false
var _tries := 0
var _resumes := 0
var _now_usec := -1
## The time for which the game has run, by which all the deadlines below go.
var _awake_usec := 0
## When the link is given up, or without a link when the next is dialled.
var _deadline := 0
var _gives_up_at := 0
var _is_back_until := -1


## Enters by the first gateway that answers and has room. The event "entered" or "closed" follows, or after a lapse
## "resumed" or "closed".
func enter(ticket: String, gateways: PackedStringArray, dial: Callable) -> void:
	_ticket = ticket
	_invited_to = gateways
	_dial = dial
	_tries = 0
	_resumes = 0
	_deadline = _awake_usec
	state = State.ENTERING
	session.welcome.resume_pass.clear()
	session.inputs.start_over()
	if gateways.is_empty():
		_fail("network", "the invitation names none")


## Takes in what has come, and keeps to the deadlines. [param now_usec] is on any steady clock.
func poll(now_usec: int) -> void:
	var elapsed := now_usec - _now_usec if _now_usec >= 0 else 0
	_now_usec = now_usec
	_awake_usec += mini(elapsed, LONGEST_FRAME_USEC)
	if elapsed >= ABSENCE_USEC:
		_is_back_until = _awake_usec + RETURN_USEC
	if _link:
		_poll_link()
	elif _awake_usec >= _deadline and (state == State.ENTERING or state == State.RESUMING):
		_dial_next()


func flush(now_usec: int) -> void:
	if _link and _has_greeted:
		session.flush(_link, now_usec)


## Ends the login, if it has not ended.
func end(reason: String, why: String) -> void:
	if state == State.CLOSED:
		return
	_hang_up(LOGOUT)
	state = State.CLOSED
	session.interrupt()
	session.view.reset(0, "closed")
	session.watches.end_all()
	session.events.add([&"closed", reason, why])


func _timeouts() -> PackedInt64Array:
	return ENTRY_TIMEOUTS_USEC if state == State.ENTERING else RESUME_TIMEOUTS_USEC


func _dial_next() -> void:
	var gateways := _invited_to
	if state == State.RESUMING and not session.welcome.gateways.is_empty():
		gateways = session.welcome.gateways
	# The best comes first, unless it is the one that has just been left.
	if _tries == 0 and state == State.RESUMING and gateways[0] == gateway:
		_tries = 1
	gateway = gateways[_tries % gateways.size()]
	_tries += 1
	session.start_afresh()
	_link = _dial.call(gateway)
	_has_greeted = false
	_deadline = _awake_usec + _timeouts()[0]


func _greet() -> void:
	var greeting := WmWelcome.hello(_ticket)
	if state == State.RESUMING:
		_resumes += 1
		greeting = WmWelcome.resume(session.welcome.resume_pass, _resumes, session.inputs.last_applied)
	_link.send(WmLink.Lane.STREAM, greeting)
	_has_greeted = true
	_deadline = _awake_usec + _timeouts()[1]


func _poll_link() -> void:
	var packets := _link.poll()
	if _link.state == WmLink.State.OPEN and not _has_greeted:
		_greet()
	for packet in packets:
		var fault := _handle(packet)
		if fault:
			_fail("protocol", fault)
			return
		if state != State.IN_WORLD and session.is_in_world():
			_arrive()
		if state == State.IN_WORLD:
			_deadline = _awake_usec + SILENCE_USEC
	if _link.state == WmLink.State.CLOSED:
		_fail(WmCloseReasons.of_code(_link.close_code), _link.close_detail)
	elif session.is_ready_to_move() or (session.is_draining and state != State.IN_WORLD):
		_fail("stopping", "%s is draining" % gateway)
	elif _awake_usec >= _deadline:
		_fail("network", "%s is silent" % gateway)


func _handle(packet: PackedByteArray) -> String:
	if packet.is_empty():
		return ""
	match packet[0]:
		WmLink.Lane.STREAM:
			return session.handle_stream(packet.slice(1))
		WmLink.Lane.DATAGRAM:
			return session.handle_datagram(packet.slice(1), _now_usec)
	return ""


func _arrive() -> void:
	state = State.IN_WORLD
	session.send_again()
	session.events.add([&"resumed" if _has_entered else &"entered"])
	_has_entered = true


func _fail(reason: String, detail: String) -> void:
	var is_back := _awake_usec <= _is_back_until
	_hang_up(LOGOUT if reason == "protocol" else MOVING)
	if state == State.IN_WORLD and reason in (PASSING_AT_RESUME if session.is_draining or is_back else LOST):
		session.events.add([&"interrupted"])
		_begin_resume()
	elif state == State.ENTERING and reason in PASSING_AT_RESUME and not session.welcome.resume_pass.is_empty():
		# The ticket is spent by now, and only the pass lets the player in.
		_begin_resume()
	elif state == State.ENTERING and reason in PASSING_AT_ENTRY and _tries < _invited_to.size():
		_deadline = _awake_usec
	elif state == State.RESUMING and reason in PASSING_AT_RESUME and _awake_usec < _gives_up_at:
		# A gateway that sends the client on has given it a new list.
		_tries = 0 if session.is_draining else _tries
		session.start_afresh()
		_deadline = _awake_usec + RETRY_USEC
	elif state == State.RESUMING and reason == "lapsed" and _has_entered and is_back:
		session.start_afresh()
		state = State.LAPSED
	else:
		end(reason, WmCloseReasons.describe(reason, detail))


func _begin_resume() -> void:
	state = State.RESUMING
	session.interrupt()
	_tries = 0
	_deadline = _awake_usec
	_gives_up_at = _awake_usec + RESUME_PATIENCE_USEC


func _hang_up(code: int) -> void:
	if _link:
		_link.close(code)
		_link = null
