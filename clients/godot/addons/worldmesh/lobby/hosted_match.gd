class_name WorldmeshHostedMatch
extends Node
## Carries messages between the host of a hosted match and its other players, who are its guests.
##
## It takes part in each hosted match that the lobby's player plays. A guest's one peer is the host, and the host's
## peers are all the guests. Messages go through the match's relay, so every player's client gets every message.

## Messages that were under way to or from that peer may have been lost, so send it the game's state now.
signal peer_connected(player: int)
signal peer_disconnected(player: int)
## From a peer, whose client may send anything.
signal message_received(from: int, data: PackedByteArray)
## A match has begun, or another player is its host. It is 0 once the match is over for the player.
signal host_changed(host: int)

## In the relay, a message follows its link's number. That says whom it is for, and in which login.
const NUMBER_BYTES := 4
const MAX_MESSAGE_BYTES := WmRelays.MAX_INPUT_BYTES - NUMBER_BYTES
const RETRY_SECONDS := 0.5

@export var lobby: WorldmeshLobby

var host := 0
var is_host: bool:
	get:
		return host != 0 and host == lobby.client.player.id

var _match: WorldmeshMatch
var _peers: Dictionary[int, WmHostedPeer] = {}
var _is_following := false
var _is_asking_for_relay := false


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS


func _ready() -> void:
	if not lobby or not lobby.client:
		push_error("%s needs its property lobby, and that its client, to be set before it is ready" % get_path())
		return
	lobby.match_changed.connect(_update.unbind(2))
	lobby.room_changed.connect(_update.unbind(1))
	lobby.signal_received.connect(_note_signal)
	lobby.client.frame_received.connect(_note_frame)
	_update()


func _process(delta: float) -> void:
	if not _match or not lobby.client.is_in_world:
		return
	if not _match.is_relay_open and not _is_asking_for_relay:
		_ask_for_relay()
	for player: int in _peers.keys():
		if _peers.has(player):
			_send_signal(player, _peers[player], _peers[player].poll(delta))
			_announce(player)


## Returns the peers to which messages can be sent.
func get_peers() -> Array[int]:
	var connected: Array[int] = []
	for player in _peers:
		if _is_connected(_peers[player]):
			connected.append(player)
	return connected


## Sends up to 996 bytes to that peer, or else to every peer. Returns false if it could not be sent to one of them, as
## while that is connecting. A refusal comes as [signal WorldmeshClient.refused].
func send(data: PackedByteArray, to := 0) -> bool:
	var is_sent := _match != null
	for player: int in [to] if to else _peers.keys():
		var peer: WmHostedPeer = _peers.get(player)
		if not peer or not _is_connected(peer):
			is_sent = false
		elif not lobby.client.send_input(_match.id, WmWriter.new().fixed(NUMBER_BYTES, peer.link).raw(data).data):
			is_sent = false
	return is_sent


func _is_connected(peer: WmHostedPeer) -> bool:
	return peer.is_agreed and _is_following


func _update() -> void:
	var me := lobby.client.player.id
	var now := lobby.playing
	if now and (now.kind != "Hosted" or not now.has_player(me)):
		now = null
	var is_other_match := _match != null and (not now or now.id != _match.id)
	if is_other_match and _is_following:
		lobby.client.unfollow(_match.id)
		_is_following = false
	var has_new_host := is_other_match or host != (now.host if now else 0)
	_match = now
	host = now.host if now else 0
	for player: int in _peers.keys():
		if has_new_host or not now.has_player(player):
			_drop(player)
	if now:
		for seat in now.players:
			if not seat.has_left and seat.player != me and (is_host or seat.player == host):
				_peers.get_or_add(seat.player, WmHostedPeer.new(is_host))
		if now.is_relay_open and not _is_following:
			_is_following = lobby.client.follow(now.id)
	if has_new_host:
		host_changed.emit(host)


func _drop(player: int) -> void:
	var peer: WmHostedPeer = _peers.get(player)
	_peers.erase(player)
	if peer and peer.announced >= 0:
		peer_disconnected.emit(player)


func _announce(player: int) -> void:
	var peer: WmHostedPeer = _peers.get(player)
	if peer and _is_connected(peer) and peer.announced != peer.link:
		peer.announced = peer.link
		peer_connected.emit(player)


func _ask_for_relay() -> void:
	_is_asking_for_relay = true
	await lobby.fall_back()
	await _pause()
	_is_asking_for_relay = false


func _send_signal(player: int, peer: WmHostedPeer, text: String) -> void:
	if text.is_empty():
		return
	peer.is_sending = true
	var answer := await lobby.send_signal(player, text)
	if not answer.ok and (answer.outcome != WorldmeshAnswer.Outcome.REFUSED or answer.code == "too_frequent"):
		await _pause()
		peer.owes_relay = peer.is_agreed
	peer.is_sending = false


func _pause() -> void:
	if is_inside_tree():
		await get_tree().create_timer(RETRY_SECONDS).timeout


func _note_signal(from: int, text: String) -> void:
	if _peers.has(from):
		_peers[from].handle(text)


func _note_frame(relay: int, frame: WorldmeshFrame) -> void:
	for place in frame.inputs.size():
		if not _match or relay != _match.id or frame.seats[place] >= _match.players.size():
			continue
		var from := _match.players[frame.seats[place]].player
		var data := frame.inputs[place]
		if _peers.has(from) and data.size() >= NUMBER_BYTES and data.decode_u32(0) == _peers[from].link:
			_peers[from].is_agreed = true
			_announce(from)
			message_received.emit(from, data.slice(NUMBER_BYTES))
