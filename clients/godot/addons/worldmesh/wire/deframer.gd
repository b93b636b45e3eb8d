class_name WmDeframer
extends RefCounted
## Gathers the stream's bytes into whole messages. Memory grows only as bytes arrive.

const MAX_MESSAGE_BYTES := 1 << 20

var error := ""

var _unread := PackedByteArray()
## How many bytes the first unread message has in all, or a lower bound for that.
var _needed := 1


## Adds bytes, and returns those of the messages that are now whole.
func push(bytes: PackedByteArray) -> PackedByteArray:
	_unread.append_array(bytes)
	if _unread.size() < _needed:
		return PackedByteArray()
	var from := WmReader.new(_unread)
	var whole := 0
	_needed = 1
	while from.has_more():
		from.u8()
		var length := from.uint()
		if from.error == WmReader.CUT_SHORT:
			break
		error = from.error if not from.is_ok() else check_size(length)
		if not error.is_empty():
			return PackedByteArray()
		if length > from.end - from.at:
			_needed = from.at + length - whole
			break
		from.skip(length)
		whole = from.at
	var messages := _unread.slice(0, whole)
	_unread = _unread.slice(whole)
	return messages


## Returns what is wrong with a message of that size, or nothing.
static func check_size(size: int) -> String:
	if size <= MAX_MESSAGE_BYTES:
		return ""
	return "a message of %d bytes is over the limit of %d" % [size, MAX_MESSAGE_BYTES]
