class_name WmWelcome
extends RefCounted
## The gateway's first message, and the client's two greetings.

const VERSION := 2
const HELLO := 1
const RESUME := 16
const NO_OPTIONS := 0
const HAS_BODY := 1
const MAX_SHIFT := 19
const REQUEST_ID_BYTES := 16

var player := 0
var has_body := false
var first_request := PackedByteArray()
var resume_pass := PackedByteArray()
var gateways := PackedStringArray()
var shift := 0
var world := WorldmeshWorld.new()


static func hello(ticket: String) -> PackedByteArray:
	return _greeting().text(ticket).framed(HELLO)


static func resume(with_pass: PackedByteArray, tries: int, last_input: int) -> PackedByteArray:
	return _greeting().bytes(with_pass).uint(tries).uint(last_input).framed(RESUME)


static func read(from: WmReader) -> WmWelcome:
	var welcome := WmWelcome.new()
	var version := from.u16()
	if version != VERSION:
		from.fail("the Welcome is of version %d, and this client speaks %d" % [version, VERSION])
	welcome.player = from.u64()
	welcome.has_body = from.u8() & HAS_BODY != 0
	welcome.first_request = from.take(REQUEST_ID_BYTES)
	welcome.resume_pass = from.bytes()
	welcome.gateways = from.addresses()
	var rules := welcome.world
	rules.tick_hz = from.u16()
	rules.top_speed = from.f32()
	rules.view_radius = from.i32() / WorldmeshAxes.GRAINS
	rules.leave_radius = from.i32() / WorldmeshAxes.GRAINS
	welcome.shift = from.u8()
	if rules.tick_hz == 0 or not is_finite(rules.top_speed) or rules.top_speed <= 0.0 or welcome.shift > MAX_SHIFT:
		from.fail("the Welcome has an invalid tick rate, top speed or shift")
	rules.bytes_per_second = from.u32()
	rules.schema = WmSchemaReader.read(from.sized())
	return welcome


static func _greeting() -> WmWriter:
	return WmWriter.new().fixed(2, VERSION).fixed(2, VERSION).uint(NO_OPTIONS)
