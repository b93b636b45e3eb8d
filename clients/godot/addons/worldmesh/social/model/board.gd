class_name WorldmeshBoard
extends WmModel
## A leaderboard.

var name := ""
## How a new score joins the one that is there: "Best", "Latest" or "Sum".
var keep := ""
var is_lowest_best := false
## Such a board has only the scopes "Top" and "AroundMe".
var is_for_guilds := false
## If its seasons end: the cron schedule, and the time zone.
var seasons: Array[String] = []
## How many of the first places get a reward.
var rewarded := 0
