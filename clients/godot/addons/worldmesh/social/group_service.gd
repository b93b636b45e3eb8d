class_name WmGroupService
extends WmService
## What parties and guilds have alike: invitations, a leader, and chat with a history.
##
## Wherever a call takes [code]player: Variant[/code], that is a name in any letter case, or an id.

## The player's party or guild has begun, changed or ended. A resume ends it, and then brings it again. One that begins
## brings its rows without signals of their own.
signal changed
## A new line. It may be the player's own, or that of a player whom they have blocked.
signal line_received(line: WorldmeshLine)

## "Party" or "Guild".
var _group: String


func _init(kind: String, group: String) -> void:
	super(kind)
	_group = group


func attach(client: WorldmeshClient) -> void:
	super(client)
	client.watch_ready.connect(_note_record)
	client.watch_ended.connect(_note_record)
	client.watched_field_changed.connect(_note_record.unbind(1))
	client.watched_row_changed.connect(_note_row)


## What the group has said lately, the oldest first.
func get_lines() -> Array[WorldmeshLine]:
	return rows_of(_record(), "social_line", WorldmeshLine)


## Those that wait for the player.
func get_invitations() -> Array[WorldmeshInvitation]:
	var all: Array[WorldmeshInvitation] = own_rows(_client, "social_invitation", WorldmeshInvitation)
	return all.filter(func(invitation: WorldmeshInvitation) -> bool: return invitation.to == _group)


## A refusal comes as [signal WorldmeshClient.refused].
func say(text: String) -> bool:
	return _client.say(text, WorldmeshChannel.named(_group.to_lower()))


## A player without a party who invites to one then leads it.
func invite(player: Variant) -> WorldmeshAnswer:
	return await _ask({Invite = who(player)})


func accept(group: int) -> WorldmeshAnswer:
	return await _ask({Accept = WorldmeshUnsigned.of(group)})


## For a guild, it also withdraws any application there.
func decline(group: int) -> WorldmeshAnswer:
	return await _ask({Decline = WorldmeshUnsigned.of(group)})


func leave() -> WorldmeshAnswer:
	return await _ask("Leave")


func kick(member: int) -> WorldmeshAnswer:
	return await _ask({Kick = member})


## For the leader: makes that member the leader.
func hand_over(member: int) -> WorldmeshAnswer:
	return await _ask({HandOver = member})


func _is_own(record: WorldmeshRecord) -> bool:
	return record.kind == "social_" + _group.to_lower()


## The watch of a new group may begin before that of the last has ended.
func _record() -> WorldmeshRecord:
	var latest: WorldmeshRecord = null
	for record: WorldmeshRecord in _client.watched.values():
		if record.is_ready and _is_own(record):
			latest = record
	return latest


func _read_current(model: GDScript) -> WmModel:
	var record := _record()
	return WmModel.read(record.fields.merged({id = record.id}, true), model) if record else null


func _note_record(record: WorldmeshRecord) -> void:
	if _is_own(record):
		changed.emit()


func _note_row(record: WorldmeshRecord, table: String, _before: Variant, after: Variant) -> void:
	if table == "social_line" and after != null and _is_own(record):
		line_received.emit(WmModel.read(after, WorldmeshLine))
