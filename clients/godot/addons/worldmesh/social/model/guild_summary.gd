class_name WorldmeshGuildSummary
extends WmModel
## What a search tells of a guild.

var id := 0
var name := ""
var members := 0
