-- What chaos patches into any game: a kind with a spawner, and a kind of record with a table.
local probe = kind("chaos_probe", { speed = 4, fields = { ticks = 0, beats = field(0, "everyone") } })
local ledger = record_kind("chaos_ledger", { fields = { entries = field(0, "durable") } })
spawner("chaos probes", { kind = "chaos_probe", area = world:bounds(), count = 6 })
rows("chaos_entry", { fields = { number = 0, tick = 0 }, key = { "number" } })

function probe:tick(body)
	self.ticks += 1
	if self.ticks % 40 == 0 then
		self.beats += 1
		body:set_velocity(body:random_direction() * 4)
		body:send_to_record(world:record_id("chaos_ledger", "one"), "beat")
	end
end

function ledger:message(transaction)
	self.entries += 1
	transaction:put("chaos_entry", transaction:id(), { number = self.entries, tick = transaction:tick() })
end
