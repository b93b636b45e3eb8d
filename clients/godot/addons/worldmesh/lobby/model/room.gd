class_name WorldmeshRoom
extends WmModel
## The player's room. One that a queue has made has no name, no code and no owner.

var id := 0
var mode := ""
var kind := ""
var teams := 0
var team_size := 0
var name := ""
var code := ""
var region := ""
var tags: Array[String] = []
var owner := 0
## In the order in which they joined.
var members: Array[WorldmeshSeat] = []
## "Open", "ReadyCheck" or "Playing".
var phase := ""
## When its ready check ends, in milliseconds since 1970.
var deadline_ms := 0
## The match that it plays or has played last, or 0.
var last_match := 0
var is_listed := false
var has_password := false


func has_member(player: int) -> bool:
	return members.any(func(member: WorldmeshSeat) -> bool: return member.player == player)
