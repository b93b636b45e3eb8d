class_name WorldmeshMatch
extends WmModel
## A match that the player plays or watches.

## It is also the relay that [method WorldmeshClient.follow] takes.
var id := 0
var mode := ""
## "Authoritative", "Relayed" or "Hosted".
var kind := ""
var teams := 0
var region := ""
var tags: Array[String] = []
## All who play or have played. A frame's seats are places in this list.
var players: Array[WorldmeshSeat] = []
## The same random number for all.
var random_seed := 0
var started_ms := 0
## When it has ended, or else when it will at the latest.
var ends_ms := 0
## Empty while it runs, and then "Ranks", "Disputed", "Abandoned" or "TimedOut".
var verdict := ""
## With the verdict "Ranks": each team's, with 0 for the best.
var ranks: Array[int] = []
## In a hosted match: the player to whom the others connect.
var host := 0
## The one who takes over from the host, or 0.
var successor := 0
## It is open in a running relayed match, and in a hosted one that has fallen back on it.
var is_relay_open := false


func fill(values: Dictionary) -> void:
	super(values)
	random_seed = WorldmeshValues.to_int(values.get("seed"))
	WorldmeshValues.map_list(WorldmeshValues.data_of(values.get("verdict")), ranks, WorldmeshValues.to_int)
	is_relay_open = WorldmeshValues.to_bool(WorldmeshValues.to_dictionary(values.get("relay")).get("is_open"))


## Whether that player is in it, and has not left.
func has_player(player: int) -> bool:
	return players.any(func(seat: WorldmeshSeat) -> bool: return seat.player == player and not seat.has_left)
