class_name WorldmeshLeaderboards
extends WmService
## Leaderboards. Only the game gives scores.


## The reply is an array of [WorldmeshBoard].
func boards() -> WorldmeshAnswer:
	return WmModel.read_list(await _ask("Boards"), WorldmeshBoard)


## The reply is a [WorldmeshStandings], which is a page. [param scope] is "Top", "AroundMe", "Friends" or "Guild".
func standings(board: String, scope := "Top", last_season := false, after: Variant = null) -> WorldmeshAnswer:
	var answer := await _ask({Standings = {board = board, scope = scope, last_season = last_season, after = after}})
	answer.next = WorldmeshValues.to_dictionary(answer.reply).get("next")
	return WmModel.read_one(answer, WorldmeshStandings)
