class_name WmStepper
extends RefCounted
## Steps at the tick rate times the pace, and works out where to draw the player between the steps.

## After a long frame, no more steps than this are made up for.
const MAX_STEPS_IN_FRAME := 4.0
## A correction shrinks to 1/e of its size in this time.
const EASING_SECONDS := 0.1
const TURNING_SECONDS := 0.05

var direction := Vector2.ZERO
var buttons := 0
var aim := Vector2.INF

## How far the time is from the last beat to the next.
var _phase := 0.0
## The buttons that have been down since the last beat, so that no short press is lost.
var _pressed := 0
## Where the last beat's step has led, and by how much that has moved the prediction.
var _stepped_to := Vector3.ZERO
var _stride := Vector3.ZERO
## What is left of the corrections.
var _error := Vector3.ZERO
var _yaw := 0.0
var _jumps := -1
var _space := -1


func advance(session: WmSession, seconds: float) -> void:
	var player := session.player
	_error = _error * exp(-seconds / EASING_SECONDS) + (_stepped_to - player.predicted)
	var jumps := player.jumps if session.inputs.is_confirmed() else -1
	if jumps != _jumps or player.space != _space:
		_jumps = jumps
		_space = player.space
		_error = Vector3.ZERO
		_stride = Vector3.ZERO
		_yaw = player.last_aim.x
	_pressed |= buttons
	_phase = minf(_phase + seconds * session.welcome.world.tick_hz * session.pace, MAX_STEPS_IN_FRAME)
	while _phase >= 1.0:
		_phase -= 1.0
		_beat(session)
	_stepped_to = player.predicted
	player.position = player.predicted - _stride * (1.0 - _phase) + _error
	if aim.is_finite():
		_yaw = aim.x
		player.aim = aim
	else:
		player.aim = Vector2(lerp_angle(player.aim.x, _yaw, 1.0 - exp(-seconds / TURNING_SECONDS)), 0.0)


func _beat(session: WmSession) -> void:
	var before := session.player.predicted
	var step := WmInput.step(direction if direction.is_finite() else Vector2.ZERO, _pressed | buttons, aim)
	_pressed = 0
	if session.inputs.is_news(step):
		session.step(step)
	_stride = session.player.predicted - before
	if step.stick != Vector2i.ZERO:
		_yaw = direction.angle()
