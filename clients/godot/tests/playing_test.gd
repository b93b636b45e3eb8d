extends "cluster_suite.gd"
## Signing in and playing, in a cluster with room for only a few players.


func test_an_account_keeps_its_characters_until_it_signs_out() -> void:
	var login: WorldmeshLogin = add(
		WorldmeshLogin.new(), {url = cluster.login + "/api/v1/options", client_version = "1.0.0"}
	)
	var account := new_name()
	equal(reply_of(await login.get_options()).guests, true)
	equal(reply_of(await login.register(account, "first password")), [])
	equal((await login.sign_in(account, "wrong password")).code, "wrong_credentials")
	check(not (await login.sign_in_with_jwt("a.b.c")).ok)
	var character: WorldmeshPerson = reply_of(await login.create_character(new_name("Zoë")))
	equal((await login.create_character(character.name)).code, "name_taken")
	reply_of(await login.change_password("first password", "second password"))
	var realm: WorldmeshRealm = reply_of(await login.list_realms())[0]
	equal([realm.is_up, realm.characters[0].name], [true, character.name])
	login.realm = "no such realm"
	equal((await login.list_characters()).code, "not_found")
	login.realm = realm.name
	reply_of(await login.delete_character(character.id))
	equal(reply_of(await login.list_characters()), [])
	var token := login.token
	reply_of(await login.sign_out())
	login.token = token
	equal((await login.list_characters()).code, "signed_out")


func test_a_player_waits_in_the_queue_until_there_is_room() -> void:
	var places := []
	var clients: Array[WorldmeshClient] = []
	var login: WorldmeshLogin = null
	var entered := []
	while places.is_empty() and clients.size() < 20:
		login = add(WorldmeshLogin.new(), {url = cluster.login})
		login.queued.connect(func(position: int, _wait_seconds: float) -> void: places.append(position))
		clients.append(add(WorldmeshClient.new()))
		entered = record(clients[-1].entered)
		clients[-1].enter(login, reply_of(await login.sign_in_as_guest(new_name()))[0].id, true)
		await until(func() -> bool: return places or entered, "the player is in the world or in the queue")
	equal(places.slice(0, 1), [1])
	for client: WorldmeshClient in clients.slice(0, -1):
		client.close()
	await until(func() -> bool: return not entered.is_empty(), "the last player is in")


func test_commands_requests_events_and_chat() -> void:
	var ann := await enter("[b]Ann %d" % randi())
	var bob := await enter()
	await until(func() -> bool: return bob.bodies.has(ann.player.id), "Bob sees Ann")
	equal(bob.bodies[ann.player.id].fields.name, ann.player.fields.name)
	var events := record(bob.happened)
	var refusals := record(ann.refused)
	ann.command(GameTypes.Command.nova())
	var is_nova := func(event: Array) -> bool: return GameTypes.read_event(event[1]).variant == GameTypes.Event.NOVA
	await until(func() -> bool: return events.any(is_nova), "Bob has seen the nova")
	var number := ann.command("No such command")
	await until(func() -> bool: return refusals.size() == 1, "it is refused")
	equal(refusals[0].slice(0, 3), ["command", number, "unreadable"])

	var bought := await ann.request(GameTypes.PurseCommand.buy_potion())
	equal(GameTypes.read_reply(reply_of(await ann.repeat(bought))).gold, 97, "a repeat buys nothing")
	await until(func() -> bool: return GameTypes.Record.from_value(ann.record).items.size() == 1, "the potion has come")
	var potion := GameTypes.Record.from_value(ann.record).items[0]
	equal((await bob.request(GameTypes.PurseCommand.drink(potion.serial))).outcome, WorldmeshAnswer.Outcome.REFUSED)
	reply_of(await ann.request(GameTypes.PurseCommand.drink(potion.serial)))

	var lines := record(bob.chat_received)
	var memberships := record(bob.membership_changed)
	bob.join_channel("trade")
	ann.join_channel("trade")
	await until(func() -> bool: return ["trade", true] in memberships, "Bob is in the channel")
	for channel: WorldmeshChannel in [null, WorldmeshChannel.whisper(bob.player.id), WorldmeshChannel.named("trade")]:
		lines.clear()
		ann.say("héllo 🐉", channel)
		await until(func() -> bool: return lines.size() == 1, "the line has come")
		equal([lines[0][0], lines[0][1], lines[0][2].kind], [ann.player.id, "héllo 🐉", channel.kind if channel else 0])
	ann.show_borders()
	await until(
		func() -> bool: return ann.borders != null and ann.round_trip >= 0.0, "the borders and a Pong have come"
	)
	check(absf(ann.cluster_tick - ann.tick) < 100.0, "%f at the tick %d" % [ann.cluster_tick, ann.tick])


func test_a_watched_record_is_read_by_generated_types() -> void:
	var client := await enter(new_name(), true)
	var registry := client.public_record(GameTypes.RegistryRecord.KIND, GameTypes.RegistryRecord.PUBLIC_CLUBS)
	var ready_records := record(client.watch_ready)
	reply_of(await client.request_to(registry, GameTypes.RegistryCommand.found(new_name("Club"))))
	await until(func() -> bool: return ready_records.size() == 1, "the club is watched")
	var club: WorldmeshRecord = ready_records[0][0]
	reply_of(await client.request_to(club.id, GameTypes.ClubCommand.give(7)))
	await until(func() -> bool: return GameTypes.ClubRecord.from_value(club.fields).gold == 7, "the club has the gold")
	var given := func() -> int: return GameTypes.MemberRow.from_value(club.rows(GameTypes.MemberRow.TABLE)[0]).given
	await until(func() -> bool: return given.call() == 7, "the member's row says so")


func test_walls_and_slopes_cause_no_correction() -> void:
	var client := await enter()
	for place: String in [GameTypes.Spaces.VAULT, GameTypes.Spaces.TOWER]:
		client.command(
			GameTypes.Command.enter_vault() if place == GameTypes.Spaces.VAULT else GameTypes.Command.enter_tower()
		)
		var is_there := func() -> bool: return client.space.name == place
		var stands := func() -> bool:
			return client.floor_at(client.player.ground_position) == WorldmeshClient.Floor.OPEN
		await until(func() -> bool: return is_there.call() and stands.call(), "the player stands in the " + place)
		var corrections := record(client.corrected)
		var start := client.player.grains
		var last_input := client.player.last_input + 50
		client.direction = Vector2(-1.0, -0.4)
		client.aim = Vector2(1.0, 0.2)
		await until(func() -> bool: return client.player.last_input >= last_input, "the body has taken 50 steps")
		client.direction = Vector2.ZERO
		await until(func() -> bool: return client.pending_inputs == 0, "it has taken all")
		var units := client.player.grains.distance_to(start) / WorldmeshAxes.GRAINS
		check(units > 0.5 and units < 18.0, "a wall has cut 20 units short, to %f" % units)
		equal([corrections, snappedf(client.player.last_aim.x, 0.01)], [[], 1.0])
		client.command(GameTypes.Command.leave())
		await until(func() -> bool: return client.player.space == 0, "the player is back")


func test_a_second_login_and_a_kick_end_the_login_with_their_reasons() -> void:
	var guest := new_name()
	var first := await enter(guest)
	var closes := record(first.closed)
	var second := await enter(guest)
	second.closed.connect(func(reason: String, why: String) -> void: closes.append([reason, why]))
	await until(func() -> bool: return first.is_closed, "the first is out")
	await admin("players/%d/kick" % second.player.id, {reason = "be nice"})
	await until(func() -> bool: return second.is_closed, "the second is out")
	equal([closes[0][0], closes[1]], ["replaced", ["kicked", "an operator has removed the player: be nice"]])


func test_a_draining_gateway_loses_no_request() -> void:
	var client := await enter()
	var first := client.gateway
	var resumes := record(client.resumed)
	var processes: Array = await admin("processes")
	var gateway: Dictionary = processes.filter(func(it: Dictionary) -> bool: return it.get("client_address") == first)[0]
	admin("processes/%d/drain" % gateway.id, {})
	client.direction = Vector2.DOWN
	while resumes.is_empty() and not client.is_closed:
		if client.is_in_world:
			reply_of(await client.request(GameTypes.PurseCommand.count()))
		await get_tree().process_frame
	check(client.gateway != first)
	await walk(client)
