class_name WorldmeshFrame
extends RefCounted
## One tick of a relay. All who follow the relay get the same frames.

## The first is 0.
var number := 0
## A bit for each seat that is taken, with the first seat as the lowest.
var taken_seats := 0
## In the order in which all are to apply them.
var inputs: Array[PackedByteArray] = []
## The seat that has sent each of the [member inputs].
var seats := PackedByteArray()
## An earlier frame for which the members' checksums differ, or -1.
var mismatch_frame := -1
## Those checksums, by seat.
var checksums: Dictionary[int, int] = {}
