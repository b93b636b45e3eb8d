class_name WmService
extends RefCounted
## What the services have alike: asking their public record, and finding their rows among the watched records.

var _client: WorldmeshClient
## The kind of its public record.
var _kind: String


## Writes a player's name or id as a request has it.
static func who(player: Variant) -> Dictionary:
	return {Id = player} if player is int else {Name = player}


## Writes zero or an empty text as nothing.
static func or_null(value: Variant) -> Variant:
	return value if value else null


## Sends a request to the record "main" of that kind. Of a reply, it keeps the variant's data.
static func ask_main(client: WorldmeshClient, kind: String, request: Variant) -> WorldmeshAnswer:
	var record := client.public_record(kind)
	if record == 0 and client.is_in_world:
		return WorldmeshAnswer.failure("not_found", 'the game has the service "%s" off' % kind)
	var answer := await client.request_to(record, request)
	answer.reply = WorldmeshValues.data_of(answer.reply)
	return answer


## The client watches the player's own record only once that has had a row.
static func own_rows(client: WorldmeshClient, table: String, model: GDScript) -> Array:
	return rows_of(client.watched.get(client.player.id), table, model)


static func rows_of(record: WorldmeshRecord, table: String, model: GDScript) -> Array:
	return WmModel.read_all(record.rows(table) if record and record.is_ready else [], model)


## Has [param changed] emitted for each change of a row in that table, with the row before and after.
static func forward_rows(client: WorldmeshClient, table: String, model: GDScript, changed: Signal) -> void:
	client.watched_row_changed.connect(
		func(_record: WorldmeshRecord, its_table: String, before: Variant, after: Variant) -> void:
			if its_table == table and is_instance_valid(changed.get_object()):
				changed.emit(WmModel.read(before, model), WmModel.read(after, model))
	)


func _init(kind: String) -> void:
	_kind = kind


## [WorldmeshSocial] calls this once.
func attach(client: WorldmeshClient) -> void:
	_client = client


## Whether the game has this service.
func is_on() -> bool:
	return _client.public_record(_kind) != 0


func _ask(request: Variant) -> WorldmeshAnswer:
	return await ask_main(_client, _kind, request)
