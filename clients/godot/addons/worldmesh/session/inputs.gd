class_name WmInputs
extends RefCounted
## The inputs that the body has yet to apply, and the prediction that follows from them.

const PART := 2
const MAX_PENDING := 64

## The inputs after the one with the number [member last_applied].
var pending: Array[WmInput] = []
var last_applied := 0
## Null until a Snapshot has shown the body.
var prediction: WmPrediction
## The tick that the player is looking at.
var seen_tick := 0

var _events: WmEvents
var _outbox: WmOutbox
var _maps: WmMaps
var _pacing := WmPacing.new()
## What the prediction starts from.
var _confirmed: WmOwnState
## The last of the player's own that was sent.
var _last_step := WmInput.new()


func _init(events: WmEvents, outbox: WmOutbox, maps: WmMaps) -> void:
	_events = events
	_outbox = outbox
	_maps = maps


## Whether a Snapshot of this login has shown the body.
func is_confirmed() -> bool:
	return _confirmed != null


func is_full() -> bool:
	return pending.size() == MAX_PENDING


func is_pushed() -> bool:
	return prediction != null and (prediction.push_ticks > 0 or prediction.steps_owed > 0)


## Whether that step says anything that standing still does not.
func is_news(step: WmInput) -> bool:
	var has_turned := step.tag == WmInput.Tag.AIMED_STEP and (step.tag != _last_step.tag or step.aim != _last_step.aim)
	return step.stick != Vector2i.ZERO or step.buttons != 0 or _last_step.buttons != 0 or has_turned or is_pushed()


## Returns false if the body is too far behind. A step that pacing skips counts as taken.
func add_step(step: WmInput) -> bool:
	if prediction.lacks_floor_for(step.stick):
		step.stick = Vector2i.ZERO
	if step.buttons == _last_step.buttons and _pacing.skips(last_applied, pending.size()):
		return true
	if is_full():
		return false
	_last_step = step
	_add(step)
	return true


## Returns the command's number.
func add_command() -> int:
	var command := WmInput.new()
	command.tag = WmInput.Tag.COMMAND
	_add(command)
	return last_applied + pending.size()


## Plays the pending steps again from where the body stands.
func reconcile(own: WmOwnState, world: WorldmeshWorld, may_add_steps: bool) -> void:
	_pacing.note_surplus(own.surplus, own.last_input)
	pending = pending.slice(clampi(own.last_input - last_applied, 0, pending.size()))
	last_applied = own.last_input
	var fresh := WmPrediction.new(own, world, _maps)
	for input in pending:
		if input.is_step():
			fresh.apply(input.stick)
	# A player who stands still sends no steps, so the session sends those that a push is owed.
	while may_add_steps and fresh.steps_owed > 0 and not is_full():
		_add(_last_step.idle())
		fresh.apply(Vector2i.ZERO)
	if _confirmed:
		_note_correction(fresh.grains - prediction.grains, own, world.schema.space_of(own.space))
	prediction = fresh
	_confirmed = own


## Gives up the commands that were on their way. The steps stay pending, and the body skips those that it has had.
func interrupt() -> void:
	_pacing = WmPacing.new()
	for place in pending.size():
		if pending[place].tag == WmInput.Tag.COMMAND:
			pending[place].tag = WmInput.Tag.NOTHING
			var why := "the connection was lost, and the command may or may not have been applied"
			_events.add([&"refused", "command", last_applied + 1 + place, "unknown", why])


## Numbers the inputs from 1 again, as in a new login.
func start_over() -> void:
	pending.clear()
	last_applied = 0
	_confirmed = null


func write(to: WmWriter) -> void:
	if pending.is_empty():
		return
	var content := WmWriter.new().uint(last_applied + 1)
	for input in pending:
		input.write(content)
	to.part(PART, content)


func _add(input: WmInput) -> void:
	input.seen = seen_tick
	pending.append(input)
	if prediction and input.is_step():
		prediction.apply(input.stick)
	_outbox.needs_datagram = true


func _note_correction(by: Vector3i, own: WmOwnState, space: WorldmeshSpace) -> void:
	var is_jump := own.jumps != _confirmed.jumps
	var has_moved := by.x != 0 or by.y != 0 or own.space != _confirmed.space
	if has_moved and (is_jump or space.ground != WorldmeshSpace.Ground.UNKNOWN):
		_events.add([&"corrected", WorldmeshAxes.from_grains(by), is_jump])
