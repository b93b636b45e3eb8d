extends "suite.gd"
## The types of the generator's awkward schema. GODOT_TEST_AWKWARD names the file that it has written.


func test_keywords_and_godots_own_names_are_escaped_and_values_survive() -> void:
	var folder := DirAccess.create_temp("worldmesh-awkward")
	var path := folder.get_current_dir().path_join("types.gd")
	var source := FileAccess.get_file_as_string(OS.get_environment("GODOT_TEST_AWKWARD"))
	# The example game's types have that name already.
	FileAccess.open(path, FileAccess.WRITE).store_string(source.replace("class_name GameTypes\n", ""))
	var types: GDScript = load(path)
	var value := {
		"class": -1,
		"func": -5,
		"static": true,
		"script": 0.1,
		"free": 0.5,
		"to_string": "é",
		"hit_points": 1,
		"hitPoints": 2,
		"2nd": PackedByteArray([1]),
		"größe": 7,
		"by_id": {-2: ["RED", null]},
		"by_place": {[1, -1]: [[3]]},
		"anything": {"a": [1]},
		"nine": range(9),
		"one": ["x"],
		"empty": {},
		"never": null,
	}
	var page: RefCounted = types.call(&"read_reply", {"Objects": {"rows": [value]}}).as_objects()
	var bytes := WmPacker.new(page.rows[0]).data
	equal([page.rows[0].class_, page.rows[0].hit_points_], [-1, 2])
	equal(WmUnpacker.read(WmReader.new(bytes)), value)
	check("cffffffffffffffffe" in bytes.hex_encode(), "a map's key is sent as an unsigned number")
	var command: GDScript = types.get_script_constant_map().Command
	equal(command.call(&"say_hi", "x").to_value(), {'say "hi"\n{$}\\': "x"})
	equal(command.call(&"aim", Vector2.ONE).as_aim().at, Vector2.ONE)
