class_name WmSession
extends WmReceiver
## One player's time in the world: all that has come, and all that the player asks for. It has no socket and no clock.
##
## Whatever it cannot send is refused by an event, just as the server would refuse it.

const MAX_RECTANGLES := 8
## A datagram is sent for every so many ticks, even if the player stands still.
const RECEIPT_TICKS := 2
const NOT_IN_WORLD := "the client is not in the world"

var _rectangles: Dictionary[int, Rect2] = {}
var _shows_borders := false


## Hands the link all that waits. [param now_usec] is the client's own time.
func flush(link: WmLink, now_usec: int) -> void:
	for message in outbox.messages:
		link.send(WmLink.Lane.STREAM, message)
	outbox.messages.clear()
	if not outbox.needs_datagram and silent_ticks < RECEIPT_TICKS:
		return
	outbox.needs_datagram = false
	silent_ticks = 0
	var datagram := WmWriter.new()
	receipts.write(datagram)
	if has_entered():
		inputs.write(datagram)
	clock.write_ping(datagram, now_usec)
	link.send(WmLink.Lane.DATAGRAM, datagram.data)


## Moves the other bodies on by so much time.
func draw(seconds: float) -> void:
	view.draw(seconds * welcome.world.tick_hz, tick)
	drawn_lag_ticks = maxi(0, tick - roundi(view.drawn_tick))
	inputs.seen_tick = tick - drawn_lag_ticks


func step(input: WmInput) -> bool:
	if not is_in_world() or not welcome.has_body or not inputs.add_step(input):
		return false
	player.predicted = WorldmeshAxes.from_grains(inputs.prediction.grains)
	return true


func command(value: Variant) -> int:
	var packed := WmPacker.new(value)
	if not _may_send("command", 0, packed.error):
		return 0
	if not welcome.has_body:
		_refuse("command", 0, "no_body", "the session has no body")
		return 0
	if inputs.is_full():
		_refuse("command", 0, "too_many", "%d inputs are waiting for the server" % WmInputs.MAX_PENDING)
		return 0
	outbox.write(WmOutbox.Message.COMMAND, WmWriter.new().bytes(packed.data))
	return inputs.add_command()


## See [method WmRequests.send].
func request(to: int, value: Variant, repeats: PackedByteArray) -> WorldmeshAnswer:
	var answer := WorldmeshAnswer.failure("unavailable", NOT_IN_WORLD, WorldmeshAnswer.Outcome.UNAVAILABLE)
	if is_in_world():
		answer = requests.send(to, value, repeats)
	answer.record = to
	answer.request = value
	return answer


func report(player_id: int, reason: String, repeats: PackedByteArray) -> WorldmeshAnswer:
	var answer := WorldmeshAnswer.failure("unavailable", NOT_IN_WORLD, WorldmeshAnswer.Outcome.UNAVAILABLE)
	if is_in_world():
		answer = requests.report(player_id, reason, repeats)
	answer.is_report = true
	answer.record = player_id
	answer.request = reason
	return answer


func say(text: String, channel: WorldmeshChannel) -> bool:
	if not _may_send("chat", 0, WmChat.check_line(text, channel)):
		return false
	outbox.write(WmOutbox.Message.SAY, WmChat.write_line(text, channel))
	return true


func set_membership(name: String, is_member: bool) -> bool:
	if not _may_send("chat", 0, WmChat.check_name(name)):
		return false
	outbox.write(WmOutbox.Message.JOIN if is_member else WmOutbox.Message.LEAVE, WmWriter.new().text(name))
	return true


## A rectangle without an area ends the watch with that number.
func watch(number: int, rect: Rect2) -> bool:
	var fault := "" if rect.is_finite() else "a rectangle must be finite"
	if number < 0 or number >= MAX_RECTANGLES:
		fault = "rectangles are numbered from 0 to %d" % (MAX_RECTANGLES - 1)
	if not _may_send("rectangle", number, fault):
		return false
	var content := WmWriter.new().u8(number)
	if rect.has_area():
		_rectangles[number] = rect
		content.point((rect.position * WorldmeshAxes.GRAINS).round()).point((rect.end * WorldmeshAxes.GRAINS).round())
	else:
		_rectangles.erase(number)
	outbox.write(WmOutbox.Message.WATCH if rect.has_area() else WmOutbox.Message.UNWATCH, content)
	return true


func show_borders(shows: bool) -> void:
	_shows_borders = shows
	if not shows:
		borders = null
	if is_in_world():
		outbox.write(WmOutbox.Message.SHOW_BORDERS, WmWriter.new().u8(int(shows)))


func follow(relay: int, first: int) -> bool:
	if relays.followed.size() == WmRelays.MAX_FOLLOWED and not relays.followed.has(relay):
		return _refuse("relay", 0, "too_many", "a client follows at most %d relays" % WmRelays.MAX_FOLLOWED)
	if not _is_frame(first):
		return false
	relays.followed[relay] = first
	if is_in_world():
		relays.send_follow(relay)
	return true


func unfollow(relay: int) -> void:
	if relays.followed.erase(relay) and has_entered():
		relays.send_unfollow(relay)


func send_input(relay: int, input: PackedByteArray) -> bool:
	if input.size() > WmRelays.MAX_INPUT_BYTES:
		return _refuse("relay", 0, "invalid", "an input takes at most %d bytes" % WmRelays.MAX_INPUT_BYTES)
	if not is_in_world() or not relays.followed.has(relay):
		return false
	relays.send_input(relay, input)
	return true


func send_checksum(relay: int, frame: int, checksum: int) -> bool:
	if not _is_frame(frame) or not is_in_world() or not relays.followed.has(relay):
		return false
	relays.send_checksum(relay, frame, checksum)
	return true


## Whether the gateway is draining, and nothing would be lost by leaving it.
func is_ready_to_move() -> bool:
	return is_draining and relays.open_follows == 0 and inputs.pending.is_empty() and requests.is_idle()


## Gives up the commands and requests that were on their way, since no one can tell how far they have got.
func interrupt() -> void:
	inputs.interrupt()
	requests.give_up()
	start_afresh()


## Tells a new gateway what the last one knew: the pending inputs, the relays, the rectangles and the borders.
func send_again() -> void:
	outbox.needs_datagram = true
	relays.send_all_follows()
	for number in _rectangles:
		watch(number, _rectangles[number])
	if _shows_borders:
		show_borders(true)


func _may_send(subject: String, number: int, fault: String) -> bool:
	if fault:
		return _refuse(subject, number, "invalid", fault)
	return is_in_world() or _refuse(subject, number, "unavailable", NOT_IN_WORLD)


func _is_frame(number: int) -> bool:
	if number >= 0 and number <= WmReader.MAX_U32:
		return true
	return _refuse("relay", 0, "invalid", "a frame's number is from 0 to %d" % WmReader.MAX_U32)


## Returns false.
func _refuse(subject: String, number: int, code: String, why: String) -> bool:
	events.add([&"refused", subject, number, code, why])
	return false
