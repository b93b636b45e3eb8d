class_name WorldmeshFriends
extends WmService
## Friends, blocks, and players by name.
##
## Wherever a call takes [code]player: Variant[/code], that is a name in any letter case, or an id.

## [param before] is null for a new contact, and [param after] for one that is gone.
signal contact_changed(before: WorldmeshContact, after: WorldmeshContact)

const TABLE := "social_contact"
## Far more than any number of friends needs.
const MAX_PAGES := 64


func attach(client: WorldmeshClient) -> void:
	super(client)
	forward_rows(client, TABLE, WorldmeshContact, contact_changed)


func get_contacts() -> Array[WorldmeshContact]:
	return own_rows(_client, TABLE, WorldmeshContact)


func has_blocked(player: int) -> bool:
	for contact in get_contacts():
		if contact.player == player:
			return contact.relation == "Blocked"
	return false


## Asks a player to be friends, or accepts their request.
func add(player: Variant) -> WorldmeshAnswer:
	return await _ask({Add = who(player)})


## Ends a friendship, or withdraws or declines a request.
func remove(player: int) -> WorldmeshAnswer:
	return await _ask({Remove = player})


## Also ends whatever was between the two.
func block(player: Variant) -> WorldmeshAnswer:
	return await _ask({Block = who(player)})


func unblock(player: int) -> WorldmeshAnswer:
	return await _ask({Unblock = player})


## The reply is an array of [WorldmeshPresence], for the friends who are playing.
func presence() -> WorldmeshAnswer:
	var all: Array[WorldmeshPresence] = []
	var answer := WorldmeshAnswer.success(all)
	for page in MAX_PAGES:
		answer = WmModel.read_list(await _ask({Presence = {after = answer.next}}), WorldmeshPresence, "playing")
		if answer.ok:
			all.append_array(answer.reply)
			answer.reply = all
		if answer.next == null:
			break
	return answer


## The reply is a [WorldmeshPerson]: any player's id for their name, or their name for their id.
func find(player: Variant) -> WorldmeshAnswer:
	return WmModel.read_one(await _ask({Find = who(player)}), WorldmeshPerson)
