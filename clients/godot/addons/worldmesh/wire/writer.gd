class_name WmWriter
extends RefCounted
## Writes the protocol's types. Each method returns the writer, so that calls can be chained.

var data := PackedByteArray()


func u8(value: int) -> WmWriter:
	data.append(value & 0xff)
	return self


## Writes the low [param size] bytes of a number, signed or not.
func fixed(size: int, value: int) -> WmWriter:
	for place in size:
		data.append((value >> (8 * place)) & 0xff)
	return self


func uint(value: int) -> WmWriter:
	while value >= 0x80:
		data.append(value & 0x7f | 0x80)
		value >>= 7
	return u8(value)


func point(grains: Vector2i) -> WmWriter:
	return fixed(4, grains.x).fixed(4, grains.y)


func raw(content: PackedByteArray) -> WmWriter:
	data.append_array(content)
	return self


func bytes(content: PackedByteArray) -> WmWriter:
	return uint(content.size()).raw(content)


func text(content: String) -> WmWriter:
	return bytes(content.to_utf8_buffer())


func part(tag: int, content := WmWriter.new()) -> WmWriter:
	return u8(tag).bytes(content.data)


## Returns what has been written as a message on the client's stream: behind its length and that tag.
func framed(tag: int) -> PackedByteArray:
	return WmWriter.new().fixed(2, 1 + data.size()).u8(tag).raw(data).data
