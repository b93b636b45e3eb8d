class_name WmLevel
extends WmMap
## The polygons of a level that have come, and how a step moves over them.

const MAX_POLYGONS := 1 << 20
const MAX_POLYGONS_IN_NOTE := 64
## A step is taken in parts that are shorter than this along each axis.
const PART_GRAINS := 128
## The polygons that one part looks at.
const MAX_VISITED := 32
## A polygon that is further above or below a body than this is another floor than the body's.
const SAME_FLOOR_GRAINS := 64
## Polygons are listed by the squares with this side that they touch.
const SQUARE_GRAINS := 4096

var polygons: Dictionary[int, WmPolygon] = {}

var _squares: Dictionary[Vector2i, Array] = {}
## Where the step that is being worked out has got to.
var _point := Vector2i.ZERO
var _polygon: WmPolygon
## Whether that step has met an edge whose neighbour has yet to come.
var _has_gap := false


static func read_polygons(from: WmReader) -> Array[WmPolygon]:
	var first := from.uint(WmReader.MAX_U32)
	var all: Array[WmPolygon] = []
	for item in from.list(MAX_POLYGONS_IN_NOTE):
		all.append(WmPolygon.new(first + all.size(), item.sized()))
	return all


## Replaces an earlier polygon with its number.
func add(polygon: WmPolygon) -> void:
	var earlier: WmPolygon = polygons.get(polygon.number)
	if earlier:
		for square in _squares_of(earlier):
			_squares[square].erase(earlier)
	polygons[polygon.number] = polygon
	for square in _squares_of(polygon):
		_squares.get_or_add(square, []).append(polygon)


## Where no polygon is, one may be yet to come.
func floor_at(point: Vector2i) -> int:
	var found := -1
	for polygon in _floors_at(point):
		found = maxi(found, 0 if polygon.is_closed else 1)
	return found


## Whether every polygon that the step depends on has come.
func knows_step(from: Vector3i, stride: Vector2i) -> bool:
	var start := _locate(from)
	if not start or absi(start.height_at(Vector2i(from.x, from.y)) - from.z) > SAME_FLOOR_GRAINS:
		return false
	step(from, stride)
	return not _has_gap


## Nothing stops a step that begins on no polygon.
func step(from: Vector3i, stride: Vector2i) -> Vector3i:
	_point = Vector2i(from.x, from.y)
	_polygon = _locate(from)
	_has_gap = false
	if not _polygon:
		return from + Vector3i(stride.x, stride.y, 0)
	var parts := count_parts(stride, PART_GRAINS)
	for part in parts:
		_slide(_point, _point + share(stride, part, parts))
	return Vector3i(_point.x, _point.y, _polygon.height_at(_point))


func _square_at(point: Vector2i) -> Vector2i:
	return Vector2i(floor_divide(point.x, SQUARE_GRAINS), floor_divide(point.y, SQUARE_GRAINS))


func _squares_of(polygon: WmPolygon) -> Array[Vector2i]:
	var first := _square_at(polygon.least)
	var last := _square_at(polygon.greatest)
	var squares: Array[Vector2i] = []
	for row in range(first.y, last.y + 1):
		for column in range(first.x, last.x + 1):
			squares.append(Vector2i(column, row))
	return squares


func _floors_at(point: Vector2i) -> Array[WmPolygon]:
	var floors: Array[WmPolygon] = []
	for polygon: WmPolygon in _squares.get(_square_at(point), []):
		if polygon.holds(point):
			floors.append(polygon)
	return floors


## Returns the polygon that a body stands on. One who leans on a closed door is outside it.
func _locate(at: Vector3i) -> WmPolygon:
	var point := Vector2i(at.x, at.y)
	var floors := _floors_at(point)
	if floors.size() == 1:
		return floors[0]
	var best: WmPolygon = null
	var best_rank := []
	for polygon in floors:
		var rank := [absi(polygon.height_at(point) - at.z), int(polygon.is_closed), polygon.number]
		if not best or rank < best_rank:
			best = polygon
			best_rank = rank
	return best


## Goes to [param to] if that can be reached, and otherwise to the nearest point beside a wall that is no further away.
func _slide(from: Vector2i, to: Vector2i) -> void:
	# The margin makes up for rounding.
	var reach := 2 * from.distance_squared_to(to) + 8
	var queue: Array[WmPolygon] = [_polygon]
	var visited := 0
	while visited < queue.size():
		var polygon := queue[visited]
		visited += 1
		if polygon.holds(to):
			_point = to
			_polygon = polygon
			return
		for edge in polygon.neighbours.size():
			var a := polygon.outline[edge]
			var b := polygon.outline[edge + 1]
			if WmPolygon.nearest(a, b, from).distance_squared_to(from) > reach:
				continue
			var beyond: WmPolygon = polygons.get(polygon.neighbours[edge])
			if not beyond and polygon.neighbours[edge] >= 0:
				_has_gap = true
			# One on whom a door has closed may walk out.
			if beyond and (not beyond.is_closed or queue[0].is_closed):
				if queue.size() < MAX_VISITED and not queue.has(beyond):
					queue.append(beyond)
			elif WmPolygon.side(a, b, to) < 0:
				_try_around(WmPolygon.nearest(a, b, to), polygon, from, to)


## Tries a point on a wall and the eight around it, row by row.
func _try_around(middle: Vector2i, polygon: WmPolygon, from: Vector2i, to: Vector2i) -> void:
	for dy in range(-1, 2):
		for dx in range(-1, 2):
			var point := middle + Vector2i(dx, dy)
			if point.distance_squared_to(to) >= _point.distance_squared_to(to):
				continue
			if point.distance_squared_to(from) <= from.distance_squared_to(to) and polygon.holds(point):
				_point = point
				_polygon = polygon
