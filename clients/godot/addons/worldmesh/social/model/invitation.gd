class_name WorldmeshInvitation
extends WmModel
## An invitation to a party or a guild.

## The party or the guild.
var group := 0
## "Party" or "Guild".
var to := ""
var guild_name := ""
var from := WorldmeshPerson.new()
## Like every time in the services, it is in milliseconds since 1970.
var expires_ms := 0


func fill(values: Dictionary) -> void:
	super(values)
	guild_name = WorldmeshValues.to_text(WorldmeshValues.data_of(values.get("to")))
