extends CanvasLayer
## What both examples have alike: entering, the keys, the status line and the chat.

## The player could not enter, or is no longer in the world.
signal ended(why: String)

const LOG_LINES := 6
const MELEE_REACH := 4.0
## A client is not sent a map's objects, such as levers.
const HINTS := {
	GameTypes.Spaces.VAULT: "The vault. Walk east until a little short of the wall, and press U to open its gate.",
	GameTypes.Spaces.TOWER: "The tower. Lighter floors are higher, and the ramp in the north-west leads up.",
}

@export var client: WorldmeshClient

## Whether the keys move the player.
var steers := true

var _lines := PackedStringArray()
var _space := 0

@onready var _status: Label = $Status
@onready var _log: Label = $Log
@onready var _chat: LineEdit = $Chat


func _ready() -> void:
	client.chat_received.connect(_show_chat.unbind(1))
	client.told.connect(_hear)
	client.happened.connect(_hear.unbind(1))
	client.refused.connect(func(_subject: String, _number: int, _code: String, why: String) -> void: _note(why))
	_chat.text_submitted.connect(_say)


func _process(_delta: float) -> void:
	if steers:
		var keys := Vector2(_axis(KEY_A, KEY_D), _axis(KEY_W, KEY_S))
		keys += Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
		client.direction = Vector2.ZERO if _chat.visible else keys
	if not client.is_in_world:
		_status.text = "Connecting…"
		return
	if client.player.space != _space and HINTS.has(client.space.name):
		_note(HINTS[client.space.name])
	_space = client.player.space
	var me := GameTypes.PlayerBody.from_value(client.player.fields)
	var gold := GameTypes.Record.from_value(client.record).gold
	var figures := [client.space.name, me.health, me.mana, gold, client.bodies.size()]
	_status.text = "%s     Health %d     Mana %d     Gold %d     %d in view" % figures


func _unhandled_key_input(event: InputEvent) -> void:
	var key := event as InputEventKey
	if not key.pressed or key.echo:
		return
	if _chat.visible:
		_chat.visible = key.physical_keycode != KEY_ESCAPE
		return
	match key.physical_keycode:
		KEY_ENTER:
			_chat.show()
			_chat.grab_focus()
		KEY_SPACE:
			_strike()
		KEY_SHIFT:
			client.command(GameTypes.Command.dash())
		KEY_P:
			_buy_potion()
		KEY_V:
			client.command(GameTypes.Command.enter_vault())
		KEY_T:
			client.command(GameTypes.Command.enter_tower())
		KEY_U:
			client.command(GameTypes.Command.use())
		KEY_X:
			client.command(GameTypes.Command.leave())
		KEY_ESCAPE:
			client.close()


func enter(login_url: String, guest_name: String) -> void:
	var answer := await client.enter_as_guest(login_url, guest_name)
	if answer.ok:
		client.closed.connect(
			func(reason: String, why: String) -> void: ended.emit("" if reason == "logged_out" else why)
		)
	else:
		ended.emit(answer.why)


func _axis(negative: Key, positive: Key) -> float:
	return float(Input.is_physical_key_pressed(positive)) - float(Input.is_physical_key_pressed(negative))


func _strike() -> void:
	for body: WorldmeshBody in client.bodies.values():
		if body.kind == GameTypes.MonsterBody.KIND and body.position.distance_to(client.player.position) <= MELEE_REACH:
			client.command(GameTypes.Command.strike(body.id, roundi(client.drawn_tick)))
			return
	_note("No monster is in reach.")


func _buy_potion() -> void:
	var answer := await client.request(GameTypes.PurseCommand.buy_potion())
	_note("You have bought a potion. Items: %d" % GameTypes.read_reply(answer.reply).items if answer.ok else answer.why)


func _say(text: String) -> void:
	if text:
		client.say(text)
	_chat.clear()
	_chat.hide()


func _hear(source: int, value: Variant) -> void:
	var event := GameTypes.read_event(value)
	match event.variant:
		GameTypes.Event.HIT when event.as_hit().by == client.player.id:
			_note("You hit for %d." % event.as_hit().damage)
		GameTypes.Event.FELL when source == client.player.id:
			_note("You have fallen, and will be up in a moment.")


func _show_chat(speaker: int, text: String) -> void:
	var body: WorldmeshBody = client.player if speaker == client.player.id else client.bodies.get(speaker)
	var speaker_name := GameTypes.PlayerBody.from_value(body.fields).name if body else ""
	_note("%s: %s" % [speaker_name if speaker_name else "Someone", text])


## A [Label] shows text as it is, so no player can smuggle in markup.
func _note(line: String) -> void:
	_lines.append(line)
	_lines = _lines.slice(-LOG_LINES) if _lines.size() > LOG_LINES else _lines
	_log.text = "\n".join(_lines)
