class_name WmUnpacker
## Reads the game's own values from MessagePack.

## Each level takes up GDScript's call stack, and Godot hashes and compares only 100 levels.
const MAX_DEPTH := 64


## Reads the one value that [param from] holds. Memory grows with the bytes, and never by a declared length.
static func read(from: WmReader, depth := 0) -> Variant:
	var head := from.u8()
	if head < 0x80:
		return head
	if head < 0x90:
		return _read_map(from, head - 0x80, depth)
	if head < 0xa0:
		return _read_array(from, head - 0x90, depth)
	if head < 0xc0:
		return from.utf8(head - 0xa0)
	if head >= 0xe0:
		return head - 0x100
	return _read_marked(from, head, depth)


static func _read_marked(from: WmReader, head: int, depth: int) -> Variant:
	var value: Variant = null
	match head:
		0xc1:
			from.fail("a value is not MessagePack")
		0xc2, 0xc3:
			value = head == 0xc3
		0xc4, 0xc5, 0xc6:
			value = from.take(_read_unsigned(from, 1 << (head - 0xc4)))
		0xc7, 0xc8, 0xc9:
			# An extension is given as bytes, of which the first is its type.
			value = from.take(1 + _read_unsigned(from, 1 << (head - 0xc7)))
		0xca:
			value = PackedInt32Array([_read_unsigned(from, 4)]).to_byte_array().decode_float(0)
		0xcb:
			value = PackedInt64Array([_read_unsigned(from, 8)]).to_byte_array().decode_double(0)
		0xcc, 0xcd, 0xce, 0xcf:
			value = _read_unsigned(from, 1 << (head - 0xcc))
		0xd0, 0xd1, 0xd2, 0xd3:
			value = _read_signed(from, 1 << (head - 0xd0))
		0xd4, 0xd5, 0xd6, 0xd7, 0xd8:
			value = from.take(1 + (1 << (head - 0xd4)))
		0xd9, 0xda, 0xdb:
			value = from.utf8(_read_unsigned(from, 1 << (head - 0xd9)))
		0xdc, 0xdd:
			value = _read_array(from, _read_unsigned(from, 2 << (head - 0xdc)), depth)
		0xde, 0xdf:
			value = _read_map(from, _read_unsigned(from, 2 << (head - 0xde)), depth)
	return value


## MessagePack is big-endian.
static func _read_unsigned(from: WmReader, size: int) -> int:
	var bytes := from.take(size)
	bytes.reverse()
	bytes.resize(8)
	return bytes.decode_s64(0)


static func _read_signed(from: WmReader, size: int) -> int:
	var number := _read_unsigned(from, size)
	var is_negative := size < 8 and number >> (8 * size - 1) == 1
	return number - (1 << (8 * size)) if is_negative else number


static func _read_array(from: WmReader, count: int, depth: int) -> Array:
	var items := []
	_check_depth(from, depth)
	while items.size() < count and from.is_ok():
		items.append(read(from, depth + 1))
	return items


static func _read_map(from: WmReader, count: int, depth: int) -> Dictionary:
	var map := {}
	_check_depth(from, depth)
	while count > 0 and from.is_ok():
		var key: Variant = read(from, depth + 1)
		map[key] = read(from, depth + 1)
		count -= 1
	return map


static func _check_depth(from: WmReader, depth: int) -> void:
	if depth >= MAX_DEPTH:
		from.fail("a value is nested more than %d deep" % MAX_DEPTH)
