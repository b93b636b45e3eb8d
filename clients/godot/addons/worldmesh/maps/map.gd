@abstract class_name WmMap
extends RefCounted
## As much of a space's map as has come. Lengths are in grains, and a [Vector3i] is x, y and the height.

## Returns where a step ends.
@abstract func step(from: Vector3i, stride: Vector2i) -> Vector3i

## Returns 1 where a body can stand at some height, 0 where none can, and -1 where the map has not come.
@abstract func floor_at(point: Vector2i) -> int


## Divides by a positive number, and rounds down. GDScript's own division rounds towards zero.
static func floor_divide(number: int, divisor: int) -> int:
	@warning_ignore("integer_division")
	return (number - posmod(number, divisor)) / divisor


## Returns one of the [param parts] nearly equal parts of a stride.
static func share(stride: Vector2i, part: int, parts: int) -> Vector2i:
	@warning_ignore("integer_division")
	return stride * (part + 1) / parts - stride * part / parts


## Returns in how many parts a stride is taken, so that each is shorter than [param longest] along each axis.
static func count_parts(stride: Vector2i, longest: int) -> int:
	return 1 + floor_divide(maxi(absi(stride.x), absi(stride.y)), longest)
