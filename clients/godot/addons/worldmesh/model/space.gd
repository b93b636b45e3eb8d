class_name WorldmeshSpace
extends RefCounted
## The open world, a zone, or the template of an instance.

## A level has polygons. On a ground that this client does not know, it predicts no steps.
enum Ground { OPEN, TILES, POLYGONS, UNKNOWN }

## Empty for a space that the schema lacks.
var name := ""
var ground := Ground.UNKNOWN
var min_grains := Vector2i.MIN
## The first coordinates that lie outside.
var max_grains := Vector2i.MAX
var tile_grains := 0

## In units.
var bounds: Rect2:
	get:
		var start := min_grains / WorldmeshAxes.GRAINS
		return Rect2(start, max_grains / WorldmeshAxes.GRAINS - start)

## The side of a tile in units, or 0 unless the ground is tiles. Tiles lie on a grid from the origin.
var tile_size: float:
	get:
		return tile_grains / WorldmeshAxes.GRAINS


func has_grains(point: Vector2i) -> bool:
	return point == point.clamp(min_grains, max_grains - Vector2i.ONE)
