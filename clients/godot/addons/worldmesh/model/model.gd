class_name WmModel
extends RefCounted
## A typed copy of one of the services' values. A subclass only declares its properties, under the server's names.
##
## What the server leaves out, or sends as another type, keeps its default. An enum becomes its variant's name.

## The names of each subclass's properties, by its script's path.
static var _properties: Dictionary[String, PackedStringArray] = {}


## Returns a new [param model], or null unless the value is a map.
static func read(value: Variant, model: GDScript) -> WmModel:
	if value is not Dictionary:
		return null
	var copy: WmModel = model.new()
	copy.fill(value)
	return copy


## Returns an array that is typed by [param model].
static func read_all(values: Variant, model: GDScript) -> Array:
	var copies := Array([], TYPE_OBJECT, &"RefCounted", model)
	for value: Variant in WorldmeshValues.to_array(values):
		if value is Dictionary:
			copies.append(read(value, model))
	return copies


## Makes the reply of an answer that is ok a [param model].
static func read_one(answer: WorldmeshAnswer, model: GDScript) -> WorldmeshAnswer:
	if answer.ok:
		answer.reply = read(WorldmeshValues.to_dictionary(answer.reply), model)
	return answer


## Makes it an array of them. With a [param key], the reply is a page that has its rows there.
static func read_list(answer: WorldmeshAnswer, model: GDScript, key := "") -> WorldmeshAnswer:
	if answer.ok and key:
		var page := WorldmeshValues.to_dictionary(answer.reply)
		answer.reply = page.get(key)
		answer.next = page.get("next")
	if answer.ok:
		answer.reply = read_all(answer.reply, model)
	return answer


func fill(values: Dictionary) -> void:
	for name in _property_names():
		if values.get(name) != null:
			set(name, _convert(values[name], get(name)))


func _property_names() -> PackedStringArray:
	var path: String = get_script().resource_path
	if not _properties.has(path):
		var names := PackedStringArray()
		for property in get_property_list():
			if property.usage & PROPERTY_USAGE_SCRIPT_VARIABLE:
				names.append(property.name)
		_properties[path] = names
	return _properties[path]


## Converts a value to the type of [param like], which is a property's default.
func _convert(value: Variant, like: Variant) -> Variant:
	var converted: Variant = like
	match typeof(like):
		TYPE_NIL:
			converted = value
		TYPE_BOOL:
			converted = WorldmeshValues.to_bool(value)
		TYPE_INT:
			converted = WorldmeshValues.to_int(value)
		TYPE_FLOAT:
			converted = WorldmeshValues.to_float(value)
		TYPE_STRING:
			converted = WorldmeshValues.variant_of(value)
		TYPE_DICTIONARY:
			converted = WorldmeshValues.to_dictionary(value)
		TYPE_OBJECT:
			like.fill(WorldmeshValues.to_dictionary(value))
		TYPE_ARRAY when like.get_typed_script() != null:
			converted = read_all(value, like.get_typed_script())
		TYPE_ARRAY:
			for item: Variant in WorldmeshValues.to_array(value):
				like.append(_convert(item, type_convert(null, like.get_typed_builtin())))
	return converted
