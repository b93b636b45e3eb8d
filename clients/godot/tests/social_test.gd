extends "cluster_suite.gd"
## Each call of the social services, against the example game.

var _ann: WorldmeshSocial
var _bob: WorldmeshSocial
var _ann_id := 0
var _bob_id := 0
var _bob_name := new_name("Bob")


func test_friends() -> void:
	await _enter_both()
	reply_of(await _ann.friends.add(_bob_name.to_upper()))
	await until(func() -> bool: return _bob.friends.get_contacts().size() == 1, "Bob has the request")
	var changes := record(_bob.friends.contact_changed)
	reply_of(await _bob.friends.add(_ann_id))
	await until(func() -> bool: return _ann.friends.get_contacts().any(_is_online) and changes, "they are friends")
	equal([changes[0][0].relation, changes[0][1].relation], ["Received", "Friend"])
	equal(reply_of(await _ann.friends.presence())[0].player, _bob_id)
	var lines := record(_bob.client.chat_received)
	equal(reply_of(await _ann.whisper(_bob_name, "psst")).id, _bob_id)
	await until(func() -> bool: return lines and lines[0][1] == "psst", "the whisper has come")
	reply_of(await _ann.friends.remove(_bob_id))
	reply_of(await _ann.friends.block(_bob_id))
	await until(_ann.friends.has_blocked.bind(_bob_id), "Bob is blocked")
	reply_of(await _ann.friends.unblock(_bob_id))
	equal((await _ann.friends.add("No one at all")).code, "unknown_player")


func test_parties() -> void:
	await _enter_both()
	await _join_party()
	var lines := record(_bob.parties.line_received)
	_ann.parties.say("hi")
	await until(func() -> bool: return lines.size() == 1, "the line has come")
	equal([lines[0][0].from.id, _bob.parties.get_lines()[0].text], [_ann_id, "hi"])
	var status: Array[WorldmeshPresence] = reply_of(await _bob.parties.status())
	equal([status.size(), status[0].is_online], [2, true])
	reply_of(await _ann.parties.travel("crypt"))
	await until(func() -> bool: return _bob.client.space.name == "crypt", "Bob has come along")
	reply_of(await _ann.parties.hand_over(_bob_id))
	equal((await _ann.parties.kick(_bob_id)).code, "forbidden")
	reply_of(await _ann.parties.leave())
	await until(func() -> bool: return _ann.parties.get_current() == null, "Ann has no party")


func test_guilds() -> void:
	await _enter_both()
	var guilds := _ann.guilds
	var guild_name := new_name("Owls")
	reply_of(await guilds.found(guild_name))
	var guild: WorldmeshGuildSummary = reply_of(await _bob.guilds.search(guild_name))[0]
	reply_of(await guilds.invite(_bob_name))
	await until(func() -> bool: return _bob.guilds.get_invitations().size() == 1, "Bob is invited")
	equal([_bob.guilds.get_invitations()[0].guild_name, _bob.parties.get_invitations()], [guild_name, []])
	reply_of(await _bob.guilds.decline(guild.id))
	reply_of(await _bob.guilds.apply(guild.id, "please"))
	equal(reply_of(await _bob.guilds.applied_to()), [guild.id])
	await until(func() -> bool: return guilds.get_applications().size() == 1, "the application has come")
	var members := record(guilds.member_changed)
	reply_of(await guilds.review(_bob_id, true))
	var rank := WorldmeshRank.new()
	rank.name = "Scout"
	rank.rights = ["ReadLog"]
	var place := guilds.get_current().ranks.size()
	reply_of(await guilds.edit_rank(place, rank))
	reply_of(await guilds.set_rank(_bob_id, place))
	await until(
		func() -> bool: return _bob.guilds.get_own_rank() == place and _bob.guilds.has_right("ReadLog"), "he scouts"
	)
	equal([_bob.guilds.has_right("Kick"), guilds.has_right("Kick"), members[0][1].name], [false, true, _bob_name])
	reply_of(await guilds.set_notice("Hoot"))
	reply_of(await guilds.deposit(5, [await _buy_potion(_ann)]))
	await until(func() -> bool: return guilds.get_bank_items() and guilds.get_current().money == 5, "the bank has both")
	equal(GameTypes.Item.from_value(guilds.get_bank_items()[0].item).ware, GameTypes.Ware.POTION)
	reply_of(await guilds.withdraw(5, [guilds.get_bank_items()[0].id]))
	var entry: WorldmeshBankEntry = reply_of(await _bob.guilds.bank_log())[0]
	equal([entry.is_deposit, entry.goods.money, entry.by.id], [false, 5, _ann_id])
	check(reply_of(await guilds.roster()).size() > 0)
	equal((await _bob.guilds.take_over()).code, "conflict")
	reply_of(await guilds.kick(_bob_id))
	reply_of(await guilds.remove_rank())
	reply_of(await guilds.disband())


func test_mail() -> void:
	await _enter_both()
	reply_of(await _ann.mail.send(_bob_name, "First", "A gift", 4))
	await until(func() -> bool: return _bob.mail.get_letters().size() == 1, "the letter has come")
	var letter := _bob.mail.get_letters()[0]
	equal([letter.origin, letter.other_player.id, letter.text, letter.goods.money], ["Player", _ann_id, "A gift", 4])
	reply_of(await _bob.mail.mark_read(letter.id))
	reply_of(await _bob.mail.collect(letter.id))
	reply_of(await _bob.mail.delete(letter.id))
	var changes := record(_bob.mail.letter_changed)
	reply_of(await _ann.mail.send(_bob_id, "Second", "", 0, [await _buy_potion(_ann)], 9, 3600))
	await until(func() -> bool: return changes and changes[-1][0] == null, "the second has come")
	equal(changes[-1][1].cash_on_delivery, 9)
	reply_of(await _bob.mail.send_back(changes[-1][1].id))
	reply_of(await _ann.mail.check())
	await until(
		func() -> bool: return _ann.mail.get_letters() and _ann.mail.get_letters()[0].origin == "Returned", "it is back"
	)


func test_market_and_leaderboards() -> void:
	await _enter_both()
	for sale in 3:
		reply_of(await _ann.market.sell(await _buy_potion(_ann), 20, 4, 3600))
	await until(func() -> bool: return _ann.market.get_listings().size() == 3, "all are listed")
	var lots := _ann.market.get_listings().map(func(listing: WorldmeshListing) -> int: return listing.lot.id)
	var found: WorldmeshLot = reply_of(await _bob.market.search("potion", "potions", 20, 20))[0]
	equal([found.price, found.next_bid > 0, found.name], [20, true, "Healing Potion"])
	equal((await _bob.market.bid(lots[0], 1)).code, "bid_too_low")
	reply_of(await _bob.market.bid(lots[0], 5))
	equal(reply_of(await _bob.market.bids())[0].bid, 5)
	reply_of(await _bob.market.buy(lots[1]))
	reply_of(await _ann.market.cancel(lots[2]))
	var board: WorldmeshBoard = reply_of(await _ann.leaderboards.boards())[0]
	equal([board.name, board.keep, board.seasons], ["hunters", "Sum", ["0 4 * * MON", "UTC"]])
	# This board's season ends each minute.
	var standings := []
	for last_season: bool in [false, true]:
		standings += reply_of(await _ann.leaderboards.standings("shoppers", "AroundMe", last_season)).standings
	check(standings.any(func(it: WorldmeshStanding) -> bool: return it.entrant.id == _ann_id and it.score > 0))


## Later characters get this letter too, so it comes last.
func test_a_letter_to_all_is_fetched_at_its_announcement() -> void:
	var social: WorldmeshSocial = add(WorldmeshSocial.new(), {client = await enter()})
	var subject := new_name("News")
	await admin("records/mail@main/messages", {key = subject, message = {SendToAll = {subject = subject}}})
	var is_it := func(letter: WorldmeshLetter) -> bool: return letter.subject == subject
	await until(func() -> bool: return social.mail.get_letters().any(is_it), "the letter has come")


func _is_online(contact: WorldmeshContact) -> bool:
	return contact.is_online


func _enter_both() -> void:
	_ann = add(WorldmeshSocial.new(), {client = await enter(new_name("Ann"))})
	_bob = add(WorldmeshSocial.new(), {client = await enter(_bob_name)})
	_ann_id = _ann.client.player.id
	_bob_id = _bob.client.player.id


func _join_party() -> void:
	reply_of(await _ann.parties.invite(_bob_id))
	await until(func() -> bool: return _bob.parties.get_invitations().size() == 1, "Bob is invited")
	reply_of(await _bob.parties.accept(_bob.parties.get_invitations()[0].group))
	await until(func() -> bool: return _bob.parties.get_current() != null, "Bob is in the party")
	equal(_bob.parties.get_current().leader, _ann_id)


## Returns how the example game points at it.
func _buy_potion(social: WorldmeshSocial) -> Variant:
	await until(func() -> bool: return social.client.record.items.is_empty(), "the bag is empty")
	reply_of(await social.client.request(GameTypes.PurseCommand.buy_potion()))
	await until(func() -> bool: return social.client.record.items.size() == 1, "the potion has come")
	return WorldmeshUnsigned.of(GameTypes.Record.from_value(social.client.record).items[0].serial)
