extends SceneTree
## Times a frame that takes in a tick's Snapshots for 1,000 moving bodies, and interpolates them all.

const GlobalClasses := preload("res://examples/global_classes.gd")


func _initialize() -> void:
	GlobalClasses.register()
	var crowd: RefCounted = load("res://tests/crowd.gd").new()
	crowd.measure()
	if crowd.misplaced > 0:
		printerr("%d bodies are misplaced" % crowd.misplaced)
	quit(mini(crowd.misplaced, 1))
