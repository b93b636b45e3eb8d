class_name WmMovement
## One step, rounded at every operation as the server rounds it, so that a prediction is exact.
##
## GDScript's floats have 64 bits and the server's 32. Lengths are in grains, and a [Vector3i] is x, y and the height.

const MAX_STRIDE := 32767
## No gateway puts a body further out.
const FARTHEST := 1 << 30


static func stride(stick: Vector2i, speed: float, tick_hz: int) -> Vector2i:
	var velocity := _times(_cut(_over(PackedFloat32Array([stick.x, stick.y]), 127.0), 1.0), speed)
	var exact := _times(_cut(velocity, speed), _f32(WorldmeshAxes.GRAINS / tick_hz))
	return Vector2i(_whole(exact[0]), _whole(exact[1]))


## Returns where a stride ends. A wall of [param map], or the edge of the space, stops the part of it that meets them.
static func advance(from: Vector3i, by: Vector2i, space: WorldmeshSpace, map: WmMap) -> Vector3i:
	var start := Vector2i(from.x, from.y)
	if not space.has_grains(start) or start != start.clampi(-FARTHEST, FARTHEST - 1):
		return from
	var to := (start + by).clamp(space.min_grains, space.max_grains - Vector2i.ONE)
	if to == start:
		return from
	return map.step(from, to - start) if map else Vector3i(to.x, to.y, from.z)


static func _f32(number: float) -> float:
	return PackedFloat32Array([number])[0]


static func _times(vector: PackedFloat32Array, factor: float) -> PackedFloat32Array:
	return PackedFloat32Array([vector[0] * factor, vector[1] * factor])


static func _over(vector: PackedFloat32Array, divisor: float) -> PackedFloat32Array:
	return PackedFloat32Array([vector[0] / divisor, vector[1] / divisor])


static func _cut(vector: PackedFloat32Array, longest: float) -> PackedFloat32Array:
	var squared := _f32(_f32(vector[0] * vector[0]) + _f32(vector[1] * vector[1]))
	return _times(_over(vector, _f32(sqrt(squared))), longest) if squared > _f32(longest * longest) else vector


static func _whole(part: float) -> int:
	return int(clampf(part, -MAX_STRIDE - 1, MAX_STRIDE))
