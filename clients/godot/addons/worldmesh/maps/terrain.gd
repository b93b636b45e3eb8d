class_name WmTerrain
extends WmMap
## The chunks of a map of tiles that have come, and how their walls stop a step.

const CHUNK_TILES := 32
const MAX_CHUNKS := 1 << 20

var side: int

## For each row of a chunk, four bytes with a bit for each tile that is floor.
var _chunks: Dictionary[Vector2i, PackedByteArray] = {}


func _init(tile_grains: int) -> void:
	side = tile_grains


## Returns the ground that the chunk covers, in units.
func read_chunk(from: WmReader) -> Rect2:
	var chunk := from.point()
	var rows := from.take(4 * CHUNK_TILES)
	if _chunks.size() == MAX_CHUNKS and not _chunks.has(chunk):
		from.fail("a map has more than %d chunks" % MAX_CHUNKS)
	if from.is_ok():
		_chunks[chunk] = rows
	var size := CHUNK_TILES * side / WorldmeshAxes.GRAINS
	return Rect2(chunk * size, Vector2(size, size))


func floor_at(point: Vector2i) -> int:
	var column := floor_divide(point.x, side)
	var row := floor_divide(point.y, side)
	var chunk := Vector2i(floor_divide(column, CHUNK_TILES), floor_divide(row, CHUNK_TILES))
	if not _chunks.has(chunk):
		return -1
	return (_chunks[chunk].decode_u32(4 * posmod(row, CHUNK_TILES)) >> posmod(column, CHUNK_TILES)) & 1


## What has not come counts as floor.
func step(from: Vector3i, stride: Vector2i) -> Vector3i:
	var at := Vector2i(from.x, from.y)
	var parts := count_parts(stride, side)
	for part in parts:
		var by := share(stride, part, parts)
		for axis in 2:
			var low := floor_divide(at[axis], side) * side
			at[axis] += by[axis]
			if floor_at(at) == 0:
				at[axis] = clampi(at[axis], low, low + side - 1)
	return Vector3i(at.x, at.y, from.z)
