class_name WorldmeshLobby
extends Node
## One player's side of the lobby: rooms, queues and matches.
##
## The [member queue], the [member room] and the [member matches] outlast a resume, and each change makes a new object.
## In each signal with [code]before[/code] and [code]after[/code], one is null for what is new or gone.

## The player's invitations, ratings and results have come. The very first of any of them may come only this way.
signal loaded
signal invitation_changed(before: WorldmeshRoomInvitation, after: WorldmeshRoomInvitation)
signal rating_changed(before: WorldmeshRating, after: WorldmeshRating)
signal result_changed(before: WorldmeshMatchResult, after: WorldmeshMatchResult)
## It is null once the player waits there no longer.
signal queue_changed(queue: WorldmeshQueue)
signal room_changed(room: WorldmeshRoom)
## A queue has found a match. Answer with [method set_ready] before the room's deadline.
signal ready_check_started(room: WorldmeshRoom)
signal match_changed(before: WorldmeshMatch, after: WorldmeshMatch)
## The player is out of their queue or room without having asked: "kicked", "declined", "cancelled", "party_changed",
## "away", "expired", "queue_full" or "closed".
signal removed(reason: String)
## A line of the room's chat.
signal line_received(from: WorldmeshPerson, text: String)
## From another player of a hosted match. [WorldmeshHostedMatch] listens for these.
signal signal_received(from: int, text: String)

const INVITATIONS := "lobby_invitation"
const RATINGS := "lobby_rating"
const RESULTS := "lobby_result"
## How long a queue, a room or a match is kept after a resume, if the new gateway does not send it.
const RESUME_PATIENCE_SECONDS := 5.0

@export var client: WorldmeshClient

## The one in which the player waits, or null.
var queue: WorldmeshQueue
var room: WorldmeshRoom
## Those that the player plays, has played within the last minute, or watches.
var matches: Dictionary[int, WorldmeshMatch] = {}
## The match that the player plays now, or null.
var playing: WorldmeshMatch:
	get:
		var played: WorldmeshMatch = matches.get(room.last_match) if room else null
		return played if played and played.verdict.is_empty() else null

var _state := WmLobbyState.new()
var _patience := Timer.new()


func _init() -> void:
	_patience.one_shot = true
	_patience.process_mode = Node.PROCESS_MODE_ALWAYS
	_patience.timeout.connect(_stop_awaiting)
	add_child(_patience, false, Node.INTERNAL_MODE_FRONT)


func _ready() -> void:
	if not client:
		push_error("%s needs its property client to be set before it is ready" % get_path())
		return
	client.watch_ready.connect(_note_ready)
	client.watch_ended.connect(_note_record)
	client.watched_field_changed.connect(_note_record.unbind(1))
	client.notified.connect(_note_notice)
	client.interrupted.connect(_state.await_all)
	client.interrupted.connect(_patience.stop)
	client.resumed.connect(_patience.start.bind(RESUME_PATIENCE_SECONDS))
	client.closed.connect(_stop_awaiting.unbind(2))
	WmService.forward_rows(client, INVITATIONS, WorldmeshRoomInvitation, invitation_changed)
	WmService.forward_rows(client, RATINGS, WorldmeshRating, rating_changed)
	WmService.forward_rows(client, RESULTS, WorldmeshMatchResult, result_changed)
	_update()


## Whether the game has the lobby.
func is_on() -> bool:
	return client.public_record("lobby") != 0


## Those that wait for the player.
func get_invitations() -> Array[WorldmeshRoomInvitation]:
	return WmService.own_rows(client, INVITATIONS, WorldmeshRoomInvitation)


## One for each mode in which the player has played a rated match.
func get_ratings() -> Array[WorldmeshRating]:
	return WmService.own_rows(client, RATINGS, WorldmeshRating)


## The player's last 20, the newest first.
func get_results() -> Array[WorldmeshMatchResult]:
	var results: Array[WorldmeshMatchResult] = WmService.own_rows(client, RESULTS, WorldmeshMatchResult)
	results.reverse()
	return results


## The reply is a [WorldmeshModes].
func list_modes() -> WorldmeshAnswer:
	return WmModel.read_one(await _ask("Modes"), WorldmeshModes)


## Makes a room, which the player then owns. The reply is its id. One that is unlisted is joined by its code, or by an
## invitation.
func make_room(
	mode: String, room_name: String, is_unlisted := false, password := "", region := "", tags := PackedStringArray()
) -> WorldmeshAnswer:
	var wish := {mode = mode, name = room_name, is_unlisted = is_unlisted, tags = tags}
	wish.merge({password = WmService.or_null(password), region = WmService.or_null(region)})
	return await _ask({Make = wish})


## The reply is a page of [WorldmeshRoomListing], the newest first. [param filter] may have a "mode", a "region", a part
## of the "name", "tags", the least number of "free_places", "is_public" for those without a password, and "is_playing"
## for those that play a match.
func list_rooms(filter := {}, after: Variant = null) -> WorldmeshAnswer:
	var whole := {mode = null, region = null, name = null, tags = [], free_places = 0, is_public = false}
	whole.is_playing = false
	for key: Variant in filter:
		if not whole.has(key):
			return WorldmeshAnswer.failure("invalid", 'a filter has no "%s", but %s' % [key, ", ".join(whole.keys())])
	whole.merge(filter, true)
	whole.after = WorldmeshUnsigned.of(after) if after is int else null
	return WmModel.read_list(await _ask({List = whole}), WorldmeshRoomListing, "rooms")


## Joins a room by its id or its code. The reply is its id. One who is invited needs no password.
func join(id_or_code: Variant, password := "") -> WorldmeshAnswer:
	var door := {Id = WorldmeshUnsigned.of(id_or_code)} if id_or_code is int else {Code = id_or_code}
	return await WmService.ask_main(client, "lobby_door", {room = door, password = WmService.or_null(password)})


## By name or id. Only the owner can invite into a room with a password, or invite back one who was kicked.
func invite(player: Variant) -> WorldmeshAnswer:
	return await _ask({Invite = WmService.who(player)})


## Declines the invitation to that room.
func decline(room_id: int) -> WorldmeshAnswer:
	return await _ask({Decline = WorldmeshUnsigned.of(room_id)})


## Leaves the queue, or the room and its match. A party's ticket ends for all of it.
func leave() -> WorldmeshAnswer:
	return await _ask("Leave")


## For the owner.
func kick(member: int) -> WorldmeshAnswer:
	return await _ask({Kick = member})


## For the owner: makes that member the owner.
func hand_over(member: int) -> WorldmeshAnswer:
	return await _ask({HandOver = member})


## The owner can move any member. Without one, it is the player.
func set_team(team: int, member := 0) -> WorldmeshAnswer:
	return await _ask({SetTeam = {player = member if member else client.player.id, team = team}})


## At a ready check, false declines the match.
func set_ready(is_ready: bool) -> WorldmeshAnswer:
	return await _ask({Ready = is_ready})


## For the owner, once all others are ready.
func start() -> WorldmeshAnswer:
	return await _ask("Start")


## Says a line to the room. A refusal comes as [signal WorldmeshClient.refused].
func say(text: String) -> bool:
	return client.say(text, WorldmeshChannel.named("room"))


## Takes a ticket for the player, or for the party that they lead. [param roles] has an array of names for any of their
## ids. Without regions or roles, any will do.
func enqueue(mode: String, regions := PackedStringArray(), roles := {}) -> WorldmeshAnswer:
	var wishes := roles.keys().map(func(player: Variant) -> Array: return [player, roles[player]])
	return await _ask({Queue = {mode = mode, regions = regions, roles = wishes}})


## The reply is a [WorldmeshTicket].
func ticket() -> WorldmeshAnswer:
	return WmModel.read_one(await _ask("Ticket"), WorldmeshTicket)


## Says how a relayed or hosted match has ended: each team's rank, with 0 for the best.
func report(ranks: Array[int]) -> WorldmeshAnswer:
	return await _ask({Report = ranks})


## Watches a relayed match, running or ended, in place of any other. It comes into the [member matches], and
## [method WorldmeshClient.follow] gives its frames.
func watch(match_id: int) -> WorldmeshAnswer:
	return await _ask({Watch = WorldmeshUnsigned.of(match_id)})


func stop_watching() -> WorldmeshAnswer:
	return await _ask("StopWatching")


## For the host of a hosted match: makes that player the host.
func pass_host(player: int) -> WorldmeshAnswer:
	return await _ask({PassHost = player})


## In a hosted match: passes up to 950 bytes to another of its players.
func send_signal(to: int, text: String) -> WorldmeshAnswer:
	return await _ask({Signal = {to = to, text = text}})


## Opens a hosted match's relay.
func fall_back() -> WorldmeshAnswer:
	return await _ask("FallBack")


## The reply is an array of the game's TURN servers, each a dictionary as [method WebRTCPeerConnection.initialize] takes
## them.
func ice_servers() -> WorldmeshAnswer:
	return await _ask("IceServers")


func _ask(request: Variant) -> WorldmeshAnswer:
	return await WmService.ask_main(client, "lobby", request)


func _stop_awaiting() -> void:
	_state.stop_awaiting()
	_update()


func _note_ready(record: WorldmeshRecord) -> void:
	if record.id == client.player.id:
		loaded.emit()
	_note_record(record)


func _note_record(record: WorldmeshRecord) -> void:
	if record.kind in [WmLobbyState.QUEUE, WmLobbyState.ROOM, WmLobbyState.MATCH]:
		_update()


func _update() -> void:
	var last_queue := queue
	var last_room := room
	var last_matches := matches
	_state.update(client.watched, client.player.id)
	queue = _state.get_queue()
	room = _state.get_room()
	matches = _state.matches.duplicate()
	if queue != last_queue:
		queue_changed.emit(queue)
	if room != last_room:
		room_changed.emit(room)
	if room and room.phase == "ReadyCheck" and (not last_room or last_room.id != room.id):
		ready_check_started.emit(room)
	for id: int in last_matches.merged(matches):
		if last_matches.get(id) != matches.get(id):
			match_changed.emit(last_matches.get(id), matches.get(id))


## Any of the lobby's records may be the sender, so its notices are told from the game's own by their form.
func _note_notice(_record: int, notice: Variant) -> void:
	var data: Variant = WorldmeshValues.data_of(notice)
	var parts := WorldmeshValues.to_dictionary(data)
	match WorldmeshValues.variant_of(notice):
		"Removed" when data is String:
			removed.emit(data)
		"Line" when parts.get("from") is Dictionary and parts.get("text") is String:
			line_received.emit(WmModel.read(parts.from, WorldmeshPerson), parts.text)
		"Signal" when parts.get("from") is int and parts.get("text") is String:
			signal_received.emit(parts.from, parts.text)
