class_name WorldmeshSocial
extends Node
## One player's side of the social services: friends, parties, guilds, mail, the market and leaderboards.
##
## [codeblock]
## var answer := await social.market.search("sword")
## if answer.ok:
##     for lot: WorldmeshLot in answer.reply:
##         print(lot.name, " for ", lot.price)
## [/codeblock]

## All the player's contacts, invitations, letters and listings have come, without signals of their own. That is so
## after each login and resume, but not until the player has had one of them. The very first comes this way too.
signal loaded
## One to a party or a guild. [param before] is null for a new one, and [param after] for one that is gone.
signal invitation_changed(before: WorldmeshInvitation, after: WorldmeshInvitation)

@export var client: WorldmeshClient

var friends := WorldmeshFriends.new("friends")
var parties := WorldmeshParties.new("parties", "Party")
var guilds := WorldmeshGuilds.new("guilds", "Guild")
var mail := WorldmeshMail.new("mail")
var market := WorldmeshMarket.new("market")
var leaderboards := WorldmeshLeaderboards.new("leaderboards")


func _ready() -> void:
	if not client:
		push_error("%s needs its property client to be set before it is ready" % get_path())
		return
	for service: WmService in [friends, parties, guilds, mail, market, leaderboards]:
		service.attach(client)
	client.watch_ready.connect(_note_ready)
	WmService.forward_rows(client, "social_invitation", WorldmeshInvitation, invitation_changed)


## Whispers to any player by name or id. The reply is that [WorldmeshPerson]. A refusal of the line itself comes as
## [signal WorldmeshClient.refused].
func whisper(player: Variant, text: String) -> WorldmeshAnswer:
	var answer := await friends.find(player)
	if answer.ok:
		client.say(text, WorldmeshChannel.whisper(answer.reply.id))
	return answer


func _note_ready(record: WorldmeshRecord) -> void:
	if record.id == client.player.id:
		loaded.emit()
