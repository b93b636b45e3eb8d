class_name WorldmeshSeat
extends WmModel
## A member of a room, or a player of a match.

var player := 0
var name := ""
## From 0.
var team := 0
## The one that a queue has given them, if any.
var role := ""
## In a room.
var is_ready := false
## In a room: since when they are known to have left the game, or 0.
var away_since_ms := 0
## In a match: whether they have taken a place that another had left.
var is_backfill := false
## In a match.
var has_left := false
