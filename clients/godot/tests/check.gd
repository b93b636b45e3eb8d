extends SceneTree
## Compiles every script of the project, with each warning that Godot has on by default as an error.

const GlobalClasses := preload("res://examples/global_classes.gd")
const ErrorLog := preload("error_log.gd")
const WARNINGS := "debug/gdscript/warnings/"
const WARN := 1
const ERROR := 2


func _initialize() -> void:
	var errors := ErrorLog.new()
	OS.add_logger(errors)
	GlobalClasses.register()
	for setting in ProjectSettings.get_property_list():
		if setting.name.begins_with(WARNINGS) and is_same(ProjectSettings.get_setting(setting.name), WARN):
			ProjectSettings.set_setting(setting.name, ERROR)
	# The compiler learns of new settings between two frames.
	await process_frame
	var paths := GlobalClasses.find_scripts("res://")
	var scripts := Array(paths).map(load)
	var faults := errors.take().size() + scripts.count(null)
	print("%d scripts, %d errors" % [paths.size(), faults])
	OS.remove_logger(errors)
	quit(1 if faults > 0 else 0)
