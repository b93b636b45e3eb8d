class_name WorldmeshValues
## Reads the game's values as the types that a script expects. A value of another type gives zero or nothing.
##
## Generated types are built on these, so that nothing which a server sends can cause a script error.


static func to_bool(value: Variant) -> bool:
	return value if value is bool else false


## It also takes a float, which is what JSON and a game's scripts give.
static func to_int(value: Variant) -> int:
	if value is float:
		return int(value) if absf(value) < 9e18 else 0
	if value is WorldmeshUnsigned:
		return value.bits
	return value if value is int else 0


static func to_float(value: Variant) -> float:
	return value if value is float or value is int else 0.0


static func to_text(value: Variant) -> String:
	return value if value is String or value is StringName else ""


static func to_bytes(value: Variant) -> PackedByteArray:
	return value if value is PackedByteArray else PackedByteArray()


static func to_array(value: Variant) -> Array:
	return value if value is Array else []


static func to_dictionary(value: Variant) -> Dictionary:
	return value if value is Dictionary else {}


static func to_vector2(value: Variant) -> Vector2:
	if value is Vector2:
		return value
	return Vector2(to_float(item_of(value, 0)), to_float(item_of(value, 1)))


## The numbers keep their order, whatever the game means by them.
static func to_vector3(value: Variant) -> Vector3:
	if value is Vector3:
		return value
	return Vector3(to_float(item_of(value, 0)), to_float(item_of(value, 1)), to_float(item_of(value, 2)))


## Returns an item of a tuple, or null.
static func item_of(value: Variant, place: int) -> Variant:
	return value[place] if value is Array and place < value.size() else null


## Returns the name of an enum's variant, with or without data.
static func variant_of(value: Variant) -> String:
	if value is Dictionary and value.size() == 1:
		return to_text(value.keys()[0])
	return to_text(value)


## Returns the data of an enum's variant, or null.
static func data_of(value: Variant) -> Variant:
	return value.values()[0] if value is Dictionary and value.size() == 1 else null


## Converts each item of a list, and adds it to [param into], which it returns.
static func map_list(value: Variant, into: Array, each: Callable) -> Array:
	for item: Variant in to_array(value):
		into.append(each.call(item))
	return into


## The same for each key and each value of a map.
static func map_entries(value: Variant, into: Dictionary, each_key: Callable, each_value: Callable) -> Dictionary:
	for key: Variant in to_dictionary(value):
		into[each_key.call(key)] = each_value.call(value.get(key))
	return into
