extends "suite.gd"
## The client on a real WebSocket, and the login node on real HTTP, against servers of the test's own on loopback.

const Gateway := preload("gateway.gd")

var _server := TCPServer.new()
var _stream: StreamPeerTCP
var _socket := WebSocketPeer.new()
var _client: WorldmeshClient = add(WorldmeshClient.new())
var _closes := record(_client.closed)


func _process(_delta: float) -> void:
	_socket.poll()


func test_a_message_of_a_mebibyte_is_taken() -> void:
	await _enter()
	var missed := record(_client.missed)
	var gateway := Gateway.new()
	gateway.change(WmReceiver.Note.MISSED, WmWriter.new().uint(3).raw(_zeros((1 << 20) - 64)))
	_socket.send(gateway.poll()[0])
	await until(func() -> bool: return missed == [[3]], "the message has come")


func test_a_larger_websocket_message_closes_with_a_reason() -> void:
	await _enter()
	_socket.send(_zeros(WmWebSocketLink.INBOUND_BYTES + 1))
	await _expect_close("protocol", "over 2097152 bytes")


func test_a_damaged_frame_closes_with_a_reason() -> void:
	await _enter()
	_stream.put_data("f30100".hex_decode())
	await _expect_close("protocol", "damaged")


func test_an_oversized_datagram_closes_with_a_reason() -> void:
	await _enter()
	_socket.send(PackedByteArray([WmLink.Lane.DATAGRAM]) + _zeros(1101))
	await _expect_close("protocol", "a datagram of 1101 bytes is over the limit of 1100")


func test_the_gateways_close_code_and_detail_are_told() -> void:
	await _enter()
	_socket.close(4017, "be nice")
	await _expect_close("kicked", "an operator has removed the player: be nice")


func test_closing_or_freeing_the_client_logs_out() -> void:
	await _enter()
	_client.free()
	await until(func() -> bool: return _socket.get_ready_state() == WebSocketPeer.STATE_CLOSED, "it has closed")
	equal(_socket.get_close_code(), 4000)


func test_entering_names_what_is_wrong() -> void:
	equal((await _client.enter_with({gateways = 5})).why, "an invitation needs a ticket and a list of gateways")
	equal(
		(await _client.enter_with({ticket = "a", gateways = []})).why,
		"no connection to the gateway: the invitation names none"
	)
	check((await _client.enter_as_guest("127.0.0.1:1", "Ann")).why.contains("starts with http://"))


func test_a_login_server_that_answers_nonsense_fails_the_call() -> void:
	_server.listen(0, "127.0.0.1")
	var url := "http://127.0.0.1:%d" % _server.get_local_port()
	var cases := {"<html>": "network", "[1]": "not_found", '{"token": 5, "characters": [7]}': "not_found"}
	cases["x".repeat(WorldmeshLogin.MAX_ANSWER_BYTES + 1)] = "network"
	for body: String in cases:
		_answer_http(body)
		equal((await _client.enter_as_guest(url, "Ann")).code, cases[body])


func _answer_http(body: String) -> void:
	await until(_server.is_connection_available, "the client has connected")
	_stream = _server.take_connection()
	await until(func() -> bool: return _stream.poll() == OK and _stream.get_available_bytes() > 0, "it has asked")
	var answer := "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % [body.length(), body.left(100)]
	_stream.put_data(answer.to_utf8_buffer())


func _enter() -> void:
	_server.listen(0, "127.0.0.1")
	var gateways := ["127.0.0.1:%d" % _server.get_local_port()]
	_client.enter_with({ticket = "abc", gateways = gateways, websocket_scheme = "ws"})
	await until(_server.is_connection_available, "the client has connected")
	_stream = _server.take_connection()
	_socket.outbound_buffer_size = 4 << 20
	_socket.accept_stream(_stream)
	await until(func() -> bool: return _socket.get_available_packet_count() > 0, "the Hello has come")
	equal(_socket.get_packet().hex_encode(), "000a0001020002000003616263")
	var gateway := Gateway.new()
	gateway.admit()
	# The vectors' Welcome names gateways elsewhere, which a resume must not dial.
	gateway.change(
		WmReceiver.Note.GATEWAYS, WmWriter.new().bytes(WmWriter.new().bytes(WmWriter.new().text(gateways[0]).data).data)
	)
	var packets := gateway.poll()
	_socket.send(packets[0] + packets[3].slice(1) + packets[1].slice(1))
	_socket.send(packets[2])
	await until(func() -> bool: return _client.is_in_world, "the client has entered")


func _expect_close(reason: String, words: String) -> void:
	if await until(func() -> bool: return not _closes.is_empty(), "the client has closed"):
		check(_closes[0][0] == reason and words in _closes[0][1], str(_closes))


func _zeros(count: int) -> PackedByteArray:
	var zeros := PackedByteArray()
	zeros.resize(count)
	return zeros
