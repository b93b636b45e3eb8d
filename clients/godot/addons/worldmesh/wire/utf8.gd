class_name WmUtf8
## Checks and decodes UTF-8. Godot's own decoder logs an error at a bad byte, and does not tell its caller.

const REPLACEMENT: PackedByteArray = [0xef, 0xbf, 0xbd]
## The least code point that may take 1, 2, 3 and 4 bytes.
const LEAST_CODES: PackedInt32Array = [0, 0x80, 0x800, 0x10000]


static func is_valid(bytes: PackedByteArray) -> bool:
	var code := 0
	var least := 0
	var missing := 0
	for byte in bytes:
		if missing > 0:
			if byte & 0xc0 != 0x80:
				return false
			code = code << 6 | byte & 0x3f
			missing -= 1
			if missing == 0 and (code < least or code > 0x10ffff or (code >= 0xd800 and code < 0xe000)):
				return false
		elif byte >= 0x80:
			if byte < 0xc0 or byte >= 0xf8:
				return false
			missing = 1 + int(byte >= 0xe0) + int(byte >= 0xf0)
			code = byte & (0x3f >> missing)
			least = LEAST_CODES[missing]
	return missing == 0


## Decodes valid UTF-8. A [String] cannot hold U+0000, which becomes U+FFFD.
static func decode(bytes: PackedByteArray) -> String:
	if bytes.is_empty() or (bytes[0] != 0xef and not bytes.has(0)):
		return bytes.get_string_from_utf8()
	# The space keeps Godot from dropping a U+FEFF at the start.
	var safe := " ".to_utf8_buffer()
	for byte in bytes:
		if byte == 0:
			safe.append_array(REPLACEMENT)
		else:
			safe.append(byte)
	return safe.get_string_from_utf8().substr(1)
