class_name WorldmeshPolygon
extends RefCounted
## A convex piece of a level's floor. Positions are in units, in Godot's 3D axes.

var number := 0
## Whether it lies in a door that is closed.
var is_closed := false
var corners := PackedVector3Array()
## For each corner: the number of the polygon beyond the edge to the next corner, or -1 if that edge is a wall.
var neighbours := PackedInt64Array()
## Three vertices for each triangle. They cover the polygon, and face upwards in a [Mesh].
var triangles := PackedVector3Array()
