extends "client_suite.gd"
## Plays seeded mutations to a client with all its nodes. The runner fails a test on any script error.
##
## GODOT_TEST_MUTATIONS sets how many sessions are played.

const KINDS := ["lobby_room", "lobby_match", "lobby_queue", "social_party", "social_guild", "record"]
const EDGES: PackedByteArray = [0, 1, 0x7f, 0x80, 0xff]

var _random := RandomNumberGenerator.new()
## The names of the members and the variants of the example game's types.
var _words := PackedStringArray()


func _ready() -> void:
	_random.seed = 20
	var source: String = (GameTypes as GDScript).source_code
	for found in RegEx.create_from_string('"(\\w+)"').search_all(source):
		_words.append(found.get_string(1))


func test_a_damaged_session_plays_on_or_closes_with_a_reason() -> void:
	var vectors := Gateway.vectors()
	var steps: Array = vectors.session + vectors.relay + [vectors.level[0]] + [_snapshot_in_level()]
	steps = steps.filter(func(step: Dictionary) -> bool: return not step.has("call"))
	add(WorldmeshView2D.new(), {client = client})
	var closes := record(client.closed)
	var sessions := maxi(OS.get_environment("GODOT_TEST_MUTATIONS").to_int(), 600)
	_play(steps, -1)
	equal(closes, [], "the session without damage")
	var refused := 0
	for session in sessions:
		client.close()
		closes.clear()
		_play(steps, _random.randi() % steps.size())
		check(closes.is_empty() or (closes[0][0] == "protocol" and closes[0][1].length() > 25), str(closes))
		refused += closes.size()
	check(refused > sessions * 0.2 and refused < sessions * 0.9, "%d of %d were refused" % [refused, sessions])


func test_generated_types_read_any_value() -> void:
	var classes: Array = (GameTypes as GDScript).get_script_constant_map().values()
	classes = classes.filter(func(type: GDScript) -> bool: return type.has_method(&"from_value"))
	for type: GDScript in classes:
		for attempt in 10:
			var copy: RefCounted = type.call(&"from_value", _like(type.new()))
			for method in type.get_script_method_list():
				if method.name.begins_with("as_") or method.name == "to_value":
					copy.call(method.name)
			check(copy != null)


func test_the_services_take_any_fields_rows_and_notices() -> void:
	var social: WorldmeshSocial = add(WorldmeshSocial.new(), {client = client})
	var lobby: WorldmeshLobby = add(WorldmeshLobby.new(), {client = client})
	add(WorldmeshHostedMatch.new(), {lobby = lobby})
	var models := ProjectSettings.get_global_class_list().filter(
		func(it: Dictionary) -> bool: return it.base == &"WmModel"
	)
	var tables := Array(_words).filter(
		func(word: String) -> bool: return word.begins_with("social_") or word.begins_with("lobby_")
	)
	enter()
	for attempt in 600:
		var model: GDScript = load(_pick(models).path)
		check(WmModel.read(_like(model.new()), model) != null)
		var id := 5 + _random.randi() % 3
		gateway.watch(id, _pick(KINDS), _like(_pick([WorldmeshRoom, WorldmeshMatch, WorldmeshGuild]).new()))
		var row := WmWriter.new().text(_pick(tables)).bytes([1]).bytes(WmPacker.new(_like(model.new(), 1)).data)
		gateway.note_watched(id, WmWatches.Note.ROW, row)
		var notice := {_pick(["Removed", "Line", "Signal"]): _pick([{"from": _value(1), "text": _value(0)}, _value(1)])}
		gateway.change(WmReceiver.Note.NOTIFICATION, WmWriter.new().fixed(8, id).bytes(WmPacker.new(notice).data))
		run_frame()
		social.parties.get_current()
		social.parties.get_invitations()
		social.guilds.has_right("Chat")
		social.mail.get_letters()
		social.market.get_listings()
		lobby.get_results()
	check(client.is_in_world)


func _snapshot_in_level() -> Dictionary:
	var start: Array = Gateway.vectors().level[1].from
	var link := Gateway.new()
	link.place = Vector2i(start[0], start[1])
	# Its number must be above those of the session's.
	for number in 200:
		link.snapshot()
	return {datagram = link.poll()[-1].slice(1).hex_encode()}


func _play(steps: Array, damaged: int) -> void:
	client.enter_with({ticket = "abc", gateways = ["a"]})
	run_frame()
	client.follow(2305843009213693957)
	for place in steps.size():
		var is_stream: bool = steps[place].has("stream")
		var bytes: PackedByteArray = steps[place]["stream" if is_stream else "datagram"].hex_decode()
		gateway.tell(
			WmLink.Lane.STREAM if is_stream else WmLink.Lane.DATAGRAM, _mutate(bytes) if place == damaged else bytes
		)
		run_frame()
		if client.is_closed:
			return
		client.get(&"_session").step(WmInput.step(Vector2.from_angle(place), 0, Vector2.INF))
		client.floor_at(client.player.ground_position)


func _mutate(bytes: PackedByteArray) -> PackedByteArray:
	for change in 1 + _random.randi() % 3:
		var place := _random.randi() % bytes.size()
		match _random.randi() % 8:
			0:
				bytes.insert(place, _random.randi() % 256)
			1:
				bytes.resize(place + 1)
			2:
				for run in range(place, mini(place + 8, bytes.size())):
					bytes[run] = 0xff
			3, 4:
				bytes[place] = EDGES[_random.randi() % EDGES.size()]
			_:
				bytes[place] ^= 1 << (_random.randi() % 8)
	return bytes


## Returns a map with the names of that object's properties, and values of any type.
func _like(object: Object, depth := 2) -> Dictionary:
	var map := {}
	for property in object.get_property_list():
		if property.usage & PROPERTY_USAGE_SCRIPT_VARIABLE:
			map[property.name] = _value(depth)
	return map


func _value(depth: int) -> Variant:
	match _random.randi() % 4 if depth > 0 else 3:
		0:
			return [_value(depth - 1), _value(depth - 1)]
		1:
			return {_pick(_words): _value(depth - 1)}
	return _pick([null, true, 7, -1, NAN, 1e300, "", _pick(_words), PackedByteArray([1]), [], {}, [{"player": 7}]])


func _pick(from: Variant) -> Variant:
	return from[_random.randi() % from.size()]
