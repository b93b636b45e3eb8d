class_name WmWatches
extends RefCounted
## The records that the game lets the client watch.

enum Note { BEGUN, FIELD, ROW, READY, ENDED }

## Twice what a player may watch, since the end of one watch may come after the beginning of the next.
const MAX_RECORDS := 512
## A record's fields, and its tables.
const MAX_NAMES := 4096
const MAX_ROWS_IN_TABLE := 1 << 18

var records: Dictionary[int, WorldmeshRecord] = {}

var _events: WmEvents


func _init(events: WmEvents) -> void:
	_events = events


## What comes before a record is ready makes no events of its own.
func read_note(from: WmReader) -> void:
	var id := from.u64()
	var tag := from.u8()
	var record: WorldmeshRecord = records.get(id)
	if tag == Note.BEGUN:
		_read_begun(from, id)
	elif record:
		match tag:
			Note.FIELD:
				_read_field(from, record)
			Note.ROW:
				_read_row(from, record)
			Note.READY:
				record.is_ready = true
				_events.add([&"watch_ready", record])
			Note.ENDED:
				_end(record)


func end_all() -> void:
	for record: WorldmeshRecord in records.values():
		_end(record)


func _end(record: WorldmeshRecord) -> void:
	records.erase(record.id)
	_events.add([&"watch_ended", record])


func _read_begun(from: WmReader, id: int) -> void:
	var record := WorldmeshRecord.new()
	record.id = id
	record.kind = from.text()
	if records.size() == MAX_RECORDS and not records.has(id):
		from.fail("more than %d records are watched" % MAX_RECORDS)
	if from.is_ok():
		records[id] = record


func _read_field(from: WmReader, record: WorldmeshRecord) -> void:
	var name := from.text()
	var value: Variant = WmUnpacker.read(from.sized())
	if not from.is_ok():
		return
	record.fields[name] = value
	if record.fields.size() > MAX_NAMES:
		from.fail("a record has more than %d fields" % MAX_NAMES)
	if record.is_ready:
		_events.add([&"watched_field_changed", record, name])


func _read_row(from: WmReader, record: WorldmeshRecord) -> void:
	var table := from.text()
	var key := from.bytes().hex_encode()
	var content := from.sized()
	var is_removal := not content.has_more()
	var after: Variant = null if is_removal else WmUnpacker.read(content)
	if not is_removal and after is not Dictionary:
		from.fail("a row is not a map")
	if not from.is_ok():
		return
	var rows: Dictionary = record.tables.get_or_add(table, {})
	var before: Variant = rows.get(key)
	if is_removal:
		rows.erase(key)
	else:
		rows[key] = after
	if rows.size() > MAX_ROWS_IN_TABLE or record.tables.size() > MAX_NAMES:
		from.fail("a record has more than %d tables, or %d rows in one" % [MAX_NAMES, MAX_ROWS_IN_TABLE])
	if record.is_ready and before != after:
		_events.add([&"watched_row_changed", record, table, before, after])
