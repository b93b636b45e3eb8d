class_name WmOwnState
extends RefCounted
## What one Snapshot says of the player's own body. Lengths are in grains.

const IS_CARRIED := 1
const IS_CONCEALED := 2

var tick := 0
## x, y and the height.
var grains := Vector3i.ZERO
var velocity := Vector2i.ZERO
var yaw := 0
var speed := 0.0
var last_input := 0
var waiting_steps := 0
var jumps := 0
var surplus := 0
var restores := 0
var is_carried := false
var is_concealed := false
var space := 0
var push_stride := Vector2i.ZERO
var push_ticks := 0
var steps_owed := 0

## The part that it was read from.
var _bytes := PackedByteArray()
var _has_push := false


static func read(from: WmReader, gateway_tick: int) -> WmOwnState:
	var own := WmOwnState.new()
	own._bytes = from.rest()
	own.tick = gateway_tick - from.sint(53)
	own.grains = Vector3i(from.sint(), from.sint(), 0)
	own.velocity = Vector2i(from.sint(16), from.sint(16))
	own.yaw = from.u16()
	own.speed = from.f32()
	if not is_finite(own.speed) or own.speed < 0.0:
		from.fail("the player has the invalid speed %s" % own.speed)
	own.last_input = from.uint(WmReader.MAX_U32)
	own.waiting_steps = from.optional_u8()
	own.jumps = from.optional_u8()
	own.surplus = from.optional_u8()
	own.restores = from.optional_u8()
	var flags := from.optional_u8()
	own.is_carried = flags & IS_CARRIED != 0
	own.is_concealed = flags & IS_CONCEALED != 0
	own.space = from.uint(WmReader.MAX_U32) if from.has_more() else 0
	own.grains.z = from.sint() if from.has_more() else 0
	return own


## Whether that part, in the same tick and without a Push, says just what this does.
func is_repeated_by(part: WmReader) -> bool:
	return not _has_push and part.rest() == _bytes


func read_push(from: WmReader) -> void:
	_has_push = true
	push_stride = Vector2i(from.sint(16), from.sint(16))
	push_ticks = from.uint(WmReader.MAX_U32)
	steps_owed = from.uint(0xff)
