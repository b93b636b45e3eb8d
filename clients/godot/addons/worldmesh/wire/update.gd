class_name WmUpdate
extends RefCounted
## Where one body in view has stood.

var alias := 0
## x, y and the height.
var grains := Vector3i.ZERO
## The yaw and the pitch, in radians.
var aim := Vector2.ZERO
## The tick at which it stood there.
var stood_at := 0
var is_moving := false
