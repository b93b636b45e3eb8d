class_name WmReceipts
extends RefCounted
## What the client has applied on one connection.

const PART := 1

## The number of the newest Snapshot.
var newest := 0
var changes_tick := 0

## Bit n stands for Snapshot [member newest] − n.
var _recent := 0


## Returns false for a Snapshot that is not the newest so far.
func accept(number: int) -> bool:
	if number <= newest:
		return false
	# GDScript refuses to shift a negative number, and the top bit would be shifted out anyway.
	var kept := _recent & 0x7fffffffffffffff
	_recent = (kept << (number - newest) if number - newest < 64 else 0) | 1
	newest = number
	return true


func write(to: WmWriter) -> void:
	to.part(PART, WmWriter.new().uint(newest).fixed(8, _recent).uint(changes_tick))
