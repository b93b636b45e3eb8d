class_name WmPacker
extends RefCounted
## Writes one of the game's own values as MessagePack.

const MAX_BYTES := 1000
const LISTS: Array[int] = [
	TYPE_ARRAY,
	TYPE_PACKED_INT32_ARRAY,
	TYPE_PACKED_INT64_ARRAY,
	TYPE_PACKED_FLOAT32_ARRAY,
	TYPE_PACKED_FLOAT64_ARRAY,
	TYPE_PACKED_STRING_ARRAY,
	TYPE_PACKED_VECTOR2_ARRAY,
]

## Why the value cannot be sent. It is empty if it can.
var error := ""
var data := PackedByteArray()

var _out := StreamPeerBuffer.new()


func _init(value: Variant) -> void:
	_out.big_endian = true
	_write(value, 0)
	data = _out.data_array
	if error.is_empty() and data.size() > MAX_BYTES:
		error = "a command or a request takes at most %d bytes" % MAX_BYTES


func _write(value: Variant, depth: int) -> void:
	if depth > WmUnpacker.MAX_DEPTH:
		error = "a value is nested more than %d deep" % WmUnpacker.MAX_DEPTH
	if not error.is_empty() or _out.get_size() > MAX_BYTES:
		return
	match typeof(value):
		TYPE_NIL:
			_out.put_u8(0xc0)
		TYPE_BOOL:
			_out.put_u8(0xc3 if value else 0xc2)
		TYPE_INT:
			_write_int(value)
		TYPE_FLOAT:
			_out.put_u8(0xcb)
			_out.put_double(value)
		TYPE_STRING, TYPE_STRING_NAME:
			var bytes := String(value).to_utf8_buffer()
			_write_length(bytes.size(), 0xa0, 32, 0xda)
			_out.put_data(bytes)
		TYPE_PACKED_BYTE_ARRAY:
			_write_length(value.size(), 0, 0, 0xc5)
			_out.put_data(value)
		TYPE_VECTOR2, TYPE_VECTOR2I:
			_write([value.x, value.y], depth)
		TYPE_VECTOR3, TYPE_VECTOR3I:
			_write([value.x, value.y, value.z], depth)
		TYPE_DICTIONARY:
			_write_length(value.size(), 0x80, 16, 0xde)
			for key: Variant in value:
				_write(key, depth + 1)
				_write(value[key], depth + 1)
		TYPE_OBJECT:
			_write_object(value, depth)
		var type when type in LISTS:
			_write_length(value.size(), 0x90, 16, 0xdc)
			for item: Variant in value:
				_write(item, depth + 1)
		var type:
			error = "a %s cannot be sent" % type_string(type)


func _write_object(object: Object, depth: int) -> void:
	if object == null:
		_write(null, depth)
	elif object is WorldmeshUnsigned:
		_out.put_u8(0xcf)
		_out.put_64(object.bits)
	elif object.has_method(&"to_value"):
		_write(object.to_value(), depth + 1)
	else:
		error = "a %s cannot be sent, since it has no method to_value" % object.get_class()


func _write_int(number: int) -> void:
	if number >= -32 and number < 0x80:
		_out.put_8(number)
	elif number >= 0 and number <= 0xffff:
		_out.put_u8(0xcd)
		_out.put_u16(number)
	elif number >= 0 and number <= 0xffffffff:
		_out.put_u8(0xce)
		_out.put_u32(number)
	else:
		_out.put_u8(0xd3 if number < 0 else 0xcf)
		_out.put_64(number)


## A length that does not fit 16 bits is far over [constant MAX_BYTES], so that value is never sent.
func _write_length(length: int, short_head: int, short_limit: int, long_head: int) -> void:
	if length < short_limit:
		_out.put_u8(short_head + length)
	else:
		_out.put_u8(long_head)
		_out.put_u16(length & 0xffff)
