-- A quest: every third wolf earns a bounty. It lives in the player's record, so no crash can pay it twice.

local WOLVES, BOUNTY = 3, 50

local record = extend("record", {
	fields = {
		wolves_slain = field(0, "owner", "durable"),
	},
})

function record:message(transaction, from, message)
	if message.Slew ~= "wolf" then
		return -- It is for another script, or for the game.
	end
	self.wolves_slain += 1
	if self.wolves_slain % WOLVES == 0 then
		self.gold += BOUNTY
		transaction:tell(transaction:id(), { Looted = { gold = BOUNTY, items = {} } })
	end
	return true
end
