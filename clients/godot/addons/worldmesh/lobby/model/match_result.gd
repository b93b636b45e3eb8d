class_name WorldmeshMatchResult
extends WmModel
## How one of the player's matches has ended.

## The match, which can be watched again if it was relayed.
var id := 0
var ended_ms := 0
var mode := ""
var kind := ""
## How many teams did better than the player's, or -1 if it ended without ranks.
var rank := -1
## Whether no other team did as well.
var has_won := false
## Whether the player left it undecided.
var has_deserted := false
## It is 0 unless the match was rated.
var rating_change := 0.0
