class_name WorldmeshAxes
## Converts between the world's axes and Godot's.
##
## The world has x and y on the ground, and a height. In 2D those are Godot's x and y, and a yaw is a
## [member Node2D.rotation]. In 3D the world's y is Godot's z, and the height is Godot's y.

## The server counts lengths in grains, of which a unit has so many.
const GRAINS := 256.0


static func to_3d(ground: Vector2, height := 0.0) -> Vector3:
	return Vector3(ground.x, height, ground.y)


static func to_ground(position: Vector3) -> Vector2:
	return Vector2(position.x, position.z)


## Converts the protocol's x, y and height in grains to a position in Godot's 3D axes, in units.
static func from_grains(grains: Vector3i) -> Vector3:
	return Vector3(grains.x, grains.z, grains.y) / GRAINS


## Returns the rotation about Godot's y axis that points a node's front, which is -z, along that yaw.
static func rotation_y(yaw: float) -> float:
	return -yaw - PI / 2.0


## Returns the yaw and the pitch of a direction in Godot's 3D axes, such as [code]-camera.global_basis.z[/code].
static func aim_along(direction: Vector3) -> Vector2:
	var ground := to_ground(direction)
	return Vector2(ground.angle(), atan2(direction.y, ground.length()))
