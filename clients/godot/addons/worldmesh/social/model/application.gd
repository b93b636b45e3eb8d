class_name WorldmeshApplication
extends WmModel
## A player's wish to join a guild.

var player := 0
var name := ""
var text := ""
var expires_ms := 0
