class_name WorldmeshUnsigned
extends RefCounted
## Marks an [int] in a command or a request as an unsigned number of 64 bits, such as an id.
##
## GDScript's numbers are signed. So an id from 2^63 up arrives as a negative [int] with the same bits, and must be
## marked on its way back. Generated types do that themselves.

var bits := 0


## Returns what to send for that number.
static func of(number: int) -> Variant:
	if number >= 0:
		return number
	var marked := WorldmeshUnsigned.new()
	marked.bits = number
	return marked
