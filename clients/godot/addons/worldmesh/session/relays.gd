class_name WmRelays
extends RefCounted
## The relays that the client follows.

enum Request { FOLLOW, UNFOLLOW, INPUT, CHECKSUM }
enum Note { FOLLOWING, FRAMES, ENDED, EXPIRED }
enum FramePart { INPUT, MISMATCH }

const MAX_FOLLOWED := 4
const MAX_INPUT_BYTES := 1000
const MAX_FRAMES_IN_NOTE := 4096
const MAX_SEATS := 32

## The number of each one's next frame, by its record.
var followed: Dictionary[int, int] = {}
## The Follows that the gateway has yet to answer.
var open_follows := 0

var _events: WmEvents
var _outbox: WmOutbox


func _init(events: WmEvents, outbox: WmOutbox) -> void:
	_events = events
	_outbox = outbox


func send_follow(record: int) -> void:
	_send(record, Request.FOLLOW, WmWriter.new().uint(followed[record]))
	open_follows += 1


func send_all_follows() -> void:
	for record in followed:
		send_follow(record)


func send_unfollow(record: int) -> void:
	_send(record, Request.UNFOLLOW, WmWriter.new())


func send_input(record: int, input: PackedByteArray) -> void:
	_send(record, Request.INPUT, WmWriter.new().bytes(input))


func send_checksum(record: int, frame: int, checksum: int) -> void:
	_send(record, Request.CHECKSUM, WmWriter.new().uint(frame).fixed(4, checksum))


func read_note(from: WmReader) -> void:
	var record := from.u64()
	var tag := from.u8()
	if tag == Note.FOLLOWING:
		open_follows = maxi(0, open_follows - 1)
	if not followed.has(record):
		return
	match tag:
		Note.FRAMES:
			_read_frames(from, record)
		Note.ENDED:
			var count := from.uint(WmReader.MAX_U32)
			if from.is_ok() and followed[record] >= count:
				_end(record, count)
		Note.EXPIRED:
			_end(record, -1)


func _send(record: int, request: Request, content: WmWriter) -> void:
	_outbox.write(WmOutbox.Message.RELAY, WmWriter.new().fixed(8, record).u8(request).raw(content.data))


func _end(record: int, count: int) -> void:
	followed.erase(record)
	send_unfollow(record)
	_events.add([&"relay_ended", record, count])


func _read_frames(from: WmReader, record: int) -> void:
	var number := from.uint(WmReader.MAX_U32)
	for item in from.list(MAX_FRAMES_IN_NOTE):
		if number == followed[record] and number < WmReader.MAX_U32:
			var frame := _read_frame(item)
			if not from.is_ok():
				return
			frame.number = number
			followed[record] = number + 1
			_events.add([&"frame_received", record, frame])
		number += 1


func _read_frame(from: WmReader) -> WorldmeshFrame:
	var frame := WorldmeshFrame.new()
	frame.taken_seats = from.uint(WmReader.MAX_U32)
	while from.has_more():
		var tag := from.u8()
		var part := from.sized()
		if tag == FramePart.INPUT:
			frame.seats.append(part.u8())
			frame.inputs.append(part.bytes())
		elif tag == FramePart.MISMATCH:
			frame.mismatch_frame = part.uint(WmReader.MAX_U32)
			for item in part.list(MAX_SEATS):
				var seat := item.u8()
				frame.checksums[seat] = item.u32()
	return frame
