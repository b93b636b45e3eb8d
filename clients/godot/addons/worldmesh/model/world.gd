class_name WorldmeshWorld
extends RefCounted
## The measures of the game's world, and its schema. Lengths are in units.

var tick_hz := 20
## That of any body, in units a second. A patch may change it.
var top_speed := 0.0
## How far a player sees. The game may narrow it.
var view_radius := 0.0
## How far away a body leaves the view.
var leave_radius := 0.0
## The most that the client is sent, or 0 for no limit.
var bytes_per_second := 0
## A new one replaces it at [signal WorldmeshClient.schema_changed].
var schema := WorldmeshSchema.new()
