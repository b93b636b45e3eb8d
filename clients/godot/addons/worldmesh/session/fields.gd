class_name WmFields
## Reads the fields of a body or a record.


## Returns the names of those that it has set. A field that [param known] lacks is skipped.
static func read(from: WmReader, known: Dictionary, into: Dictionary) -> PackedStringArray:
	var packed := from.sized()
	var names := PackedStringArray()
	while packed.has_more():
		var number := packed.u8()
		var content := packed.sized()
		if not known.has(number):
			continue
		var value: Variant = WmUnpacker.read(content)
		if content.is_ok():
			into[known[number].name] = value
			names.append(known[number].name)
	return names


## Removes the fields that a new schema no longer has.
static func prune(fields: Dictionary, known: Dictionary) -> void:
	var names := {}
	for field: Dictionary in known.values():
		names[field.name] = true
	for name: String in fields.keys():
		if not names.has(name):
			fields.erase(name)
