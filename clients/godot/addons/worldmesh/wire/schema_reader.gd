class_name WmSchemaReader
extends RefCounted
## Reads the game's schema, and checks it.

enum Part { TYPE = 1, KIND, RECORD, SPACE, MESSAGES, RECORD_KIND, TABLE }

const MAX_BYTES := 256 << 10
const MAX_TYPES := 16384
const MAX_ITEMS := 4096
const MAX_KIND := 4095
const MAX_FIELDS := 256
const MAX_PUBLIC_RECORDS := 256
const MIN_TILE_GRAINS := 16
const MAX_TILE_GRAINS := 1 << 18
## By their numbers.
const FORMS: PackedStringArray = [
	"opaque",
	"nil",
	"bool",
	"unsigned",
	"signed",
	"float",
	"text",
	"bytes",
	"option",
	"list",
	"map",
	"tuple",
	"struct",
	"enum"
]

var _schema := WorldmeshSchema.new()
## The highest place of a type that any part has named.
var _highest_type := 0


static func read(from: WmReader) -> WorldmeshSchema:
	var reader := WmSchemaReader.new()
	if from.end - from.at > MAX_BYTES:
		from.fail("the schema has more than %d bytes" % MAX_BYTES)
	while from.has_more():
		reader._read_part(from.u8(), from.sized())
	if not reader._schema.spaces.has(0):
		from.fail("the schema lacks the open world")
	if reader._highest_type >= reader._schema.types.size():
		from.fail("the schema names a type that it lacks")
	return reader._schema


func _read_part(tag: int, from: WmReader) -> void:
	match tag:
		Part.TYPE:
			if _schema.types.size() == MAX_TYPES:
				from.fail("the schema has more than %d types" % MAX_TYPES)
			_schema.types.append(_read_type(from))
		Part.KIND:
			var number := from.uint(MAX_KIND)
			var name := from.text()
			var radius := from.i32()
			var seen_within := INF if radius < 0 else radius / WorldmeshAxes.GRAINS
			_schema.kinds[number] = {name = name, seen_within = seen_within, fields = _read_numbered_fields(from)}
		Part.RECORD:
			_schema.record = _read_numbered_fields(from)
		Part.SPACE:
			var template := from.u8()
			_schema.spaces[template] = _read_space(from)
		Part.MESSAGES:
			for message: String in ["command", "request", "reply", "event"]:
				_schema.messages[message] = _name_type(from.uint())
			_schema.has_scripts = from.u8() & 1 != 0
		Part.RECORD_KIND:
			var name := from.text()
			_schema.record_kinds[name] = _read_record_kind(from)
		Part.TABLE:
			var name := from.text()
			_schema.tables[name] = _read_fields(from)


func _name_type(place: int) -> int:
	_highest_type = maxi(_highest_type, place)
	return place


func _read_type(from: WmReader) -> Dictionary:
	var name := from.text()
	var number := from.u8()
	var form := FORMS[number if number < FORMS.size() else 0]
	var type := {name = name, form = form}
	match form:
		"unsigned", "signed", "float":
			type.bits = from.u8()
		"option", "list":
			type.item = _name_type(from.uint())
		"map":
			type.key = _name_type(from.uint())
			type.value = _name_type(from.uint())
		"tuple":
			type.items = []
			for item in from.list(MAX_ITEMS):
				type.items.append(_name_type(item.uint()))
		"struct":
			type.members = _read_members(from, 0)
		"enum":
			type.variants = _read_members(from, -1)
	return type


func _read_members(from: WmReader, offset: int) -> Dictionary[String, int]:
	var members: Dictionary[String, int] = {}
	for item in from.list(MAX_ITEMS):
		var name := item.text()
		members[name] = _name_type(item.uint() + offset)
	return members


func _read_fields(from: WmReader) -> Array[Dictionary]:
	var fields: Array[Dictionary] = []
	for item in from.list(MAX_FIELDS):
		var field := {number = item.u8(), is_private = item.u8() & 1 != 0, name = item.text()}
		field.type = _name_type(item.uint())
		field.rust_type = item.text()
		fields.append(field)
	return fields


func _read_numbered_fields(from: WmReader) -> Dictionary[int, Dictionary]:
	var by_number: Dictionary[int, Dictionary] = {}
	for field in _read_fields(from):
		by_number[field.number] = field
	return by_number


func _read_record_kind(from: WmReader) -> Dictionary:
	var kind := {fields = _read_fields(from), request = _name_type(from.uint()), reply = _name_type(from.uint())}
	kind.public = {}
	for item in from.list(MAX_PUBLIC_RECORDS):
		var name := item.text()
		kind.public[name] = item.u64()
	return kind


func _read_space(from: WmReader) -> WorldmeshSpace:
	var space := WorldmeshSpace.new()
	space.name = from.text()
	space.min_grains = from.point()
	space.max_grains = from.point()
	if space.min_grains.x >= space.max_grains.x or space.min_grains.y >= space.max_grains.y:
		from.fail("a space has empty bounds")
	space.ground = mini(from.u8(), WorldmeshSpace.Ground.UNKNOWN) as WorldmeshSpace.Ground
	var content := from.sized()
	if space.ground == WorldmeshSpace.Ground.TILES:
		space.tile_grains = content.i32()
		if space.tile_grains < MIN_TILE_GRAINS or space.tile_grains > MAX_TILE_GRAINS:
			from.fail("a space has tiles with a side of %d grains" % space.tile_grains)
	return space
