extends WmLink
## A link whose other end is the test. It says what the vectors' gateway would: the player is 7, at 20 ticks a second.

const Suite := preload("suite.gd")
const PLAYER := 7

static var _vectors := {}

var url := ""
## What the client has sent.
var messages: Array[PackedByteArray] = []
var datagrams: Array[PackedByteArray] = []
## The code with which the client has closed, or -1.
var closed_with := -1
var tick := 100
var last_input := 0
## The player's, in grains.
var place := Vector2i(0, 1000)
var speed := 8.0
var jumps := 0

var _snapshots := 0
var _waiting: Array[PackedByteArray] = []


static func vectors() -> Dictionary:
	if _vectors.is_empty():
		_vectors = Suite.read_vectors()
	return _vectors


static func sint(to: WmWriter, number: int) -> WmWriter:
	return to.uint(2 * number if number >= 0 else -2 * number - 1)


## An update whose extras have the whole position.
static func update(alias: int, at: Vector3i, is_moving := true, yaw := 0) -> WmWriter:
	var extras := sint(WmWriter.new().u8(0).u8(0), at.z).point(Vector2i(at.x, at.y))
	return WmWriter.new().fixed(2, alias | int(is_moving) << 14 | 1 << 15).fixed(4, yaw << 24).bytes(extras.data)


func poll() -> Array[PackedByteArray]:
	var packets := _waiting
	_waiting = []
	if state == State.OPENING:
		state = State.OPEN
	return packets


func send(lane: Lane, bytes: PackedByteArray) -> void:
	(messages if lane == Lane.STREAM else datagrams).append(bytes)


func close(code: int) -> void:
	closed_with = code


func hang_up(code: int, detail := "") -> void:
	state = State.CLOSED
	close_code = code
	close_detail = detail


func tell(lane: Lane, bytes: PackedByteArray) -> void:
	_waiting.append(PackedByteArray([lane]) + bytes)


## Sends the Welcome, the player's fields and a Snapshot.
func admit() -> void:
	tell(Lane.STREAM, vectors().session[0].stream.hex_decode())
	change(WmReceiver.Note.OWN_FIELDS, WmWriter.new().uint(0).uint(0))
	snapshot()


func change(tag: int, content := WmWriter.new()) -> void:
	var changes := WmWriter.new().bytes(WmWriter.new().uint(tick).point(place).uint(0).data).part(tag, content)
	tell(Lane.STREAM, WmWriter.new().part(WmReceiver.Message.CHANGES, changes).data)


## Has a body of the kind 0, "player", or 2, "loot", enter the view.
func show_body(id: int, at: Vector3i, is_moving := true, kind := 0) -> void:
	change(WmView.Change.ENTER, WmWriter.new().fixed(8, id).uint(kind).raw(update(id, at, is_moving).data).uint(0))


## Sends a Snapshot with those parts at its end.
func snapshot(parts := WmWriter.new(), is_new_tick := true) -> void:
	tick += int(is_new_tick)
	_snapshots += 1
	var own := sint(sint(WmWriter.new().uint(0), place.x), place.y).fixed(4, 0)
	own.raw(PackedFloat32Array([speed]).to_byte_array()).uint(last_input).u8(0).u8(jumps)
	var datagram := WmWriter.new().part(1, WmWriter.new().uint(_snapshots).uint(tick)).part(2, own)
	tell(Lane.DATAGRAM, datagram.raw(parts.data).data)


## Sends the whole of a watched record.
func watch(id: int, kind: String, fields: Dictionary) -> void:
	note_watched(id, WmWatches.Note.BEGUN, WmWriter.new().text(kind))
	for name: String in fields:
		set_field(id, name, fields[name])
	note_watched(id, WmWatches.Note.READY)


func set_field(id: int, name: String, value: Variant) -> void:
	note_watched(id, WmWatches.Note.FIELD, WmWriter.new().text(name).bytes(WmPacker.new(value).data))


func note_watched(id: int, tag: int, content := WmWriter.new()) -> void:
	change(WmReceiver.Note.WATCHED, WmWriter.new().fixed(8, id).u8(tag).raw(content.data))
