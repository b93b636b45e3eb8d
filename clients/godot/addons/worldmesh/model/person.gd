class_name WorldmeshPerson
extends WmModel
## A character, or on a leaderboard for guilds a guild.

var id := 0
## Any Unicode. Show it as text, and never as BBCode.
var name := ""
