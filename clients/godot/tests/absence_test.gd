extends "cluster_suite.gd"
## A game that stops running for a while. The waits are what is tested: a gateway drops a client after 10 s of silence,
## and .ci/godot has the body wait 8 s more.


func test_a_frame_of_five_seconds_loses_nothing() -> void:
	var client := await enter()
	await walk(client)
	var tick := client.tick
	OS.delay_msec(5000)
	await until(func() -> bool: return client.tick > tick + 100 and client.drawn_tick > tick + 95, "it has caught up")
	await walk(client)
	reply_of(await client.request(GameTypes.PurseCommand.count()))


func test_a_game_in_the_background_resumes_or_else_enters_again() -> void:
	var clients := [await enter(), await enter(), await enter()]
	var resumes := []
	var steps := []
	clients[2].enters_again = false
	var closes := record(clients[2].closed)
	for client: WorldmeshClient in clients:
		await walk(client)
	for client: WorldmeshClient in clients:
		resumes.append(record(client.resumed))
		steps.append(client.player.last_input)
		client.process_mode = Node.PROCESS_MODE_DISABLED
	for place in clients.size():
		await get_tree().create_timer([13.0, 9.0, 0.0][place]).timeout
		var client: WorldmeshClient = clients[place]
		client.process_mode = Node.PROCESS_MODE_ALWAYS
		await until(func() -> bool: return resumes[place] or client.is_closed, "the client has noticed")
	check(clients[0].player.last_input >= steps[0], "the first is in the same login")
	equal(clients[1].player.last_input, 0, "the second is in a new one")
	equal(closes, [["lapsed", "the login has ended, and cannot be resumed"]])
	for client: WorldmeshClient in clients.slice(0, 2):
		await walk(client)
		await until(func() -> bool: return not client.bodies.is_empty(), "others are in view")
