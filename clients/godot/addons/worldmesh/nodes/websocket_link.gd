class_name WmWebSocketLink
extends WmLink
## A link over a WebSocket.

## A close code of the protocol's is this much less than the WebSocket's.
const CLOSE_BASE := 4000
## The WebSocket's own close codes for a protocol error, invalid data, and a message that is too large.
const BROKEN_CODES: PackedInt32Array = [1002, 1007, 1009]
## Godot's default of 64 KiB is less than one message may have. What does not fit waits in the system's buffer.
const INBOUND_BYTES := 2 << 20
const OUTBOUND_BYTES := 512 << 10
const MAX_QUEUED_PACKETS := 1 << 14
## With more waiting to leave, datagrams are dropped, as a congested network would.
const CONGESTED_BYTES := 8 << 10
## How long a socket is kept after [method close], so that the gateway gets the code.
const CLOSING_SECONDS := 1.0

var _socket := WebSocketPeer.new()


func _init(url: String, tls: TLSOptions) -> void:
	_socket.inbound_buffer_size = INBOUND_BYTES
	_socket.outbound_buffer_size = OUTBOUND_BYTES
	_socket.max_queued_packets = MAX_QUEUED_PACKETS
	close_detail = "%s does not answer" % url
	if _socket.connect_to_url(url, tls) != OK:
		state = State.CLOSED


func poll() -> Array[PackedByteArray]:
	var packets: Array[PackedByteArray] = []
	if state == State.CLOSED:
		return packets
	_socket.poll()
	while _socket.get_available_packet_count() > 0:
		var packet := _socket.get_packet()
		if not _socket.was_string_packet():
			packets.append(packet)
	match _socket.get_ready_state():
		WebSocketPeer.STATE_OPEN:
			state = State.OPEN
			close_detail = ""
		WebSocketPeer.STATE_CLOSED:
			_note_close(_socket.get_close_code())
	return packets


func send(lane: Lane, bytes: PackedByteArray) -> void:
	if _socket.get_ready_state() != WebSocketPeer.STATE_OPEN:
		return
	var waiting := _socket.get_current_outbound_buffered_amount()
	if lane == Lane.DATAGRAM and waiting > CONGESTED_BYTES:
		return
	var packet := PackedByteArray([lane]) + bytes
	# A stream with a hole is of no use, so the link counts as lost.
	if waiting + packet.size() > OUTBOUND_BYTES or _socket.send(packet) != OK:
		state = State.CLOSED
		close_detail = "it does not take what is sent"


func close(code: int) -> void:
	state = State.CLOSED
	if _socket.get_ready_state() == WebSocketPeer.STATE_OPEN:
		_socket.close(CLOSE_BASE + code)
		_drop_later(_socket)
	else:
		_socket.close(-1)


## It is static, so that the timer's function outlives the link.
static func _drop_later(socket: WebSocketPeer) -> void:
	var tree := Engine.get_main_loop() as SceneTree
	if tree:
		tree.create_timer(CLOSING_SECONDS).timeout.connect(func() -> void: socket.close(-1))


func _note_close(code: int) -> void:
	state = State.CLOSED
	if code > CLOSE_BASE:
		close_code = code - CLOSE_BASE
		close_detail = _socket.get_close_reason()
	elif code in BROKEN_CODES:
		close_code = UNREADABLE
		close_detail = "its WebSocket is damaged, or has a message of over %d bytes" % INBOUND_BYTES
