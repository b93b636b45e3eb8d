class_name WmPolygon
extends WorldmeshPolygon
## A polygon of a level in whole grains, in which a step is exact.

const IS_CLOSED := 1
const MAX_VERTICES := 256
const MIN_EDGES := 3
const MAX_EDGES := 16
const MAX_TRIANGLES := 512
const MAX_COORDINATE := 1 << 30
## From the first vertex to any other, along each axis.
const MAX_SPAN := 1 << 16

## The corners, and then the first again. So edge n runs from point n to point n + 1.
var outline: Array[Vector2i] = []
var least := Vector2i.MAX
var greatest := Vector2i.MIN

var _points: Array[Vector2i] = []
var _heights := PackedInt64Array()
## The places of three vertices for each triangle.
var _faces := PackedByteArray()


## Returns a number that is positive if [param point] is on the inner side of an edge from [param a] to [param b].
static func side(a: Vector2i, b: Vector2i, point: Vector2i) -> int:
	return (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x)


## The result is rounded down, and so may lie just beside the edge.
static func nearest(a: Vector2i, b: Vector2i, point: Vector2i) -> Vector2i:
	var edge := b - a
	var whole := edge.length_squared()
	var along := clampi(edge.x * (point.x - a.x) + edge.y * (point.y - a.y), 0, whole)
	whole = maxi(whole, 1)
	return a + Vector2i(WmMap.floor_divide(edge.x * along, whole), WmMap.floor_divide(edge.y * along, whole))


## The polygon must not be used if [param from] has failed.
func _init(own_number: int, from: WmReader) -> void:
	number = own_number
	is_closed = from.u8() & IS_CLOSED != 0
	_read_vertices(from)
	for item in from.list(MAX_EDGES):
		neighbours.append(item.uint(WmReader.MAX_U32) - 1)
	if neighbours.size() < MIN_EDGES or neighbours.size() > _points.size():
		from.fail("a polygon has fewer than %d edges, or more edges than vertices" % MIN_EDGES)
	for item in from.list(MAX_TRIANGLES):
		_faces.append_array(item.take(3))
	for place in _faces:
		if place >= _points.size():
			from.fail("a polygon names a vertex that it lacks")
	if from.is_ok():
		_measure()


## Its edges count as inside.
func holds(point: Vector2i) -> bool:
	if point != point.clamp(least, greatest):
		return false
	for edge in neighbours.size():
		if side(outline[edge], outline[edge + 1], point) < 0:
			return false
	return true


## Rounding leaves slivers between the triangles and the edges. A point there goes by the triangle it is least outside.
func height_at(point: Vector2i) -> int:
	var height := _heights[0]
	var best := 1
	for first in range(0, _faces.size(), 3):
		var a := _faces[first]
		var b := _faces[first + 1]
		var c := _faces[first + 2]
		var of_a := side(_points[b], _points[c], point)
		var of_b := side(_points[c], _points[a], point)
		var of_c := side(_points[a], _points[b], point)
		var lowest := mini(mini(0, of_a), mini(of_b, of_c))
		if first > 0 and lowest <= best:
			continue
		best = lowest
		of_b = maxi(of_b, 0)
		of_c = maxi(of_c, 0)
		var rise := of_b * (_heights[b] - _heights[a]) + of_c * (_heights[c] - _heights[a])
		height = _heights[a] + WmMap.floor_divide(rise, maxi(maxi(of_a, 0) + of_b + of_c, 1))
		if best == 0:
			break
	return height


func _read_vertices(from: WmReader) -> void:
	var vertex := PackedInt64Array([0, 0, 0])
	var first := PackedInt64Array()
	for item in from.list(MAX_VERTICES):
		for axis in 3:
			vertex[axis] += item.sint()
			if first.size() == axis:
				first.append(vertex[axis])
			if absi(first[axis]) > MAX_COORDINATE or absi(vertex[axis] - first[axis]) > MAX_SPAN:
				from.fail("a polygon is too large, or too far out")
		_points.append(Vector2i(vertex[0], vertex[1]))
		_heights.append(vertex[2])


func _measure() -> void:
	for corner in neighbours.size():
		outline.append(_points[corner])
		least = least.min(_points[corner])
		greatest = greatest.max(_points[corner])
		corners.append(_in_units(corner))
	outline.append(_points[0])
	for place in _faces:
		triangles.append(_in_units(place))


func _in_units(vertex: int) -> Vector3:
	return WorldmeshAxes.from_grains(Vector3i(_points[vertex].x, _points[vertex].y, _heights[vertex]))
