class_name WmReader
extends RefCounted
## Reads the protocol's types.
##
## GDScript has no exceptions. So a reader that meets something malformed notes the [member error], and is at its end
## from then on, as are the readers that it lies within. Every later read gives zero or nothing.

const MAX_UINT_BYTES := 8
const MAX_UINT := (1 << 53) - 1
const MAX_U32 := (1 << 32) - 1
const MAX_ADDRESSES := 256
const CUT_SHORT := "a message is cut short"

var error := ""
var data: PackedByteArray
var at := 0
var end := 0

var _outer: WmReader


func _init(content: PackedByteArray, outer: WmReader = null) -> void:
	data = content
	end = content.size()
	_outer = outer


func fail(why: String) -> void:
	if error.is_empty():
		error = why
	at = end
	if _outer:
		_outer.fail(why)


func is_ok() -> bool:
	return error.is_empty()


func has_more() -> bool:
	return at < end


## Returns false if fewer bytes are left.
func skip(count: int) -> bool:
	if count > end - at:
		fail(CUT_SHORT)
		return false
	at += count
	return true


func u8() -> int:
	if at >= end:
		fail(CUT_SHORT)
		return 0
	at += 1
	return data[at - 1]


## Reads a byte that a message may leave out at its end, and which is 0 then.
func optional_u8() -> int:
	if at >= end:
		return 0
	at += 1
	return data[at - 1]


func i8() -> int:
	return data.decode_s8(at - 1) if skip(1) else 0


func u16() -> int:
	return data.decode_u16(at - 2) if skip(2) else 0


func u32() -> int:
	return data.decode_u32(at - 4) if skip(4) else 0


func i32() -> int:
	return data.decode_s32(at - 4) if skip(4) else 0


func f32() -> float:
	return data.decode_float(at - 4) if skip(4) else 0.0


## All 64 bits are kept, so a number from 2^63 up is negative.
func u64() -> int:
	return data.decode_s64(at - 8) if skip(8) else 0


func uint(most := MAX_UINT) -> int:
	var number := 0
	for place in MAX_UINT_BYTES:
		if at >= end:
			fail(CUT_SHORT)
			return number
		var byte := data[at]
		at += 1
		number |= (byte & 0x7f) << (7 * place)
		if number > most:
			break
		if byte < 0x80:
			return number
	fail("a number is too large")
	return 0


## Reads a signed number that must fit so many bits.
func sint(bits := 32) -> int:
	var number := uint((1 << bits) - 1)
	return (number >> 1) ^ -(number & 1)


func point() -> Vector2i:
	return Vector2i(i32(), i32())


func take(count: int) -> PackedByteArray:
	return data.slice(at - count, at) if skip(count) else PackedByteArray()


## Returns the bytes that are left, without reading them.
func rest() -> PackedByteArray:
	return data.slice(at, end)


func bytes() -> PackedByteArray:
	return take(uint())


## Reads a length, and returns a reader of so many bytes.
func sized() -> WmReader:
	var count := uint()
	var inner := WmReader.new(data, self)
	inner.at = at
	inner.end = inner.at + (count if skip(count) else 0)
	inner.error = error
	return inner


func text() -> String:
	return utf8(uint())


func utf8(count: int) -> String:
	var content := take(count)
	if WmUtf8.is_valid(content):
		return WmUtf8.decode(content)
	fail("a text is not UTF-8")
	return ""


## Returns a reader for each item of a list.
func list(most: int) -> Array[WmReader]:
	var content := sized()
	var items: Array[WmReader] = []
	while content.has_more():
		if items.size() == most:
			fail("a list has more than %d items" % most)
			return []
		items.append(content.sized())
	return items


func addresses() -> PackedStringArray:
	var all := PackedStringArray()
	for item in list(MAX_ADDRESSES):
		all.append(item.text())
	return all
