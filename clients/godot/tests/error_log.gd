extends Logger
## Keeps the errors that Godot reports, so that any script error fails a test.

var _errors := PackedStringArray()


func _log_error(
	function: String,
	file: String,
	line: int,
	code: String,
	rationale: String,
	_editor_notify: bool,
	_error_type: int,
	_backtraces: Array[ScriptBacktrace]
) -> void:
	_errors.append("%s:%d in %s: %s %s" % [file, line, function, code, rationale])


func take() -> PackedStringArray:
	var taken := _errors
	_errors = PackedStringArray()
	return taken
