class_name WmLobbyState
extends RefCounted
## The player's queue, room and matches, as they last made sense.
##
## A watched record's fields come one at a time, and a resume ends every watch for a moment. So a game is not shown the
## records themselves. It is shown copies, which are replaced only by others whose fields agree with each other.

const QUEUE := "lobby_queue"
const ROOM := "lobby_room"
const MATCH := "lobby_match"

var matches: Dictionary[int, WorldmeshMatch] = {}

## In each, the one whose watch has begun last comes last.
var _queues: Dictionary[int, WorldmeshQueue] = {}
var _rooms: Dictionary[int, WorldmeshRoom] = {}
## The fields that each copy was made from.
var _sources: Dictionary[int, Dictionary] = {}
## Those whose watches a resume has ended, and that the next gateway has not sent yet.
var _awaited: Dictionary[int, bool] = {}


## The watch of a room may begin before that of the queue has ended.
func get_queue() -> WorldmeshQueue:
	return null if _queues.is_empty() or not _rooms.is_empty() else _queues.values()[-1]


func get_room() -> WorldmeshRoom:
	return null if _rooms.is_empty() else _rooms.values()[-1]


## Each copy stays until its record is ready again, or until [method stop_awaiting].
func await_all() -> void:
	for id in _sources:
		_awaited[id] = true


func stop_awaiting() -> void:
	_awaited.clear()


func update(watched: Dictionary[int, WorldmeshRecord], player: int) -> void:
	for id: int in _sources.keys():
		if not watched.has(id) and not _awaited.has(id):
			_forget(id)
	# Whether a room makes sense depends on its match.
	for kind: String in [QUEUE, MATCH, ROOM]:
		for record: WorldmeshRecord in watched.values():
			if record.kind == kind and record.is_ready:
				_awaited.erase(record.id)
				if _sources.get(record.id) != record.fields:
					_copy(record, player)


func _forget(id: int) -> void:
	for copies: Dictionary in [_sources, _queues, _rooms, matches]:
		copies.erase(id)


func _copy(record: WorldmeshRecord, player: int) -> void:
	var fields := record.fields.merged({id = record.id}, true)
	if record.kind == QUEUE:
		_keep(record, _queues, WmModel.read(fields, WorldmeshQueue))
	elif record.kind == MATCH:
		var played: WorldmeshMatch = WmModel.read(fields, WorldmeshMatch)
		if played.verdict or played.host == 0 or (played.has_player(played.host) and played.host != played.successor):
			_keep(record, matches, played)
	else:
		var room: WorldmeshRoom = WmModel.read(fields, WorldmeshRoom)
		if room.phase == "Closed" or not room.has_member(player):
			_forget(record.id)
		elif _makes_sense(room):
			_keep(record, _rooms, room)


func _keep(record: WorldmeshRecord, copies: Dictionary, copy: WmModel) -> void:
	copies[record.id] = copy
	_sources[record.id] = record.fields.duplicate()


func _makes_sense(room: WorldmeshRoom) -> bool:
	if room.owner != 0 and not room.has_member(room.owner):
		return false
	# A queue's room opens for an instant as its match ends, and then closes.
	if room.owner == 0 and room.phase == "Open":
		return false
	var played: WorldmeshMatch = matches.get(room.last_match)
	var is_running := played != null and played.verdict.is_empty()
	# One that is seen for the first time has come whole, though perhaps before its match.
	return (room.phase == "Playing") == is_running or not _rooms.has(room.id)
