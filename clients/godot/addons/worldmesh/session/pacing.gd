class_name WmPacing
extends RefCounted
## Keeps steps from piling up at the body, where they would be a lag that lasts for as long as the player walks.

## Steps are skipped until the body has applied this input.
var _skips_until := 0
## The body's surplus does not show the last skip until it has applied this one.
var _shows_after := 0


func note_surplus(surplus: int, last_input: int) -> void:
	if last_input >= maxi(_skips_until, _shows_after):
		_skips_until = last_input + surplus


## Whether to skip a step that would follow so many pending inputs.
func skips(last_input: int, pending: int) -> bool:
	if last_input >= _skips_until or pending == 0:
		return false
	_shows_after = last_input + pending + 1
	return true
