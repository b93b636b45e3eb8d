class_name WorldmeshTicket
extends WmModel
## The place in a queue of the player, or of their party.

var mode := ""
var players: Array[int] = []
var waited_ms := 0
var rating := 0.0
## How far from the rating the others may be by now.
var skill_range := 0.0


func fill(values: Dictionary) -> void:
	super(values)
	skill_range = WorldmeshValues.to_float(values.get("range"))
