class_name WmPrediction
extends RefCounted
## Where the player's body will stand, starting from one Snapshot. Lengths are in grains.

## x, y and the height.
var grains := Vector3i.ZERO
var push_ticks := 0
var steps_owed := 0

var _own: WmOwnState
var _world: WorldmeshWorld
var _maps: WmMaps


func _init(own: WmOwnState, world: WorldmeshWorld, maps: WmMaps) -> void:
	_own = own
	_world = world
	_maps = maps
	grains = own.grains
	push_ticks = own.push_ticks
	steps_owed = own.steps_owed


func apply(stick: Vector2i) -> void:
	if steps_owed > 0:
		steps_owed -= 1
		return
	var stride := _own.push_stride if push_ticks > 0 else _stride_for(stick)
	push_ticks = maxi(push_ticks - 1, 0)
	var space := _world.schema.space_of(_own.space)
	if not _own.is_carried and space.ground != WorldmeshSpace.Ground.UNKNOWN:
		grains = WmMovement.advance(grains, stride, space, _maps.of(_own.space, space))


## Whether a step would walk in a part of a level that has yet to come.
func lacks_floor_for(stick: Vector2i) -> bool:
	var space := _world.schema.space_of(_own.space)
	if space.ground != WorldmeshSpace.Ground.POLYGONS or _own.is_carried:
		return false
	var level := _maps.of(_own.space, space) as WmLevel
	return not level or not level.knows_step(grains, _stride_for(stick))


func _stride_for(stick: Vector2i) -> Vector2i:
	return WmMovement.stride(stick, minf(_own.speed, _world.top_speed), _world.tick_hz)
