class_name WorldmeshParties
extends WmGroupService
## Parties.


## Returns the player's party, or null.
func get_current() -> WorldmeshParty:
	return _read_current(WorldmeshParty)


## For the leader: takes all who are playing to a destination that the game knows.
func travel(destination: String) -> WorldmeshAnswer:
	return await _ask({Travel = destination})


## The reply is an array of [WorldmeshPresence], with every member's place and fields.
func status() -> WorldmeshAnswer:
	return WmModel.read_list(await _ask("Status"), WorldmeshPresence)
