class_name WorldmeshMail
extends WmService
## Mail.

## [param before] is null for a new letter, and [param after] for one that is gone.
signal letter_changed(before: WorldmeshLetter, after: WorldmeshLetter)

const TABLE := "social_letter"
## A letter to all is fetched at a random time within this, so that a whole world does not ask at once.
const CHECK_SPREAD_SECONDS := 5.0

var _is_checking := false


func attach(client: WorldmeshClient) -> void:
	super(client)
	forward_rows(client, TABLE, WorldmeshLetter, letter_changed)
	client.chat_received.connect(_note_speaker.unbind(2))


## The newest first.
func get_letters() -> Array[WorldmeshLetter]:
	var letters: Array[WorldmeshLetter] = own_rows(_client, TABLE, WorldmeshLetter)
	letters.sort_custom(func(a: WorldmeshLetter, b: WorldmeshLetter) -> bool: return a.sent_ms > b.sent_ms)
	return letters


## Whether a line of chat from that speaker is the subject of a letter to all, which arrives within seconds.
func is_announcer(speaker: int) -> bool:
	return speaker != 0 and speaker == _client.public_record(_kind)


## Writes to a player by name or id, also to one who is away. Each of the [param items] points at one of the player's,
## in the game's own way. A letter with [param cash_on_delivery] holds no money. With [param lifetime_seconds], it comes
## back sooner than usual.
func send(
	to: Variant, subject: String, text := "", money := 0, items := [], cash_on_delivery := 0, lifetime_seconds := 0
) -> WorldmeshAnswer:
	var letter := {to = who(to), subject = subject, text = text, goods = {money = money, items = items}}
	letter.merge({cash_on_delivery = cash_on_delivery, lifetime_s = or_null(lifetime_seconds)})
	return await _ask({Send = letter})


func mark_read(letter: int) -> WorldmeshAnswer:
	return await _ask({Read = letter})


## Pays what a letter asks, and takes all that it holds, or else nothing. A letter without text is then gone.
func collect(letter: int) -> WorldmeshAnswer:
	return await _ask({Collect = letter})


## Sends a player's letter back with what it holds.
func send_back(letter: int) -> WorldmeshAnswer:
	return await _ask({Return = letter})


## Throws away a letter that holds nothing.
func delete(letter: int) -> WorldmeshAnswer:
	return await _ask({Delete = letter})


## Fetches the game's letters to all. Each login does that, and so does this class at each announcement.
func check() -> WorldmeshAnswer:
	return await _ask("Check")


func _note_speaker(speaker: int) -> void:
	if _is_checking or not is_announcer(speaker):
		return
	_is_checking = true
	await _client.get_tree().create_timer(randf() * CHECK_SPREAD_SECONDS).timeout
	_is_checking = false
	if not is_instance_valid(_client) or _client.is_closed:
		return
	var answer := await check()
	if not answer.ok and (answer.outcome != WorldmeshAnswer.Outcome.REFUSED or answer.code == "too_frequent"):
		_note_speaker(speaker)
