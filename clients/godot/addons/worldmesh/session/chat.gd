class_name WmChat
## Writes and reads lines of chat.

const MAX_LINE_BYTES := 512
const MAX_CHANNEL_BYTES := 64
const MAX_REASON_BYTES := 512


## Returns what is wrong with a line, or nothing.
static func check_line(text: String, channel: WorldmeshChannel) -> String:
	var fault := check_name(channel.name) if channel.kind == WorldmeshChannel.Kind.NAMED else ""
	return fault if fault else _check("a line", text, MAX_LINE_BYTES)


static func check_name(name: String) -> String:
	return _check("a channel's name", name, MAX_CHANNEL_BYTES)


static func check_reason(reason: String) -> String:
	return _check("a report's reason", reason, MAX_REASON_BYTES)


static func write_line(text: String, channel: WorldmeshChannel) -> WmWriter:
	var content := WmWriter.new()
	if channel.kind == WorldmeshChannel.Kind.WHISPER:
		content.fixed(8, channel.player)
	elif channel.kind == WorldmeshChannel.Kind.NAMED:
		content.text(channel.name)
	return WmWriter.new().part(channel.kind, content).text(text)


## Returns null for a channel that this client does not know.
static func read_channel(from: WmReader) -> WorldmeshChannel:
	var tag := from.u8()
	var content := from.sized()
	match tag:
		WorldmeshChannel.Kind.NEARBY:
			return WorldmeshChannel.nearby()
		WorldmeshChannel.Kind.WHISPER:
			return WorldmeshChannel.whisper(content.u64())
		WorldmeshChannel.Kind.NAMED:
			return WorldmeshChannel.named(content.text())
		WorldmeshChannel.Kind.WORLD:
			return WorldmeshChannel.world()
	return null


static func _check(what: String, text: String, most: int) -> String:
	var size := text.to_utf8_buffer().size()
	return "" if size >= 1 and size <= most else "%s has from 1 to %d bytes" % [what, most]
