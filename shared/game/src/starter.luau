-- A kind of body, and a spawner that keeps five of them in the middle of the world.
-- Change a hook, and `reload` gives the running world the new one.

local critter = kind("critter", {
	speed = 2,
	fields = {
		hops = field(0, "everyone"),
	},
})

local bounds = world:bounds()
spawner("critters", { kind = "critter", position = (bounds.min + bounds.max) / 2, radius = 10, count = 5 })

function critter:spawn(body)
	body:set_timer("hop", 1)
end

function critter:timer(body, name)
	self.hops += 1
	body:set_velocity(body:random_direction() * body:speed())
	body:set_timer(name, body:random(1, 3))
end
