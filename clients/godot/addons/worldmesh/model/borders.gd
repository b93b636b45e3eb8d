class_name WorldmeshBorders
extends RefCounted
## How the player's space is divided among the cluster's nodes.

## The node that holds the player.
var node := 0
## The nearest regions, in units.
var regions: Array[Rect2] = []
## The node of each of the [member regions].
var region_nodes := PackedInt64Array()
