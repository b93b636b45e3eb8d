class_name WmEvents
extends RefCounted
## What the game has yet to be told. It is emptied in each frame, once all that has come has been applied.

var _waiting: Array[Array] = []


## An event is the name of one of [WorldmeshClient]'s signals, and then its arguments. The event "answered" has a
## [WorldmeshAnswer], and is no signal of the client's.
func add(event: Array) -> void:
	_waiting.append(event)


## Leaves out an event whose bytes were malformed.
func add_if_read(from: WmReader, event: Array) -> void:
	if from.is_ok():
		_waiting.append(event)


func take() -> Array[Array]:
	var taken := _waiting
	_waiting = []
	return taken
