extends Node
## Walks in a circle in place of the keys, makes a request, and exits 0 if it has moved and seen another body.

const WALK_SECONDS := 10.0
## How long it waits for a resume, if it has been asked to.
const PATIENCE_SECONDS := 60.0
const LEAST_UNITS := 5.0

var _client: WorldmeshClient
var _must_resume: bool
var _seconds := 0.0
## As the server has it. If it must resume, this and what it has seen count from then.
var _walked_units := 0.0
var _last_place := Vector3.ZERO
var _seen: Dictionary[int, bool] = {}
var _resumes := 0


func _init(play: Node, must_resume: bool) -> void:
	play.steers = false
	_client = play.client
	_must_resume = must_resume
	_client.body_entered.connect(func(body: WorldmeshBody) -> void: _seen[body.id] = true)
	_client.entered.connect(_begin.bind("entered"))
	_client.resumed.connect(_note_resume)
	if must_resume:
		_client.interrupted.connect(func() -> void: _seen.clear())


func _process(delta: float) -> void:
	if not _client.is_in_world:
		return
	_seconds += delta
	_client.direction = Vector2.from_angle(_seconds)
	var place := WorldmeshAxes.from_grains(_client.player.grains)
	_walked_units += place.distance_to(_last_place)
	_last_place = place
	var is_done := _walked_units >= LEAST_UNITS and _resumes > 0 if _must_resume else true
	if _seconds >= (WALK_SECONDS if is_done else PATIENCE_SECONDS):
		set_process(false)
		_finish()


func _begin(how: String) -> void:
	print("%s at %s" % [how, _client.gateway])
	_last_place = WorldmeshAxes.from_grains(_client.player.grains)


func _note_resume() -> void:
	_resumes += 1
	_begin("resumed")
	if _must_resume:
		_walked_units = 0.0


func _finish() -> void:
	_client.direction = Vector2.ZERO
	var answer := await _client.request(GameTypes.PurseCommand.count())
	if answer.outcome == WorldmeshAnswer.Outcome.UNKNOWN:
		answer = await _client.repeat(answer)
	print("walked %.0f units, saw %d bodies, resumed %d times" % [_walked_units, _seen.size(), _resumes])
	var faults := PackedStringArray()
	if answer.ok:
		print("has %d gold" % GameTypes.read_reply(answer.reply).gold)
	else:
		faults.append("the request has failed: " + answer.why)
	if _walked_units < LEAST_UNITS:
		faults.append("the player has not moved")
	if _seen.is_empty():
		faults.append("no other body was seen")
	if _must_resume and _resumes == 0:
		faults.append("the client has not resumed")
	for fault in faults:
		printerr(fault)
	get_tree().quit(0 if faults.is_empty() else 1)
