class_name WmOutbox
extends RefCounted
## What the session has yet to hand to its link. It is emptied in each frame.

enum Message {
	COMMAND = 2,
	REQUEST,
	REPEATED_REQUEST,
	SAY,
	JOIN,
	LEAVE,
	WATCH,
	UNWATCH,
	SHOW_BORDERS,
	REQUEST_TO,
	REPEATED_REQUEST_TO,
	RELAY,
	REPORT,
}

var messages: Array[PackedByteArray] = []
## Each datagram repeats all that those before it had, so only the newest is ever written.
var needs_datagram := false


func write(tag: Message, content: WmWriter) -> void:
	messages.append(content.framed(tag))
