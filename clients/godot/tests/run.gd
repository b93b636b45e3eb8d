extends SceneTree
## Runs the test files that the arguments name, as in [code]-- vectors cluster:test_chat[/code], or else all that need
## neither a cluster nor a file of Rust's.
##
## A test fails by a failed check, by any error of Godot's, or by checking nothing.

const GlobalClasses := preload("res://examples/global_classes.gd")
const ErrorLog := preload("error_log.gd")
const SELF_CONTAINED := [
	"vectors", "values", "connection", "entering", "websocket", "drawing", "lobby", "patches", "reports", "damage"
]

var _errors := ErrorLog.new()
var _passed := 0
var _failed := 0


func _initialize() -> void:
	OS.add_logger(_errors)
	GlobalClasses.register()
	await process_frame
	var names := Array(OS.get_cmdline_user_args())
	for name: String in names if names else SELF_CONTAINED:
		var script: GDScript = load("res://tests/%s_test.gd" % name.get_slice(":", 0))
		if not script or not script.can_instantiate():
			_failed += 1
			continue
		for method in script.get_script_method_list():
			if method.name.begins_with(name.get_slice(":", 1) if ":" in name else "test_"):
				await _run(script, method.name)
	print("%d passed, %d failed" % [_passed, _failed])
	OS.remove_logger(_errors)
	quit(1 if _failed > 0 or _passed == 0 else 0)


func _run(script: GDScript, test: String) -> void:
	var began := Time.get_ticks_msec()
	var suite: Node = script.new()
	root.add_child(suite)
	await suite.call(test)
	var faults: PackedStringArray = suite.faults
	if suite.checks == 0:
		faults.append("it has checked nothing")
	suite.queue_free()
	await process_frame
	faults.append_array(_errors.take())
	print("%s %s (%d ms)" % ["ok    " if faults.is_empty() else "FAILED", test, Time.get_ticks_msec() - began])
	for fault in faults.slice(0, 10):
		print("       ", fault)
	_passed += int(faults.is_empty())
	_failed += int(not faults.is_empty())
