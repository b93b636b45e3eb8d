class_name WorldmeshStandings
extends WmModel
## A page of a leaderboard.

## Seasons count from 1, so the last season is 0 until one has ended.
var season := 0
var standings: Array[WorldmeshStanding] = []
