class_name WorldmeshMode
extends WmModel
## One way to play.

var name := ""
## "Authoritative", "Relayed" or "Hosted".
var kind := ""
var teams := 0
var team_size := 0
## With how few a room's owner can start.
var min_players := 0
## Those that a queue fills each team with. Each has a "name" and a "count".
var roles: Array[Dictionary] = []
## How far from a new ticket's rating the others' may be.
var skill_range := 0.0
## How much that grows in each second.
var widening := 0.0
var ready_check_s := 0
var has_backfill := false
var is_rated := false
var has_spectators := false
var time_limit_s := 0
