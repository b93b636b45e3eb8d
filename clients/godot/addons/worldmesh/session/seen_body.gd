class_name WmSeenBody
extends WorldmeshBody
## Another body in view. It is drawn a little in the past, between two places that it is known to have been.
##
## [method move] and [method draw_at] run for every body in every tick, so they call no other script.

## The most places that wait to be drawn.
const MAX_KEYS := 16
## A body that is seldom updated takes at most so many ticks from one place to the next.
const MAX_SPAN_TICKS := 30

var alias := 0
var kind_number := 0
## The tick of the last message that has placed it.
var updated := 0

## The keys: the tick at which each is drawn, with its position and its aim. The first is in the past.
var _ticks := PackedFloat64Array()
var _positions := PackedVector3Array()
var _aims := PackedVector2Array()


## Puts it where it has entered the view.
func start(at: Vector3i, radians: Vector2, stood_at: int) -> void:
	grains = at
	last_aim = radians
	tick = stood_at
	position = WorldmeshAxes.from_grains(at)
	aim = radians
	_ticks = [stood_at]
	_positions = [position]
	_aims = [aim]


## Has it walk on to that place. [param drawn] is the tick on the screen.
func move(to: Vector3i, radians: Vector2, stood_at: int, drawn: float) -> void:
	var last_key := _ticks[-1]
	var span := 1.0
	var sets_out := maxf(last_key, drawn)
	if is_moving:
		span = clampf(stood_at - tick, 1.0, MAX_SPAN_TICKS)
	else:
		sets_out = maxf(sets_out, stood_at - 1)
	if sets_out > last_key:
		_ticks.append(sets_out)
		_positions.append(_positions[-1])
		_aims.append(_aims[-1])
	# A second update for one tick arrives no later than the first.
	_ticks.append(maxf(maxf(drawn + span, stood_at), sets_out + span * 0.5) if stood_at > tick else sets_out)
	_positions.append(Vector3(to.x, to.z, to.y) / WorldmeshAxes.GRAINS)
	# The yaw is unwound, so that the body turns the short way.
	var last_yaw := _aims[-1].x
	_aims.append(Vector2(last_yaw + angle_difference(last_yaw, radians.x), radians.y))
	grains = to
	last_aim = radians
	tick = stood_at
	while _ticks.size() > MAX_KEYS:
		_drop_key()


## Has it appear at that place, without crossing the ground between.
func jump(to: Vector3i, radians: Vector2, stood_at: int, drawn: float) -> void:
	move(grains, last_aim, stood_at, drawn)
	move(to, radians, stood_at, drawn)
	jumps += 1


func draw_at(drawn: float) -> void:
	while _ticks.size() > 1:
		var arrives := _ticks[1]
		if arrives > drawn:
			var left := _ticks[0]
			var share := maxf((drawn - left) / (arrives - left), 0.0)
			position = _positions[0].lerp(_positions[1], share)
			aim = _aims[0].lerp(_aims[1], share)
			aim.x = wrapf(aim.x, 0.0, TAU)
			return
		_ticks.remove_at(0)
		_positions.remove_at(0)
		_aims.remove_at(0)
		if _ticks.size() == 1:
			position = _positions[0]
			aim = last_aim
			_aims[0] = aim


func _drop_key() -> void:
	_ticks.remove_at(0)
	_positions.remove_at(0)
	_aims.remove_at(0)
