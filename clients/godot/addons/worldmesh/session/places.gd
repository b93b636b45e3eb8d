class_name WmPlaces
extends RefCounted
## Where the server last had each body in view, as read from updates and blocks.
##
## In GDScript a call, or a member of another object, costs as much as many operators do. So the loops over a crowd read
## the bytes themselves, and write to flat arrays.

const ALIASES := 1 << 14
const IS_MOVING := 1 << 14
const HAS_EXTRAS := 1 << 15
const UPDATE_BYTES := 6
const SHORT_ENTRY_BYTES := 3
## The aims of one step of yaw, and of one of pitch.
const YAW_STEP := Vector2(TAU / 256.0, 0.0)
const PITCH_STEP := Vector2(0.0, TAU / 256.0)
## The usual extras are at most an age, a pitch, and a height of four bytes.
const MAX_USUAL_EXTRAS := 6
## By the size of such extras, the bits that they take of a little-endian number.
const EXTRAS_BITS: PackedInt64Array = [0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff]
## By the same size, the top bits that the height's bytes have: each but the last says that another follows.
const HEIGHT_TOP_BITS: PackedInt64Array = [0, 0, 0, 0, 0x80, 0x8080, 0x808080]
## An alias without a body counts as placed at this tick, so that every update is too old for it.
const VACANT := (1 << 63) - 1

## For each byte, the numbers of the bits that it has set.
static var _bits_of := _list_bits()

## Positions come in steps of so many grains. It is a power of two.
var step := 1

# These five are by alias.
var grains: Array[Vector3i] = []
var aims := PackedVector2Array()
## The tick at which the body stood there. It is a float, as the tick on the screen is.
var stood_at := PackedFloat64Array()
## 1 for a body that is moving, or else 0.
var moving := PackedByteArray()
## The tick of the last message that has placed the body. A datagram that is no newer leaves the body alone: it may
## even be meant for the body that had the alias before.
var placed_at := PackedInt64Array()

## That of the message that is being read.
var _tick := 0
## The least position that 12 bits can give, in steps. It is 2,048 short of that message's anchor.
var _least_x := 0
var _least_y := 0
## The middle of that step, in grains.
var _origin_x := 0
var _origin_y := 0


func _init() -> void:
	for by_alias: Variant in [grains, aims, stood_at, moving, placed_at]:
		by_alias.resize(ALIASES)
	placed_at.fill(VACANT)


## Sets the tick and the anchor, in grains, of the updates that follow.
func begin_message(tick: int, anchor: Vector2i) -> void:
	_tick = tick
	_least_x = floori(anchor.x / float(step)) - 2048
	_least_y = floori(anchor.y / float(step)) - 2048
	_origin_x = _least_x * step + (step >> 1)
	_origin_y = _least_y * step + (step >> 1)


## Reads an update of any form, without applying it.
func read_update(from: WmReader) -> WmUpdate:
	var head := from.u16()
	var packed := from.u32()
	var update := WmUpdate.new()
	var x := _origin_x + ((packed - _least_x) & 4095) * step
	var y := _origin_y + (((packed >> 12) - _least_y) & 4095) * step
	update.alias = head % ALIASES
	update.grains = Vector3i(x, y, 0)
	update.aim = YAW_STEP * (packed >> 24)
	update.stood_at = _tick
	update.is_moving = head & IS_MOVING != 0
	if head & HAS_EXTRAS:
		var extras := from.sized()
		update.stood_at -= extras.optional_u8()
		if extras.has_more():
			update.aim += PITCH_STEP * extras.i8()
		if extras.has_more():
			update.grains.z = extras.sint()
		if extras.has_more():
			update.grains = Vector3i(extras.i32(), extras.i32(), update.grains.z)
	return update


## Applies an update, however old it is.
func apply(update: WmUpdate) -> void:
	var alias := update.alias
	grains[alias] = update.grains
	aims[alias] = update.aim
	stood_at[alias] = update.stood_at
	moving[alias] = int(update.is_moving)
	placed_at[alias] = _tick


func vacate(alias: int) -> void:
	placed_at[alias] = VACANT


## Applies a datagram's updates. Returns the aliases of the bodies that it has placed.
func read_updates(from: WmReader) -> PackedInt32Array:
	var placed := PackedInt32Array()
	# The padding lets a whole update be loaded before its length is checked.
	var padded := from.data.duplicate()
	padded.resize(padded.size() + 16)
	from.at = _read_usual_updates(padded, from.at, from.end, placed)
	while from.has_more():
		var update := read_update(from)
		if from.is_ok() and placed_at[update.alias] < _tick:
			apply(update)
			placed.append(update.alias)
		from.at = _read_usual_updates(padded, from.at, from.end, placed)
	return placed


## The same for a block.
func read_block(from: WmReader) -> PackedInt32Array:
	var first := from.uint(ALIASES - 1)
	var its_tick := float(_tick - from.u8())
	var size := from.u8()
	if size < SHORT_ENTRY_BYTES:
		from.fail("a block has entries of %d bytes" % size)
	var aliases := _aliases_in(from.bytes(), first)
	var entries := from.take(aliases.size() * size)
	if not from.is_ok():
		return PackedInt32Array()
	# A mask may reach beyond the last alias.
	aliases.resize(aliases.bsearch(ALIASES))
	if size == SHORT_ENTRY_BYTES:
		return _read_short_entries(aliases, entries, its_tick)
	return _read_long_entries(aliases, entries, size, its_tick)


## Of all the positions with an entry's 8 low bits, takes the one nearest to the body's last.
func _read_short_entries(aliases: PackedInt32Array, entries: PackedByteArray, its_tick: float) -> PackedInt32Array:
	var placed := PackedInt32Array()
	var middle := step >> 1
	var reach := 127 * step
	var high_bits := -256 * step
	var at := -SHORT_ENTRY_BYTES
	for alias in aliases:
		at += SHORT_ENTRY_BYTES
		if placed_at[alias] >= _tick:
			continue
		var low_x := entries[at] * step
		var low_y := entries[at + 1] * step
		grains[alias] = Vector3i(
			((grains[alias].x + reach - low_x) & high_bits) + low_x + middle,
			((grains[alias].y + reach - low_y) & high_bits) + low_y + middle,
			0
		)
		aims[alias] = YAW_STEP * entries[at + 2]
		stood_at[alias] = its_tick
		moving[alias] = 1
		placed_at[alias] = _tick
		placed.append(alias)
	return placed


## Of all the positions with an entry's 12 low bits, takes the one nearest to the anchor.
func _read_long_entries(
	aliases: PackedInt32Array, entries: PackedByteArray, size: int, its_tick: float
) -> PackedInt32Array:
	var placed := PackedInt32Array()
	var at := -size
	for alias in aliases:
		at += size
		if placed_at[alias] >= _tick:
			continue
		var packed := entries.decode_u32(at)
		grains[alias] = Vector3i(
			_origin_x + ((packed - _least_x) & 4095) * step, _origin_y + (((packed >> 12) - _least_y) & 4095) * step, 0
		)
		aims[alias] = YAW_STEP * (packed >> 24)
		stood_at[alias] = its_tick
		moving[alias] = 1
		placed_at[alias] = _tick
		placed.append(alias)
	return placed


## Applies updates until one is cut short or has unusual extras, such as a whole point. Returns where that one begins.
func _read_usual_updates(data: PackedByteArray, at: int, end: int, placed: PackedInt32Array) -> int:
	var now := float(_tick)
	while at < end:
		var head := data.decode_u16(at)
		var packed := data.decode_u32(at + 2)
		var extras := 0
		var height := 0
		if head & HAS_EXTRAS:
			var size := data[at + UPDATE_BYTES]
			var next := at + size + (UPDATE_BYTES + 1)
			if size > MAX_USUAL_EXTRAS or next > end:
				break
			extras = data.decode_s64(next - size) & EXTRAS_BITS[size]
			height = (extras >> 16) ^ HEIGHT_TOP_BITS[size]
			if height & 0x80808080:
				break
			# This closes the gaps between the height's digits of 7 bits: first in each pair, then between the pairs.
			height -= (height & 0x7f007f00) >> 1
			height -= (height >> 16) * 0xc000
			at = next
		elif at + UPDATE_BYTES <= end:
			at += UPDATE_BYTES
		else:
			break
		var alias := head & (ALIASES - 1)
		if placed_at[alias] >= _tick:
			continue
		grains[alias] = Vector3i(
			_origin_x + ((packed - _least_x) & 4095) * step,
			_origin_y + (((packed >> 12) - _least_y) & 4095) * step,
			(height >> 1) ^ -(height & 1)
		)
		aims[alias] = YAW_STEP * (packed >> 24) + PITCH_STEP * (((extras >> 8) & 0x7f) - ((extras >> 8) & 0x80))
		stood_at[alias] = now - (extras & 0xff)
		moving[alias] = (head >> 14) & 1
		placed_at[alias] = _tick
		placed.append(alias)
	return at


func _aliases_in(mask: PackedByteArray, first: int) -> PackedInt32Array:
	var aliases := PackedInt32Array()
	for byte in mask:
		for bit in _bits_of[byte]:
			aliases.append(first + bit)
		first += 8
	return aliases


static func _list_bits() -> Array[PackedByteArray]:
	var lists: Array[PackedByteArray] = []
	for byte in 256:
		lists.append(PackedByteArray(range(8).filter(func(bit: int) -> bool: return byte & (1 << bit) != 0)))
	return lists
