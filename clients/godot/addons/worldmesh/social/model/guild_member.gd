class_name WorldmeshGuildMember
extends WmModel
## A member of the player's guild.

var player := 0
## Their name when they joined.
var name := ""
## A place in the guild's ranks.
var rank := 0
var joined_ms := 0
