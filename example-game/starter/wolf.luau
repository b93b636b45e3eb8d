-- Wolves, which prowl near the middle of the world and go for any player that they see.
-- Change a hook or a number, and `worldmesh reload` gives the running world the new one.

local HEALTH, BITE, REACH, PROWL_SPEED = 45, 6, 2.5, 2

local wolf = kind("wolf", {
	speed = 7,
	watches = { kinds = { "player" }, radius = 10, leave_radius = 16 },
	fields = {
		health = field(0, "everyone"),
		home = field(),
		goal = field(),
		prey = field(),
	},
})

local bounds = world:bounds()
spawner("pack", {
	kind = "wolf",
	position = (bounds.min + bounds.max) / 2 + vector.create(24, 0),
	radius = 6,
	count = 4,
	respawn_after = 20,
})

function wolf:spawn(body)
	self.health, self.home = HEALTH, body:position()
	body:set_timer("think", body:random(1, 3))
end

function wolf:timer(body, name)
	if name == "think" then
		self.goal = self.home + body:random_direction() * body:random(0, 8)
		body:set_timer("think", body:random(2, 5))
		if body:count_nearby(24, "player") == 0 then
			body:sleep(24)
		end
	end
end

function wolf:enter(body, player)
	if not self.prey and body:can_see(player.position) then
		self.prey = player.id
	end
end

function wolf:leave(body, id)
	if self.prey == id then
		self.prey = nil
	end
end

function wolf:tick(body)
	local prey = self.prey and body:find(self.prey)
	if not prey then
		body:walk_to(self.goal or self.home, PROWL_SPEED)
	elseif vector.magnitude(prey.position - body:position()) > REACH or not body:can_see(prey.position) then
		body:walk_to(prey.position)
	else
		body:set_velocity(vector.zero)
		if not body:has_timer("bite") then
			body:send(prey.id, { Hit = { by = body:id(), damage = BITE } })
			body:set_timer("bite", 1)
		end
	end
end

function wolf:message(body, from, message)
	local hit = message.Hit
	if hit then
		self.health, self.prey = math.max(0, self.health - hit.damage), hit.by
		body:emit(message)
		if self.health == 0 then
			body:emit("Fell")
			body:send_to_record(hit.by, { Slew = "wolf" })
			body:despawn()
		end
	end
end
