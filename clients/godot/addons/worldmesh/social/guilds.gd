class_name WorldmeshGuilds
extends WmGroupService
## Guilds.

## In each of these, [param before] is null for a new row, and [param after] for one that is gone.
signal member_changed(before: WorldmeshGuildMember, after: WorldmeshGuildMember)
signal application_changed(before: WorldmeshApplication, after: WorldmeshApplication)
signal bank_item_changed(before: WorldmeshBankItem, after: WorldmeshBankItem)

const MEMBERS := "social_guild_member"
const APPLICATIONS := "social_guild_application"
const BANK_ITEMS := "social_bank_item"


func attach(client: WorldmeshClient) -> void:
	super(client)
	forward_rows(client, MEMBERS, WorldmeshGuildMember, member_changed)
	forward_rows(client, APPLICATIONS, WorldmeshApplication, application_changed)
	forward_rows(client, BANK_ITEMS, WorldmeshBankItem, bank_item_changed)


## Returns the player's guild, or null.
func get_current() -> WorldmeshGuild:
	return _read_current(WorldmeshGuild)


func get_members() -> Array[WorldmeshGuildMember]:
	return rows_of(_record(), MEMBERS, WorldmeshGuildMember)


## Those of the players who want to join the player's guild.
func get_applications() -> Array[WorldmeshApplication]:
	return rows_of(_record(), APPLICATIONS, WorldmeshApplication)


func get_bank_items() -> Array[WorldmeshBankItem]:
	return rows_of(_record(), BANK_ITEMS, WorldmeshBankItem)


## Returns the player's place in their guild's ranks, which is 0 for the leader, or -1 without a guild.
func get_own_rank() -> int:
	for member in get_members():
		if member.player == _client.player.id:
			return member.rank
	return -1


## See [member WorldmeshRank.rights].
func has_right(right: String) -> bool:
	var place := get_own_rank()
	if place <= 0:
		return place == 0
	var ranks := get_current().ranks
	return place < ranks.size() and right in ranks[place].rights


func found(name: String) -> WorldmeshAnswer:
	return await _ask({Found = name})


## The reply is a page of [WorldmeshGuildSummary]: the guilds whose names start so, in order of name.
func search(name := "", after: Variant = null) -> WorldmeshAnswer:
	return WmModel.read_list(await _ask({Search = {name = name, after = after}}), WorldmeshGuildSummary, "guilds")


func apply(guild: int, text := "") -> WorldmeshAnswer:
	return await _ask({Apply = {guild = WorldmeshUnsigned.of(guild), text = text}})


## The reply is an array with the ids of the guilds that the player has applied to.
func applied_to() -> WorldmeshAnswer:
	return await _ask("Applications")


## Accepts or rejects an application, with the right "Invite".
func review(player: int, accepts: bool) -> WorldmeshAnswer:
	return await _ask({Review = {player = player, accept = accepts}})


## With the right "Promote": gives a member of a lower rank another lower rank, by its place in the guild's ranks.
func set_rank(member: int, place: int) -> WorldmeshAnswer:
	return await _ask({SetRank = {player = member, rank = place}})


## For the leader: changes the rank in that place, or adds one below the lowest.
func edit_rank(place: int, rank: WorldmeshRank) -> WorldmeshAnswer:
	return await _ask({EditRank = {place = place, rank = rank}})


## For the leader: removes the lowest rank, which no member may have.
func remove_rank() -> WorldmeshAnswer:
	return await _ask("RemoveRank")


## With the right "EditNotice".
func set_notice(notice: String) -> WorldmeshAnswer:
	return await _ask({SetNotice = notice})


## Makes the player the leader, if the leader's character has been deleted and so has any of a higher rank.
func take_over() -> WorldmeshAnswer:
	return await _ask("TakeOver")


## For the leader, once the bank is empty.
func disband() -> WorldmeshAnswer:
	return await _ask("Disband")


## The reply is a page of [WorldmeshPresence]: those who are playing, among up to 200 members.
func roster(after: Variant = null) -> WorldmeshAnswer:
	return WmModel.read_list(await _ask({Roster = {after = after}}), WorldmeshPresence, "playing")


## With the right "Deposit". Each of the [param items] points at one of the player's, in the game's own way.
func deposit(money: int, items := []) -> WorldmeshAnswer:
	return await _ask({Deposit = {money = money, items = items}})


## Takes money, and the bank's items with those ids, within the rank's daily limits.
func withdraw(money: int, item_ids: Array[int] = []) -> WorldmeshAnswer:
	return await _ask({Withdraw = {money = money, items = item_ids.map(WorldmeshUnsigned.of)}})


## With the right "ReadLog". The reply is a page of [WorldmeshBankEntry], the newest first.
func bank_log(after: Variant = null) -> WorldmeshAnswer:
	return WmModel.read_list(await _ask({Log = {after = after}}), WorldmeshBankEntry, "entries")
