extends "client_suite.gd"
## What a game is shown of the lobby's records, and the signals of a hosted match. The rest is tested in a cluster.

const ME := Gateway.PLAYER
const BOB := 8
const ROOM := (1 << 62) + 2
const MATCH := (1 << 62) + 3
const SEATS := [{"player": BOB}, {"player": ME}]
const OPEN_ROOM := {"owner": BOB, "members": SEATS, "phase": "Open", "last_match": null}

var _lobby: WorldmeshLobby = add(WorldmeshLobby.new(), {client = client})


func test_a_room_is_shown_only_while_its_fields_agree() -> void:
	enter()
	gateway.watch(ROOM, "lobby_room", OPEN_ROOM)
	run_frame()
	var rooms := record(_lobby.room_changed)
	_set_field(ROOM, "phase", "Playing")
	_set_field(ROOM, "last_match", MATCH)
	equal([rooms, _lobby.playing], [[], null])
	gateway.watch(MATCH, "lobby_match", {"players": SEATS, "verdict": null})
	run_frame()
	equal(_lobby.playing.id, MATCH)
	_set_field(ROOM, "members", SEATS.slice(1))
	_set_field(ROOM, "owner", ME)
	_set_field(ROOM, "phase", "Open")
	_set_field(MATCH, "verdict", {"Ranks": [1, 0]})
	var shown := rooms.map(func(room: Array) -> Array: return [room[0].phase, room[0].owner, room[0].members.size()])
	equal(shown, [["Playing", BOB, 2], ["Playing", ME, 1], ["Open", ME, 1]])
	equal([_lobby.playing, _lobby.matches[MATCH].ranks], [null, [1, 0]])


func test_a_resume_keeps_the_room_and_then_drops_what_the_new_gateway_does_not_send() -> void:
	enter()
	gateway.watch(ROOM, "lobby_room", OPEN_ROOM)
	gateway.watch(MATCH, "lobby_match", {"verdict": "TimedOut"})
	run_frame()
	var rooms := record(_lobby.room_changed)
	gateway.hang_up(0)
	run_frame()
	run_frame()
	gateway.admit()
	run_frame()
	gateway.watch(ROOM, "lobby_room", OPEN_ROOM)
	run_frame()
	equal([rooms, _lobby.matches.size()], [[], 1])
	(_lobby.get_child(0, true) as Timer).timeout.emit()
	equal([rooms, _lobby.room.id, _lobby.matches.size()], [[], ROOM, 0])


func test_a_game_without_a_service_takes_no_request() -> void:
	enter()
	equal([_lobby.is_on(), (await _lobby.leave()).why], [false, 'the game has the service "lobby" off'])
	check((await _lobby.list_rooms({colour = "red"})).why.begins_with('a filter has no "colour"'))


func test_a_guest_answers_a_browsers_offer_with_the_relay_and_ignores_nonsense() -> void:
	var peer := WmHostedPeer.new(false)
	equal(peer.poll(0.0), '[["hello",%d,""]]' % peer.link)
	for text: String in [
		"", "{", "5", '{"0":1}', "[null,[],[1,2,3]]", "[".repeat(900), '[["offer",-1,""],["hello",1,""]]'
	]:
		peer.handle(text)
	equal([peer.is_agreed, peer.poll(0.5)], [false, ""])
	peer.handle('[["offer",%d,"sdp"],["candidate",%d,"x"]]' % [peer.link, peer.link])
	equal([peer.poll(0.0), peer.poll(60.0)], ['[["relay",%d,""]]' % peer.link, ""])


func _set_field(id: int, field: String, value: Variant) -> void:
	gateway.set_field(id, field, value)
	run_frame()
