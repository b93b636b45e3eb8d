extends "suite.gd"
## Giving up on the way into the world, before any gateway is dialled.


## Stands in for a login server, which takes a frame to answer.
class FakeLogin:
	extends WorldmeshLogin

	var is_full := false
	var ticket_requests := 0

	func _call(_method: HTTPClient.Method, route: String, _body := {}) -> WorldmeshAnswer:
		await get_tree().process_frame
		if route == "sessions":
			return WorldmeshAnswer.success({token = "token", characters = [{id = 1, name = "Ann"}]})
		ticket_requests += 1
		return WorldmeshAnswer.success({position = 1} if is_full else {ticket = "ticket", gateways = []})


var _login: FakeLogin
var _client: WorldmeshClient
var _codes := []


func _ready() -> void:
	_login = add(FakeLogin.new())
	_client = add(WorldmeshClient.new())
	_client._guest_login = _login


func test_closing_during_a_guests_sign_in_asks_for_no_ticket() -> void:
	_note_code(_client.enter_as_guest.bind("http://login", "Ann"))
	_client.close()
	await until(func() -> bool: return not _codes.is_empty(), "the call has returned")
	equal([_codes, _login.ticket_requests], [["cancelled"], 0])


func test_closing_leaves_the_queue() -> void:
	await _wait_in_queue()
	_client.close()
	_login.is_full = false
	await until(func() -> bool: return not _codes.is_empty(), "the call has returned")
	equal([_codes, _login.ticket_requests], [["cancelled"], 1])


func test_entering_anew_gives_up_the_earlier_try() -> void:
	await _wait_in_queue()
	_login.is_full = false
	_note_code(_client.enter.bind(_login, 2))
	await until(func() -> bool: return _codes.size() == 2, "both calls have returned")
	_codes.sort()
	# Only the second gets a ticket, which names no gateway.
	equal([_codes, _login.ticket_requests], [["cancelled", "network"], 2])


func _wait_in_queue() -> void:
	_login.is_full = true
	_note_code(_client.enter.bind(_login, 1))
	await _login.queued


func _note_code(call_to_enter: Callable) -> void:
	var answer: WorldmeshAnswer = await call_to_enter.call()
	_codes.append(answer.code)
