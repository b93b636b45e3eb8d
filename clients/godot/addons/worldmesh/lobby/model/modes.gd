class_name WorldmeshModes
extends WmModel
## What the game's lobby offers.

var modes: Array[WorldmeshMode] = []
var regions: Array[String] = []
