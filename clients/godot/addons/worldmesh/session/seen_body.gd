class_name WmSeenBody
extends WorldmeshBody
## Another body. While it is in view, [WmTracks] moves it, and it looks up its last place in [WmPlaces].

var alias := 0
var kind_number := 0

## Null unless the body is in view.
var _places: WmPlaces


func enter_view(places: WmPlaces, update: WmUpdate) -> void:
	_places = places
	alias = update.alias
	position = WorldmeshAxes.from_grains(update.grains)
	aim = update.aim
	is_moving = update.is_moving


## Keeps a copy of the last place, since the alias may pass to another body.
func leave_view() -> void:
	grains = _get_grains()
	last_aim = _get_last_aim()
	tick = _get_tick()
	_places = null


func _get_grains() -> Vector3i:
	return _places.grains[alias] if _places else super()


func _get_last_aim() -> Vector2:
	return _places.aims[alias] if _places else super()


func _get_tick() -> int:
	return int(_places.stood_at[alias]) if _places else super()
