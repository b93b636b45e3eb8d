extends "cluster_suite.gd"
## Rooms, queues and each kind of match, against the example game.

var _ann: WorldmeshLobby
var _bob: WorldmeshLobby


func test_a_room_plays_a_relayed_match_which_can_be_replayed() -> void:
	await _enter_both(true)
	var modes: WorldmeshModes = reply_of(await _ann.list_modes())
	check(modes.modes.any(func(mode: WorldmeshMode) -> bool: return mode.name == "tug" and mode.kind == "Relayed"))
	var room_name := new_name("Den")
	var room: int = reply_of(await _ann.make_room("tug", room_name, false, "secret", "", ["fun"]))
	var listing: WorldmeshRoomListing = reply_of(await _bob.list_rooms({name = room_name, tags = ["fun"]}))[0]
	equal([listing.room, listing.has_password, listing.players], [room, true, 1])
	equal((await _bob.join(room)).code, "wrong_password")
	await until(func() -> bool: return _ann.room != null, "Ann sees her room")
	equal(reply_of(await _bob.join(_ann.room.code, "secret")), room)
	var removals := record(_bob.removed)
	reply_of(await _ann.kick(_bob.client.player.id))
	await until(func() -> bool: return removals == [["kicked"]] and not _bob.room, "Bob is out")
	reply_of(await _ann.invite(_bob.client.player.id))
	reply_of(await _bob.decline(room))
	reply_of(await _ann.invite(_bob.client.player.id))
	await until(func() -> bool: return _bob.get_invitations().size() == 1, "Bob is invited")
	reply_of(await _bob.join(_bob.get_invitations()[0].room))
	var lines := record(_bob.line_received)
	_ann.say("ready?")
	await until(func() -> bool: return lines and lines[0][1] == "ready?", "the line has come")
	reply_of(await _bob.set_team(1))
	await _start()

	var played := _ann.playing.id
	var inputs := _follow(_bob, played)
	_ann.client.follow(played)
	await until(func() -> bool: return _ann.client.next_frame(played) > 0, "frames come")
	check(_ann.client.send_input(played, [1, 2]) and _ann.client.send_checksum(played, 0, 7))
	await until(func() -> bool: return inputs == [PackedByteArray([1, 2])], "Bob has the input")
	var ends := record(_bob.client.relay_ended)
	reply_of(await _ann.report([1, 0]))
	reply_of(await _bob.report([1, 0]))
	await until(func() -> bool: return ends and _bob.get_results() and not _bob.playing, "the match has ended")
	equal([_bob.get_results()[0].has_won, _bob.matches[played].ranks], [true, [1, 0]])
	reply_of(await _ann.hand_over(_bob.client.player.id))
	reply_of(await _bob.leave())
	reply_of(await _bob.watch(played))
	var replayed := _follow(_bob, played)
	await until(func() -> bool: return ends.size() == 2, "the replay has ended")
	equal(replayed, [PackedByteArray([1, 2])])
	reply_of(await _bob.stop_watching())
	reply_of(await _ann.leave())


func test_a_queue_makes_an_authoritative_match() -> void:
	await _enter_both(false)
	reply_of(await _ann.enqueue("duel"))
	await until(func() -> bool: return _ann.queue != null, "Ann sees the queue")
	var ticket: WorldmeshTicket = reply_of(await _ann.ticket())
	equal([_ann.queue.mode, ticket.players, ticket.skill_range > 0.0], ["duel", [_ann.client.player.id], true])
	for lobby: WorldmeshLobby in [_ann, _bob]:
		lobby.ready_check_started.connect(func(_room: WorldmeshRoom) -> void: reply_of(await lobby.set_ready(true)))
	reply_of(await _bob.enqueue("duel"))
	await until(func() -> bool: return _ann.playing and _ann.client.space.name == "arena", "Ann is in the arena")
	reply_of(await _bob.leave())
	await until(func() -> bool: return _ann.get_ratings().size() == 1, "Ann is rated")
	check(_ann.get_ratings()[0].rating > 1500.0)
	reply_of(await _bob.enqueue("brawl", [], {_bob.client.player.id: ["guard"]}))
	reply_of(await _bob.leave())


func test_a_hosted_match_carries_messages_and_changes_its_host() -> void:
	await _enter_both(true)
	var ann: WorldmeshHostedMatch = add(WorldmeshHostedMatch.new(), {lobby = _ann})
	var bob: WorldmeshHostedMatch = add(WorldmeshHostedMatch.new(), {lobby = _bob})
	var hosts := record(bob.host_changed)
	reply_of(await _bob.join(reply_of(await _ann.make_room("hosted tug", "Den", true))))
	await _start()
	for host: WorldmeshHostedMatch in [ann, bob]:
		var guest := bob if host == ann else ann
		await until(func() -> bool: return host.is_host and not guest.is_host, "both know the host")
		await until(func() -> bool: return host.get_peers() and guest.get_peers(), "they are connected")
		var heard := [record(host.message_received), record(guest.message_received)]
		check(guest.send([1]) and host.send([2], guest.lobby.client.player.id))
		await until(func() -> bool: return heard[0] and heard[1], "both messages have come")
		equal([heard[0][0][1][0], heard[1][0]], [1, [host.host, PackedByteArray([2])]])
		if host == ann:
			reply_of(await _ann.pass_host(_bob.client.player.id))
	equal(reply_of(await _ann.ice_servers()), [])
	reply_of(await _ann.leave())
	await until(func() -> bool: return bob.host == 0, "the match is over")
	equal(hosts, [[_ann.client.player.id], [_bob.client.player.id], [0]])


func _enter_both(without_body: bool) -> void:
	_ann = add(WorldmeshLobby.new(), {client = await enter(new_name("Ann"), without_body)})
	_bob = add(WorldmeshLobby.new(), {client = await enter(new_name("Bob"), without_body)})


func _start() -> void:
	reply_of(await _bob.set_ready(true))
	reply_of(await _ann.start())
	await until(func() -> bool: return _ann.playing and _bob.playing, "both play")


## Returns a list that gets each input.
func _follow(lobby: WorldmeshLobby, relay: int) -> Array:
	var inputs := []
	lobby.client.frame_received.connect(
		func(_relay: int, frame: WorldmeshFrame) -> void: inputs.append_array(frame.inputs)
	)
	lobby.client.follow(relay)
	return inputs
