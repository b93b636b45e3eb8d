class_name WorldmeshChannel
extends RefCounted
## Who hears a line of chat.

enum Kind { NEARBY, WHISPER, NAMED, WORLD }

var kind := Kind.NEARBY
## Whom a whisper is to.
var player := 0
## That of a named channel.
var name := ""


static func nearby() -> WorldmeshChannel:
	return WorldmeshChannel.new()


static func whisper(to: int) -> WorldmeshChannel:
	var channel := WorldmeshChannel.new()
	channel.kind = Kind.WHISPER
	channel.player = to
	return channel


static func named(channel_name: String) -> WorldmeshChannel:
	var channel := WorldmeshChannel.new()
	channel.kind = Kind.NAMED
	channel.name = channel_name
	return channel


static func world() -> WorldmeshChannel:
	var channel := WorldmeshChannel.new()
	channel.kind = Kind.WORLD
	return channel
