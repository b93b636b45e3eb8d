class_name WorldmeshBody
extends RefCounted
## A body in the world. The same object is updated for as long as the body is in view.
##
## Lengths are in units. Angles are in radians, and [WorldmeshAxes] converts them for 3D.

## Where to draw it in this frame, in Godot's 3D axes.
var position := Vector3.ZERO
## The yaw and the pitch to draw in this frame. The yaw goes from the x axis towards the y axis, and the pitch upwards.
var aim := Vector2.ZERO
## It uses all 64 bits, so it may be negative. See [WorldmeshUnsigned].
var id := 0
var kind := ""
## Those that this client may see, by name. A generated type's [code]from_value[/code] reads them.
var fields := {}
## Where the server last had it: the world's x, y and height, in grains.
var grains := Vector3i.ZERO:
	get = _get_grains
## The yaw and the pitch that it had there.
var last_aim := Vector2.ZERO:
	get = _get_last_aim
## The tick at which it stood there.
var tick := 0:
	get = _get_tick
var is_moving := false
## Changes with each teleport, journey, and restore after a crash.
var jumps := 0

## Where to draw it in 2D.
var ground_position: Vector2:
	get:
		return Vector2(position.x, position.z)


# The bodies in view override these three.
func _get_grains() -> Vector3i:
	return grains


func _get_last_aim() -> Vector2:
	return last_aim


func _get_tick() -> int:
	return tick
