class_name WorldmeshSchema
extends RefCounted
## The structure of the game's kinds, fields, spaces and messages, for code that knows no game in particular.
##
## A type is given by its place in [member types]. A field is a dictionary with [code]number[/code], [code]name[/code],
## [code]is_private[/code], [code]type[/code] and [code]rust_type[/code].

## Each has a [code]name[/code] and a [code]form[/code], and by its form [code]bits[/code], [code]item[/code],
## [code]key[/code] and [code]value[/code], [code]items[/code], [code]members[/code] or [code]variants[/code]. A variant
## without data has the type -1.
var types: Array[Dictionary] = []
## By number. Each has a [code]name[/code], [code]seen_within[/code], and its [code]fields[/code] by number.
var kinds: Dictionary[int, Dictionary] = {}
## The fields of the player's record, by number.
var record: Dictionary[int, Dictionary] = {}
## By name. Each has [code]fields[/code], the types [code]request[/code] and [code]reply[/code], and the ids of its
## [code]public[/code] records by name.
var record_kinds: Dictionary[String, Dictionary] = {}
## Each table's fields, by its name.
var tables: Dictionary[String, Array] = {}
## By template. The open world is 0.
var spaces: Dictionary[int, WorldmeshSpace] = {}
## The types [code]command[/code], [code]request[/code], [code]reply[/code] and [code]event[/code].
var messages: Dictionary[String, int] = {}
## Scripts may take and send values of other types too.
var has_scripts := false

var _unknown_space := WorldmeshSpace.new()


## Returns what the space with that number is an instance of.
func space_of(number: int) -> WorldmeshSpace:
	return spaces.get(number & 0xff, _unknown_space)


## Returns the id of that public record, or 0 if the game has none.
func public_record(kind: String, name: String) -> int:
	return record_kinds[kind].public.get(name, 0) if record_kinds.has(kind) else 0
