class_name WorldmeshPresence
extends WmModel
## Where a player was up to a second ago.

var player := 0
## Whether they are logged in, perhaps without a body. False if either of the two has blocked the other.
var is_online := false
## The name of their space. It is empty unless they are in the world.
var space := ""
var position := Vector2.ZERO
## For a party: the fields of their body that the game has chosen.
var fields: Variant


func fill(values: Dictionary) -> void:
	super(values)
	var place := WorldmeshValues.to_dictionary(values.get("place"))
	space = WorldmeshValues.to_text(place.get("space"))
	position = WorldmeshValues.to_vector2(place.get("position"))
