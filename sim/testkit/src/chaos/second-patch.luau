-- What it adds to the first patch, whose table also gains an index.
extend("chaos_probe", { fields = { mood = field("calm", "everyone") } })
extend("chaos_ledger", { fields = { seal = field(7, "durable") } })
kind("chaos_statue", { fields = { age = field(0, "durable") } })
zone("chaos_annex", { bounds = { 0, 0, 50, 50 } })
spawner("chaos statues", { kind = "chaos_statue", space = "chaos_annex", position = vector.create(9, 9), count = 2 })
