extends Node
## The base of each file of tests. A new one is in the tree for each test.

const PATIENCE_MSEC := 20_000

var faults := PackedStringArray()
var checks := 0


static func read_vectors() -> Dictionary:
	var path := ProjectSettings.globalize_path("res://").path_join("../../docs/protocol-vectors.json")
	return whole_numbers(JSON.parse_string(FileAccess.get_file_as_string(path)))


## Makes every whole float an int, and every key a [String], so that values from JSON and from the client compare.
static func whole_numbers(value: Variant) -> Variant:
	if value is Array:
		return Array(value).map(whole_numbers)
	if value is Dictionary:
		return WorldmeshValues.map_entries(value, {}, str, whole_numbers)
	return int(value) if value is float and value == floorf(value) else value


func check(holds: bool, what := "") -> bool:
	checks += 1
	if not holds:
		var lines := get_stack().filter(func(frame: Dictionary) -> bool: return frame.source.ends_with("_test.gd"))
		faults.append("line %s: %s" % [lines[0].line if lines else "?", what])
	return holds


func equal(found: Variant, expected: Variant, what := "") -> bool:
	if [found] == [expected]:
		return check(true)
	return check(false, "%s\n         found %s\n      expected %s" % [what, var_to_str(found), var_to_str(expected)])


## Checks that a call has succeeded, and returns its reply.
func reply_of(answer: WorldmeshAnswer) -> Variant:
	check(answer.ok, "%s: %s" % [answer.code, answer.why])
	return answer.reply


func until(condition: Callable, what: String) -> bool:
	var deadline := Time.get_ticks_msec() + PATIENCE_MSEC
	while not condition.call() and Time.get_ticks_msec() < deadline:
		await get_tree().process_frame
	return check(true if condition.call() else false, "waited in vain until " + what)


## Returns a list that gets the arguments of each emission.
func record(emitted: Signal) -> Array[Array]:
	var all: Array[Array] = []
	emitted.connect(func(...arguments: Array) -> void: all.append(arguments))
	return all


func add(node: Node, properties := {}) -> Node:
	for property: String in properties:
		node.set(property, properties[property])
	add_child(node)
	return node
