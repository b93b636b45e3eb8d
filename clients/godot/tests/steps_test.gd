extends "suite.gd"
## Agreement with Rust to the grain. GODOT_TEST_STEPS names the file that the Rust client's example seeded_steps prints.

const STEPS := 100_000


func test_steps_on_tiles_end_where_rusts_do() -> void:
	_compare("tiles")


func test_steps_in_a_level_end_where_rusts_do() -> void:
	_compare("level")


func _compare(ground: String) -> void:
	var case: Dictionary = (
		JSON.parse_string(FileAccess.get_file_as_string(OS.get_environment("GODOT_TEST_STEPS")))[ground]
	)
	var session := WmSession.new()
	equal(session.handle_stream(case.stream.hex_decode()), "")
	var world := session.welcome.world
	var own := WmOwnState.new()
	for step: Array in case.steps:
		own.grains = Vector3i(step[0], step[1], step[2])
		own.speed = PackedFloat32Array([step[5]])[0]
		var stick := Vector2i(step[3], step[4])
		var prediction := WmPrediction.new(own, world, session.maps)
		prediction.apply(stick)
		var found := [WmMovement.stride(stick, own.speed, world.tick_hz), prediction.grains]
		equal(found, [Vector2i(step[6], step[7]), Vector3i(step[8], step[9], step[10])])
	equal(case.steps.size(), STEPS)
