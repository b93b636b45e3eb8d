class_name WmRequests
extends RefCounted
## The requests that wait for their answers.

const MAX_OPEN := 64
const IN_DOUBT := "the server has failed, and the request may or may not have committed"

var _events: WmEvents
var _outbox: WmOutbox
var _player := 0
var _next_id := PackedByteArray()
var _open: Array[WorldmeshAnswer] = []


func _init(events: WmEvents, outbox: WmOutbox) -> void:
	_events = events
	_outbox = outbox


func begin(welcome: WmWelcome) -> void:
	_player = welcome.player
	_next_id = welcome.first_request.duplicate()


func is_idle() -> bool:
	return _open.is_empty()


## Returns the answer, which is yet to be filled in if it has a request's id, and otherwise says why nothing was sent.
func send(record: int, request: Variant, repeats: PackedByteArray) -> WorldmeshAnswer:
	var packed := WmPacker.new(request)
	if not packed.error.is_empty():
		return WorldmeshAnswer.failure("invalid", packed.error)
	var answer := _open_answer(repeats)
	if answer.request_id.is_empty():
		return answer
	var is_new := repeats.is_empty()
	var content := WmWriter.new()
	var tag := WmOutbox.Message.REQUEST if is_new else WmOutbox.Message.REPEATED_REQUEST
	if record != _player:
		content.fixed(8, record)
		tag = WmOutbox.Message.REQUEST_TO if is_new else WmOutbox.Message.REPEATED_REQUEST_TO
	_outbox.write(tag, content.raw(answer.request_id).bytes(packed.data))
	return answer


## The same for a report about that player.
func report(player: int, reason: String, repeats: PackedByteArray) -> WorldmeshAnswer:
	var fault := WmChat.check_reason(reason)
	if fault:
		return WorldmeshAnswer.failure("invalid", fault)
	var answer := _open_answer(repeats)
	if not answer.request_id.is_empty():
		_outbox.write(WmOutbox.Message.REPORT, WmWriter.new().raw(answer.request_id).fixed(8, player).text(reason))
	return answer


func read_answer(from: WmReader) -> void:
	var id := from.take(WmWelcome.REQUEST_ID_BYTES)
	var result := WorldmeshAnswer.failure("unknown", IN_DOUBT, WorldmeshAnswer.Outcome.UNKNOWN)
	var outcome := from.u8()
	if outcome == WorldmeshAnswer.Outcome.COMMITTED:
		var reply := from.sized()
		result = WorldmeshAnswer.success(WmUnpacker.read(reply) if reply.has_more() else null)
	elif outcome < WorldmeshAnswer.Outcome.UNKNOWN:
		result = WorldmeshAnswer.failure(from.text(), from.text(), outcome as WorldmeshAnswer.Outcome)
	var place := _open.find_custom(func(answer: WorldmeshAnswer) -> bool: return answer.request_id == id)
	if place >= 0 and from.is_ok():
		_finish(_open.pop_at(place), result)


## No one can tell how far the open requests have got once their connection is lost.
func give_up() -> void:
	var why := "the connection was lost, and the request may or may not have committed"
	for answer in _open:
		_finish(answer, WorldmeshAnswer.failure("unknown", why, WorldmeshAnswer.Outcome.UNKNOWN))
	_open.clear()


## Returns an answer that waits under the next id or the repeated one, or else a failure without an id.
func _open_answer(repeats: PackedByteArray) -> WorldmeshAnswer:
	if not repeats.is_empty() and repeats.size() != WmWelcome.REQUEST_ID_BYTES:
		return WorldmeshAnswer.failure("invalid", "a request's id has %d bytes" % WmWelcome.REQUEST_ID_BYTES)
	if _open.size() == MAX_OPEN:
		var why := "%d requests are waiting for the server" % MAX_OPEN
		return WorldmeshAnswer.failure("too_many", why, WorldmeshAnswer.Outcome.UNAVAILABLE)
	var answer := WorldmeshAnswer.new()
	answer.request_id = _take_id() if repeats.is_empty() else repeats
	_open.append(answer)
	return answer


func _finish(answer: WorldmeshAnswer, result: WorldmeshAnswer) -> void:
	answer.outcome = result.outcome
	answer.reply = result.reply
	answer.code = result.code
	answer.why = result.why if result.why else result.code
	_events.add([&"answered", answer])


func _take_id() -> PackedByteArray:
	var id := _next_id.duplicate()
	for place in _next_id.size():
		_next_id[place] = (_next_id[place] + 1) & 0xff
		if _next_id[place] != 0:
			break
	return id
