class_name WorldmeshStanding
extends WmModel
## A place on a leaderboard.

## From 1: among all, or among the friends or the guild that were asked for.
var rank := 0
var entrant := WorldmeshPerson.new()
var score := 0
