class_name WmMaps
extends RefCounted
## What has come of the open world's map, and of that of the latest other space.
##
## Maps outlast a connection, so that no wall vanishes while the next gateway sends it again.

const OPEN_WORLD := 0

var _by_space: Dictionary[int, WmMap] = {}
## Those that came on an earlier connection.
var _earlier: Array[WmMap] = []
var _events: WmEvents


func _init(events: WmEvents) -> void:
	_events = events


## Returns null if nothing has come. What came while the schema gave the space another ground counts for nothing.
func of(number: int, space: WorldmeshSpace) -> WmMap:
	var map: WmMap = _by_space.get(number)
	if map is WmTerrain:
		return map if map.side == space.tile_grains else null
	return map if space.ground == WorldmeshSpace.Ground.POLYGONS else null


func read_terrain(from: WmReader, schema: WorldmeshSchema) -> void:
	var number := from.uint(WmReader.MAX_U32)
	var space := schema.space_of(number)
	if space.ground != WorldmeshSpace.Ground.TILES:
		return
	if not of(number, space):
		_keep(number, WmTerrain.new(space.tile_grains))
	var area := (_by_space[number] as WmTerrain).read_chunk(from)
	_events.add_if_read(from, [&"terrain_changed", number, area])


func read_polygons(from: WmReader, schema: WorldmeshSchema) -> void:
	var number := from.uint(WmReader.MAX_U32)
	var polygons := WmLevel.read_polygons(from)
	var space := schema.space_of(number)
	if not from.is_ok() or polygons.is_empty() or space.ground != WorldmeshSpace.Ground.POLYGONS:
		return
	if not of(number, space) or _by_space[number] in _earlier:
		_keep(number, WmLevel.new())
	var level: WmLevel = _by_space[number]
	var area := Rect2(polygons[0].least / WorldmeshAxes.GRAINS, Vector2.ZERO)
	for polygon in polygons:
		level.add(polygon)
		area = area.expand(polygon.least / WorldmeshAxes.GRAINS)
		area = area.expand((polygon.greatest + Vector2i.ONE) / WorldmeshAxes.GRAINS)
	if level.polygons.size() > WmLevel.MAX_POLYGONS:
		from.fail("a level has more than %d polygons" % WmLevel.MAX_POLYGONS)
	_events.add([&"terrain_changed", number, area])


## A level is kept only until its polygons come again. A patch may have replaced it meanwhile, by one with fewer.
func note_welcome() -> void:
	_earlier.assign(_by_space.values())


func clear() -> void:
	_by_space.clear()
	_events.add([&"maps_changed"])


func _keep(number: int, map: WmMap) -> void:
	for known: int in _by_space.keys():
		if number != OPEN_WORLD and known != OPEN_WORLD:
			_by_space.erase(known)
	_by_space[number] = map
