class_name WmTracks
extends RefCounted
## Moves the bodies in view. Each is drawn a little in the past, between two places that it is known to have been.
##
## A body's track is a queue of keys. A key is a position and an aim, with the tick at which they are drawn.
##
## [method follow] and [method draw] loop over a whole crowd, so they work on flat arrays, as [WmPlaces] does. Those are
## also small enough to stay in the processor's cache.

## The most keys in a track.
const MAX_KEYS := 16
## A body that is seldom updated takes at most so many ticks from one place to the next.
const MAX_SPAN_TICKS := 30.0
## Does what [method WorldmeshAxes.from_grains] does, without a call.
const FROM_GRAINS := Basis(Vector3.RIGHT, Vector3.BACK, Vector3.UP) / WorldmeshAxes.GRAINS

var _places: WmPlaces

# These are by alias.
var _bodies: Array[WmSeenBody] = []
## What [WmPlaces] had for the track's last key.
var _stood_at := PackedFloat64Array()
var _moving := PackedByteArray()
## The track's first key, which is in the past, and its last.
var _first := PackedInt32Array()
var _last := PackedInt32Array()
## Each alias has a ring of so many keys, of which the track is a part. It grows as needed, and outlasts the body.
var _ring_size := PackedByteArray()

# These are by key.
var _ticks := PackedFloat64Array()
var _positions := PackedVector3Array()
var _aims := PackedVector2Array()
## The key that follows in the ring.
var _next := PackedInt32Array()

## The bodies in view and their aliases, in one order.
var _in_view: Array[WmSeenBody] = []
var _aliases := PackedInt32Array()


func _init(places: WmPlaces) -> void:
	_places = places
	for by_alias: Variant in [_bodies, _stood_at, _moving, _first, _last, _ring_size]:
		by_alias.resize(WmPlaces.ALIASES)


## Returns null if no body in view has that alias.
func body_of(alias: int) -> WmSeenBody:
	return _bodies[alias]


## Puts a body where that update has it enter the view. Its alias must be vacant.
func add(body: WmSeenBody, update: WmUpdate) -> void:
	var alias := update.alias
	assert(_bodies[alias] == null)
	_places.apply(update)
	body.enter_view(_places, update)
	_bodies[alias] = body
	_stood_at[alias] = update.stood_at
	_moving[alias] = int(update.is_moving)
	var key := _last[alias] if _ring_size[alias] > 0 else _new_key(alias)
	_first[alias] = key
	_last[alias] = key
	_ticks[key] = update.stood_at
	_positions[key] = body.position
	_aims[key] = body.aim
	_in_view.append(body)
	_aliases.append(alias)


func remove(body: WmSeenBody) -> void:
	body.leave_view()
	_places.vacate(body.alias)
	_bodies[body.alias] = null
	var index := _aliases.find(body.alias)
	_in_view.remove_at(index)
	_aliases.remove_at(index)


## Has each of those bodies walk on to where it has just been placed. [param drawn] is the tick on the screen.
func follow(aliases: PackedInt32Array, drawn: float) -> void:
	var grains := _places.grains
	var aims := _places.aims
	var stood_at := _places.stood_at
	var moving := _places.moving
	for alias in aliases:
		var arrives := stood_at[alias]
		var sets_out := _ticks[_last[alias]]
		# A body that walks on, and has kept the server's time so far, arrives just when it did there.
		if sets_out == _stood_at[alias] and drawn <= sets_out and sets_out < arrives and _moving[alias] & moving[alias]:
			_stood_at[alias] = arrives
		else:
			arrives = _plan_walk(alias, arrives, moving[alias], drawn)
		var key := _next[_last[alias]]
		if key == _first[alias]:
			key = _make_room(alias)
		_ticks[key] = arrives
		_positions[key] = FROM_GRAINS * Vector3(grains[alias])
		_aims[key] = aims[alias]
		_last[alias] = key


## Has a body in view appear at the place in that update, without crossing the ground between.
func jump(update: WmUpdate, drawn: float) -> void:
	# It stays where it is until the update's tick, and then gets a second key for the same tick.
	_places.stood_at[update.alias] = update.stood_at
	follow([update.alias], drawn)
	_places.apply(update)
	follow([update.alias], drawn)
	_bodies[update.alias].jumps += 1


## Sets each body's position and aim to those at that tick, and drops the keys that it has left behind.
func draw(drawn: float) -> void:
	var index := -1
	for body in _in_view:
		index += 1
		var alias := _aliases[index]
		var from := _first[alias]
		var last := _last[alias]
		if from == last:
			continue
		var to := _next[from]
		while _ticks[to] <= drawn:
			from = to
			if to == last:
				break
			to = _next[to]
		_first[alias] = from
		if from == to:
			body.position = _positions[to]
			body.aim = _aims[to]
			continue
		var share := maxf(inverse_lerp(_ticks[from], _ticks[to], drawn), 0.0)
		body.position = _positions[from].lerp(_positions[to], share)
		if _aims[from].distance_squared_to(_aims[to]) < PI * PI:
			body.aim = _aims[from].lerp(_aims[to], share)
		else:
			body.aim = _turn_the_short_way(_aims[from], _aims[to], share)


static func _turn_the_short_way(from: Vector2, to: Vector2, share: float) -> Vector2:
	return Vector2(wrapf(lerp_angle(from.x, to.x, share), 0.0, TAU), lerpf(from.y, to.y, share))


## Has a body wait at its last key until it should set out, and notes its new state. Returns the tick of its arrival.
func _plan_walk(alias: int, stood_at: float, moving: int, drawn: float) -> float:
	var last := _last[alias]
	var elapsed := stood_at - _stood_at[alias]
	var span := 1.0
	var sets_out := maxf(_ticks[last], drawn)
	if _moving[alias]:
		span = clampf(elapsed, 1.0, MAX_SPAN_TICKS)
	else:
		sets_out = maxf(sets_out, stood_at - 1.0)
	if sets_out > _ticks[last]:
		var key := _next[last] if _next[last] != _first[alias] else _make_room(alias)
		_ticks[key] = sets_out
		_positions[key] = _positions[last]
		_aims[key] = _aims[last]
		_last[alias] = key
	_stood_at[alias] = stood_at
	if moving != _moving[alias]:
		_moving[alias] = moving
		_bodies[alias].is_moving = moving != 0
	# A second update for one tick arrives no later than the first.
	return maxf(maxf(drawn + span, stood_at), sets_out + span * 0.5) if elapsed > 0.0 else sets_out


## Returns a free key after the last of a track that fills its ring. The longest track gives up its first key.
func _make_room(alias: int) -> int:
	var first := _first[alias]
	if _ring_size[alias] == MAX_KEYS:
		_first[alias] = _next[first]
		return first
	var key := _new_key(alias)
	_next[_last[alias]] = key
	_next[key] = first
	return key


## Returns one more key for that alias, which so far follows itself.
func _new_key(alias: int) -> int:
	var key := _next.size()
	_ticks.append(0.0)
	_positions.append(Vector3.ZERO)
	_aims.append(Vector2.ZERO)
	_next.append(key)
	_ring_size[alias] += 1
	return key
