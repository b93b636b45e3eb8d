extends "suite.gd"
## MessagePack, text, and the generated types of the example game.

const HIGH_ID := -2


func test_values_are_read_in_every_width() -> void:
	var cases := {
		"7f": 127,
		"e0": -32,
		"ccff": 255,
		"cdffff": 65535,
		"ceffffffff": 4294967295,
		"cffffffffffffffffe": HIGH_ID,
		"cf0020000000000001": (1 << 53) + 1,
		"d080": -128,
		"d18000": -32768,
		"d27fffffff": 2147483647,
		"d3ffdfffffffffffff": -(1 << 53) - 1,
		"cabfc00000": -1.5,
		"cbbfb999999999999a": -0.1,
		"d902c3a9": "é",
		"c4020102": PackedByteArray([1, 2]),
		"d40509": PackedByteArray([5, 9]),
		"dc0002c2c0": [false, null],
		"de000192010203": {[1, 2]: 3},
	}
	for hex: String in cases:
		var from := WmReader.new(hex.hex_decode())
		equal([WmUnpacker.read(from), from.error, from.has_more()], [cases[hex], "", false], hex)


func test_what_is_written_is_read_again() -> void:
	var numbers := [0, 127, 128, 65535, 65536, 1 << 32, (1 << 63) - 1, -1, -32, -33, -(1 << 62), 0.1]
	for value: Variant in numbers + [numbers + numbers, "x".repeat(32), "🐉", PackedByteArray([0]), {"a": {1: null}}]:
		equal(WmUnpacker.read(WmReader.new(WmPacker.new(value).data)), value)


func test_a_value_that_cannot_be_sent_says_why() -> void:
	var endless := []
	endless.append(endless)
	equal(WmPacker.new("x".repeat(1000)).error, "a command or a request takes at most 1000 bytes")
	equal(WmPacker.new("x".repeat(65536)).error, "a command or a request takes at most 1000 bytes")
	equal(WmPacker.new({at = Color.RED}).error, "a Color cannot be sent")
	equal(WmPacker.new(self).error, "a Node cannot be sent, since it has no method to_value")
	equal(WmPacker.new(endless).error, "a value is nested more than 64 deep")
	endless.clear()


func test_a_damaged_value_is_refused_without_taking_memory_or_the_stack() -> void:
	var cases := {
		"ddffffffff": "cut short", "dfffffffff": "cut short", "c6ffffffff": "cut short", "c1": "not MessagePack"
	}
	cases["91".repeat(5000)] = "nested more than 64 deep"
	for hex: String in cases:
		var from := WmReader.new(hex.hex_decode())
		WmUnpacker.read(from)
		check(from.error.ends_with(cases[hex]), from.error)


func test_only_utf8_is_text() -> void:
	for hex: String in ["80", "c080", "c3", "e08080", "eda080", "f4908080", "f888808080", "c328"]:
		check(not WmUtf8.is_valid(hex.hex_decode()), hex)
	for hex: String in ["", "7f", "c280", "efbfbf", "f48fbfbf", "efbbbf61"]:
		check(WmUtf8.is_valid(hex.hex_decode()), hex)
		equal(WmUtf8.decode(hex.hex_decode()).to_utf8_buffer().hex_encode(), hex)
	equal(WmUtf8.decode([0x61, 0, 0x62]), "a\ufffdb")


func test_generated_commands_are_written_as_serde_reads_them() -> void:
	equal(WmPacker.new(GameTypes.Command.nova()).data.hex_encode(), "a44e6f7661")
	equal(WmPacker.new(GameTypes.Command.grab(HIGH_ID)).data.hex_encode(), "81a447726162cffffffffffffffffe")
	equal(_sent(GameTypes.Command.shoot(Vector2(1.5, -2))), {"Shoot": {"direction": [1.5, -2.0]}})
	equal(GameTypes.Command.strike(HIGH_ID, 5).as_strike().target, HIGH_ID)


func test_a_variant_that_was_received_is_sent_on_with_its_ids_unsigned() -> void:
	var received := GameTypes.Command.from_value({"Grab": HIGH_ID})
	equal(WmPacker.new(received).data.hex_encode(), "81a447726162cffffffffffffffffe")


func test_generated_types_skip_what_a_newer_server_adds() -> void:
	var items := [{"serial": HIGH_ID, "ware": {"Sword": 3}, "weight": 2}]
	var purse := GameTypes.Record.from_value({"gold": 5, "gems": 1, "items": items})
	equal([purse.gold, purse.items[0].serial, purse.items[0].ware], [5, HIGH_ID, "Sword"])
	equal(GameTypes.Record.from_value({"items": items}).items.size(), 1)
	var event := GameTypes.read_event({"Healed": {"by": 3}})
	equal([event.variant, event.as_hit().damage, _sent(event)], ["Healed", 0, {"Healed": {"by": 3}}])
	equal(GameTypes.PlayerBody.from_value({"health": "full"}).side, null)


func _sent(value: Variant) -> Variant:
	return WmUnpacker.read(WmReader.new(WmPacker.new(value).data))
