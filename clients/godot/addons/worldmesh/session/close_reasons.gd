class_name WmCloseReasons
## Why a client is not, or no longer, in the world.

## The first [constant LAST_CODE] are in the order of the gateway's close codes, from 1.
const TEXTS: Dictionary[String, String] = {
	malformed = "the client sent a malformed message",
	oversized = "the client sent an oversized message",
	too_frequent = "the client sent too many messages",
	wrong_version = "the game and the server are of different versions",
	bad_ticket = "the ticket was refused",
	forbidden = "the ticket does not allow that",
	too_slow = "the client did not keep up",
	replaced = "the player has logged in elsewhere",
	full = "the gateway is full",
	stopping = "the server is stopping",
	unavailable = "the server cannot hold the player now",
	despawned = "the game has removed the player",
	denied = "the game has refused the login",
	incompatible = "the player's save does not fit this version of the game",
	lapsed = "the login has ended, and cannot be resumed",
	failed = "the gateway has failed",
	kicked = "an operator has removed the player",
	banned = "the account is banned",
	unknown = "the gateway has closed the connection",
	network = "no connection to the gateway",
	protocol = "cannot read the gateway",
	logged_out = "the player has logged out",
}
const LAST_CODE := 18


## Names a [member WmLink.close_code].
static func of_code(code: int) -> String:
	if code == WmLink.UNREADABLE:
		return "protocol"
	if code == 0:
		return "network"
	return TEXTS.keys()[code - 1] if code <= LAST_CODE else "unknown"


static func describe(reason: String, detail: String) -> String:
	return "%s: %s" % [TEXTS[reason], detail] if detail else TEXTS[reason]
