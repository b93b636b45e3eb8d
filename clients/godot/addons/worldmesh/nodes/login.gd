class_name WorldmeshLogin
extends Node
## Signs in at a login server, and keeps the account's session.
##
## [codeblock]
## var answer := await login.sign_in("ann@example.com", password)
## if answer.ok:
##     await client.enter(login, answer.reply[0].id)
## [/codeblock]
## A call that fails has one of the protocol's codes, such as "banned" or "outdated", or else "network".

## The world is full, and the player has that place in the queue. 1 is next. The estimate is -1 until the queue moves.
signal queued(position: int, wait_seconds: float)

const TIMEOUT_SECONDS := 15.0
const MAX_ANSWER_BYTES := 1 << 20
## A place in the queue outlasts so many failures in a row, with one of these codes.
const MAX_FAILURES_IN_QUEUE := 15
const PASSING: PackedStringArray = ["network", "unavailable", "too_frequent"]
const RETRY_SECONDS := 1.0
const MAX_RETRY_SECONDS := 15.0

## The login server's, such as "https://login.example.com". The URL of any of its routes will do too.
@export var url := ""
## The game's version, which the server holds against its [code]login.min_client_version[/code].
@export var client_version := ""
## The realm whose characters are meant. If it is empty, that is the login server's own.
@export var realm := ""

## The session's. Keep it as secret as a password, and set it to stay signed in after a restart.
var token := ""
## For a login server whose certificate the system does not trust.
var tls_options: TLSOptions

## Rises with each [method leave_queue].
var _departures := 0


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS


## The reply is a dictionary: whether "guests", "registration" and "jwt" are open to this client, and the
## "min_client_version". A realm whose accounts are held elsewhere gives that URL as "home".
func get_options() -> WorldmeshAnswer:
	return await _call(HTTPClient.METHOD_GET, "options")


## Makes an account and signs in. A name that is taken fails as a wrong password does.
func register(account_name: String, password: String) -> WorldmeshAnswer:
	var answer := await _call(HTTPClient.METHOD_POST, "accounts", {name = account_name, password = password})
	return await sign_in(account_name, password) if answer.ok else answer


## Each way to sign in replies as [method list_characters] does, for the login server's own realm.
func sign_in(account_name: String, password: String) -> WorldmeshAnswer:
	return await _open_session(HTTPClient.METHOD_POST, "sessions", {name = account_name, password = password})


## A guest has one character of that name. Whoever gives the same name and secret is the same guest.
func sign_in_as_guest(guest_name: String, secret := "") -> WorldmeshAnswer:
	return await _open_session(HTTPClient.METHOD_POST, "sessions", {guest = guest_name, secret = secret})


## Signs in with a token from the studio's own accounts.
func sign_in_with_jwt(jwt: String) -> WorldmeshAnswer:
	return await _open_session(HTTPClient.METHOD_POST, "sessions", {jwt = jwt})


## It signs the account out everywhere else.
func change_password(password: String, new_password: String) -> WorldmeshAnswer:
	return await _open_session(HTTPClient.METHOD_PUT, "password", {password = password, new_password = new_password})


## Ends this session on the server, and no other of the account's. It also succeeds if the session was over already.
func sign_out() -> WorldmeshAnswer:
	var answer := await _call(HTTPClient.METHOD_DELETE, "sessions")
	if not answer.ok and answer.code != "signed_out":
		return answer
	token = ""
	return WorldmeshAnswer.success(null)


## The reply is an array of [WorldmeshRealm], with the login server's own first.
func list_realms() -> WorldmeshAnswer:
	return WmModel.read_list(await _call(HTTPClient.METHOD_GET, "realms"), WorldmeshRealm)


## The reply is an array of [WorldmeshPerson], the oldest first.
func list_characters() -> WorldmeshAnswer:
	return WmModel.read_list(await _call(HTTPClient.METHOD_GET, _in_realm("characters")), WorldmeshPerson)


## The reply is a [WorldmeshPerson].
func create_character(character_name: String) -> WorldmeshAnswer:
	var answer := await _call(HTTPClient.METHOD_POST, _in_realm("characters"), {name = character_name})
	return WmModel.read_one(answer, WorldmeshPerson)


## It cannot be undone.
func delete_character(character: int) -> WorldmeshAnswer:
	return await _call(HTTPClient.METHOD_DELETE, _in_realm("characters/%d" % character))


## Asks for a ticket, and waits while the world is full. The reply is for [method WorldmeshClient.enter_with].
func invite(character: int, without_body := false) -> WorldmeshAnswer:
	var route := _in_realm("characters/%d/enter" % character)
	var body := {without_body = without_body}
	if client_version:
		body.client_version = client_version
	var departures := _departures
	var failures_left := 0
	while departures == _departures:
		var answer := await _call(HTTPClient.METHOD_POST, route, body)
		var reply := WorldmeshValues.to_dictionary(answer.reply)
		var pause := RETRY_SECONDS
		if departures != _departures:
			break
		if reply.has("position"):
			failures_left = MAX_FAILURES_IN_QUEUE
			pause = clampf(WorldmeshValues.to_float(reply.get("retry_ms")) / 1000.0, 0.1, MAX_RETRY_SECONDS)
			var wait: float = reply.wait_seconds if reply.get("wait_seconds") is float else -1.0
			queued.emit(WorldmeshValues.to_int(reply.position), wait)
		elif failures_left > 0 and answer.code in PASSING:
			failures_left -= 1
		else:
			answer.reply = reply
			return answer
		if not is_inside_tree():
			break
		await get_tree().create_timer(pause, true, false, true).timeout
	return WorldmeshAnswer.failure("cancelled", "the player has left the queue")


## Has [method invite] give up, with the code "cancelled".
func leave_queue() -> void:
	_departures += 1


func _in_realm(route: String) -> String:
	return route + "?realm=" + realm.uri_encode() if realm else route


func _open_session(method: HTTPClient.Method, route: String, body: Dictionary) -> WorldmeshAnswer:
	var answer := await _call(method, route, body)
	if answer.ok:
		var session := WorldmeshValues.to_dictionary(answer.reply)
		token = WorldmeshValues.to_text(session.get("token"))
		answer.reply = session.get("characters")
	return WmModel.read_list(answer, WorldmeshPerson)


func _call(method: HTTPClient.Method, route: String, body := {}) -> WorldmeshAnswer:
	if not url.begins_with("http://") and not url.begins_with("https://"):
		return WorldmeshAnswer.failure(
			"invalid", 'a login server\'s URL starts with http:// or https://, unlike "%s"' % url
		)
	if not is_inside_tree():
		return WorldmeshAnswer.failure("invalid", "the node must be in the scene tree before it signs in")
	var headers := PackedStringArray(["Content-Type: application/json"])
	if token:
		headers.append("Authorization: Bearer " + token)
	var http := HTTPRequest.new()
	http.timeout = TIMEOUT_SECONDS
	http.body_size_limit = MAX_ANSWER_BYTES
	# A redirect would take the token to another host.
	http.max_redirects = 0
	if tls_options:
		http.set_tls_options(tls_options)
	add_child(http)
	var response := [HTTPRequest.RESULT_CANT_CONNECT, 0, [], PackedByteArray()]
	if (
		http.request(
			"%s/api/v1/%s" % [url.get_slice("/api/v1/", 0).rstrip("/"), route],
			headers,
			method,
			JSON.stringify(body) if body else ""
		)
		== OK
	):
		response = await http.request_completed
	http.queue_free()
	return _read_response(response[0], response[1], response[3])


func _read_response(result: int, status: int, content: PackedByteArray) -> WorldmeshAnswer:
	var why := "no answer from the login server at %s" % url
	if result == HTTPRequest.RESULT_TLS_HANDSHAKE_ERROR:
		why = "the certificate of %s is not trusted" % url
	elif result == HTTPRequest.RESULT_BODY_SIZE_LIMIT_EXCEEDED:
		why = "%s has answered with over %d bytes" % [url, MAX_ANSWER_BYTES]
	elif result == HTTPRequest.RESULT_SUCCESS:
		var json := JSON.new()
		var is_json := WmUtf8.is_valid(content) and json.parse(WmUtf8.decode(content)) == OK
		if status == HTTPClient.RESPONSE_NO_CONTENT or (is_json and status < HTTPClient.RESPONSE_MULTIPLE_CHOICES):
			return WorldmeshAnswer.success(json.data)
		var failure := WorldmeshValues.to_dictionary(json.data)
		if failure.get("code") is String:
			return WorldmeshAnswer.failure(failure.code, WorldmeshValues.to_text(failure.get("error")))
		why = "%s has answered with the status %d, and not as a login server does" % [url, status]
	return WorldmeshAnswer.failure("network", why, WorldmeshAnswer.Outcome.UNKNOWN)
