class_name WmHostedPeer
extends RefCounted
## The other end of one link in a hosted match, and the signals by which the two agree on the link's number.
##
## [codeblock lang=text]
## host                   guest
## call   ------------->          the host has no link to this guest
##        <-------------  hello   with the link's number, which the guest chooses
## relay  ------------->          or from a browser: offer, to which this guest answers relay
## [/codeblock]
## One of the lobby's signals holds a JSON list of these, each as its type, the link's number and a text.

## A call or a hello is lost if its receiver is not listening yet. It is repeated after pauses that double.
const FIRST_PAUSE_SECONDS := 1.0
const LONGEST_PAUSE_SECONDS := 8.0

## The link's number, or -1 while the host has yet to hear it.
var link := -1
## Whether both ends are known to have that number.
var is_agreed := false
## The link for which the game has been told that the peer is connected.
var announced := -1
## Whether this end has yet to tell the other to use the relay.
var owes_relay := false
## Whether one of its signals waits for the lobby's answer.
var is_sending := false

var _is_host: bool
var _pause := 0.0
var _seconds_left := 0.0


## [param is_host] says whether this end is the host.
func _init(is_host: bool) -> void:
	_is_host = is_host
	if not is_host:
		link = randi()


## The text is another player's, so whatever is not a signal is left out.
func handle(text: String) -> void:
	var json := JSON.new()
	if json.parse(text) != OK:
		return
	for item: Variant in WorldmeshValues.to_array(json.data):
		var number: Variant = WorldmeshValues.item_of(item, 1)
		if number is float and number >= 0 and number <= WmReader.MAX_U32:
			_handle_signal(WorldmeshValues.to_text(item[0]), int(number))


## Returns the text of a signal that is due, or nothing.
func poll(seconds: float) -> String:
	_seconds_left -= seconds
	if is_sending:
		return ""
	if owes_relay:
		owes_relay = false
		return JSON.stringify([["relay", link, ""]])
	if is_agreed or _seconds_left > 0.0:
		return ""
	_pause = clampf(2.0 * _pause, FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
	_seconds_left = _pause
	return JSON.stringify([["call", 0, ""] if _is_host else ["hello", link, ""]])


func _handle_signal(type: String, number: int) -> void:
	if type == "call" and not _is_host:
		# A host that calls after it has answered has logged in again.
		if is_agreed:
			link = randi()
		is_agreed = false
		owes_relay = false
		_pause = 0.0
		_seconds_left = 0.0
	elif (type == "hello" and _is_host) or (type == "offer" and number == link):
		link = number
		is_agreed = true
		owes_relay = true
	elif type == "relay" and number == link:
		is_agreed = true
