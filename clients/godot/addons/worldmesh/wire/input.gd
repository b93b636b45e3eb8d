class_name WmInput
extends RefCounted
## One of the player's numbered inputs.

enum Tag { NOTHING, STEP, AIMED_STEP, COMMAND }

const TURN := 65536
const QUARTER_TURN := 16384
const FULL_STICK := 127.0

var tag := Tag.STEP
## The tick that the player was looking at.
var seen := 0
var stick := Vector2i.ZERO
var buttons := 0
## The yaw and the pitch, with 65,536 to a turn.
var aim := Vector2i.ZERO


## [param radians] is the yaw and the pitch. A step has no aim unless they are finite.
static func step(direction: Vector2, held: int, radians: Vector2) -> WmInput:
	var input := WmInput.new()
	input.stick = Vector2i((direction.limit_length() * FULL_STICK).round())
	input.buttons = held & 0xffff
	if radians.is_finite():
		input.tag = Tag.AIMED_STEP
		input.aim.x = roundi(fposmod(radians.x, TAU) / TAU * TURN) % TURN
		input.aim.y = roundi(clampf(radians.y / TAU * TURN, -QUARTER_TURN, QUARTER_TURN))
	return input


func is_step() -> bool:
	return tag == Tag.STEP or tag == Tag.AIMED_STEP


## Returns a step with this one's aim, and no stick and no buttons.
func idle() -> WmInput:
	var input := WmInput.new()
	input.tag = tag
	input.aim = aim
	return input


func write(to: WmWriter) -> void:
	var content := WmWriter.new()
	if tag != Tag.NOTHING:
		content.fixed(2, seen)
	if is_step():
		content.u8(stick.x).u8(stick.y).fixed(2, buttons)
	if tag == Tag.AIMED_STEP:
		content.fixed(2, aim.x).fixed(2, aim.y)
	to.part(tag, content)
