-- Builds the only globals that scripts have. Nothing here reaches a file, a clock, or randomness that
-- is not the entity's.

local natives = ...
local fail = natives.fail

local function set(names: string)
	local members = {}
	for name in names:gmatch("%S+") do
		members[name] = true
	end
	return members
end

local BODY_HOOKS = "spawn tick step command message undelivered refused enter leave timer journey_failed renamed despawn"
local RECORD_HOOKS = "login logout command message refused chat join_channel command_opens message_opens"
local RECORD_KIND_HOOKS = "command message refused command_opens message_opens"

-- A table that names what is missing from it, and cannot be changed.
local function sealed(members, complaint)
	local function refuse(_, name)
		fail(complaint(tostring(name)))
	end
	local guard = { __index = refuse }
	table.freeze(setmetatable(members, guard))
	guard.__metatable = false
	return members
end

-- The engine ---------------------------------------------------------------------------------------

local engine = nil

local function ask_engine(method, ...)
	return engine(method, ...)
end

local function methods(owner: string, ask)
	local all = {}
	for _, name in natives[owner] do
		all[name] = function(self, ...)
			if self ~= all then
				fail(`write {owner}:{name}(...), with a colon`)
			end
			return ask(name, ...)
		end
	end
	return sealed(all, function(name)
		return `{owner} has no method "{name}"`
	end)
end

-- The first hook that returns anything ends the call.
local function run(call_engine, hooks, ...)
	engine = call_engine
	for _, hook in hooks do
		local verdict = hook(...)
		if verdict then
			return verdict
		end
	end
	return nil
end

-- It is asked only for a name that the table lacks: a field that is nil, or a mistake.
local function guard_for(owner: string, names)
	local is_field = set(table.concat(names, " "))
	local function check(_, name)
		if not is_field[name] then
			fail(`{owner} has no field "{name}"; it has {table.concat(names, ", ")}`)
		end
	end
	local function write(fields, name, value)
		check(fields, name)
		rawset(fields, name, value)
	end
	return table.freeze({ __index = check, __newindex = write, __metatable = false })
end

-- Declarations -------------------------------------------------------------------------------------

local hooks_of, folder, Field = {}, nil, {}

local function declare(what: string, name, options, has_fields: boolean?)
	if folder == nil then
		fail(`{what} can be called only as the scripts load`)
	elseif what ~= "rules" and type(name) ~= "string" then
		fail(`{what} takes a name first`)
	elseif options ~= nil and type(options) ~= "table" then
		fail(`{what} takes its options in a table`)
	end
	local spec = table.clone(options or {})
	spec.name = name
	if has_fields then
		local fields = {}
		for field, value in spec.fields or {} do
			if type(field) ~= "string" or not field:match("^[%a_][%w_]*$") then
				fail("fields are written as { name = default }")
			end
			local given = if getmetatable(value) == Field then value else { default = value, marks = {} }
			table.insert(fields, { name = field, default = given.default, marks = given.marks })
		end
		table.sort(fields, function(a, b)
			return a.name < b.name
		end)
		spec.fields = fields
	end
	natives.declare(what, spec)
end

local function hook_table(target: string, allowed: string)
	local hooks, written = hooks_of[target] or {}, {}
	hooks_of[target] = hooks
	local function add(_, name, hook)
		if folder == nil then
			fail("hooks can be set only as the scripts load")
		elseif not set(allowed)[name] or type(hook) ~= "function" then
			fail(`"{name}" is no hook of {target}; its hooks are {allowed:gsub(" ", ", ")}`)
		elseif written[name] then
			fail(`the hook "{name}" is written twice`)
		end
		written[name], hooks[name] = hook, hooks[name] or {}
		table.insert(hooks[name], hook)
	end
	return setmetatable({}, { __index = written, __newindex = add, __metatable = false })
end

-- Files --------------------------------------------------------------------------------------------

local chunks, results = {}, {}
-- A lack of memory leaves no traceback, so this says where it was.
local loading = { file = "" }

local function run_file(name: string)
	if results[name] == false then
		fail(`{name} requires itself, by way of others`)
	elseif results[name] == nil then
		local outer_folder, outer_file = folder, loading.file
		results[name], folder, loading.file = false, name:match("^(.*)/") or ".", name
		results[name] = { chunks[name]() }
		folder, loading.file = outer_folder, outer_file
	end
	return results[name][1]
end

local function find_script(path: string): string?
	local parts = {}
	for part in path:gmatch("[^/]+") do
		if part == ".." and #parts > 0 then
			table.remove(parts)
		elseif part ~= "." then
			table.insert(parts, part)
		end
	end
	for _, ending in { ".luau", ".lua", "", "/init.luau", "/init.lua" } do
		local name = (table.concat(parts, "/") .. ending):gsub("^/", "")
		if chunks[name] then
			return name
		end
	end
	return nil
end

local function require(path)
	if folder == nil or type(path) ~= "string" then
		fail("require takes a path, and can be called only as the scripts load")
	end
	local starts = { folder }
	local rest = path:match("^@self/(.*)") or if path == "@self" then "" else nil
	local module = loading.file:gsub("%.luau?$", "")
	local is_init = module == "init" or module:sub(-5) == "/init"
	if rest then
		starts = { if is_init then folder else module }
	elseif path:sub(1, 1) == "@" then
		fail(`"{path}" starts with an alias, and the only one is @self`)
	elseif is_init then
		-- Luau takes an init file for its folder, so that its ./ is the folder above.
		starts = { `{folder}/..`, folder }
	end
	local found = nil
	for _, start in starts do
		local name = find_script(`{start}/{rest or path}`)
		if name and found and name ~= found and name ~= loading.file then
			fail(`"{path}" could be {found} or {name}: write @self/ for what is beside an init file`)
		end
		found = if found and found ~= loading.file then found else name or found
	end
	if found == nil then
		fail(`there is no script "{path}"`)
	end
	return run_file(found)
end

local function load(files)
	chunks = files
	local names = {}
	for name in files do
		table.insert(names, name)
	end
	table.sort(names)
	for _, name in names do
		run_file(name)
	end
	return hooks_of
end

-- Globals ------------------------------------------------------------------------------------------

-- Luau reports a lack of memory as an error like any other, which must not be the script's to catch.
local function unless_out_of_memory(has_succeeded, ...)
	if not has_succeeded and ... == "not enough memory" then
		natives.out_of_memory()
	end
	return has_succeeded, ...
end

local globals = {
	none = natives.none,
	refuse = natives.refuse,
	require = require,
	world = methods("world", natives.ask_world),
}

for name in set([[assert error getmetatable ipairs next pairs rawequal rawget rawlen rawset select setmetatable
	tonumber tostring type typeof unpack bit32 buffer string table utf8 vector]]) do
	globals[name] = _G[name]
end

globals.math = table.clone(math)
globals.math.randomseed = nil
function globals.math.random()
	fail("use body:random or transaction:random, which give the same on any node")
end
table.freeze(globals.math)

function globals.pcall(...)
	return unless_out_of_memory(pcall(...))
end

function globals.xpcall(attempt, handler, ...)
	local function handle(has_succeeded, ...)
		if has_succeeded then
			return true, ...
		end
		return false, handler(...)
	end
	return handle(globals.pcall(attempt, ...))
end

function globals.print(...)
	local words = {}
	for place = 1, select("#", ...) do
		words[place] = tostring((select(place, ...)))
	end
	natives.log(table.concat(words, " "))
end

function globals.field(default, ...)
	return setmetatable({ default = default, marks = { ... } }, Field)
end

for _, what in { "kind", "extend" } do
	globals[what] = function(name, options)
		declare(what, name, options, true)
		return hook_table(name, if name == "record" then RECORD_HOOKS else BODY_HOOKS)
	end
end

function globals.record_kind(name, options)
	declare("record_kind", name, options, true)
	return hook_table(name, RECORD_KIND_HOOKS)
end

function globals.rows(name, options)
	declare("rows", name, options, true)
end

for _, what in { "spawner", "zone", "instance", "job" } do
	globals[what] = function(name, options)
		declare(what, name, options)
	end
end

function globals.rules(options)
	declare("rules", nil, options)
end

local environment = setmetatable({}, {
	__index = sealed(globals, function(name)
		return `"{name}" is not defined`
	end),
	__newindex = function(_, name)
		fail(`"{name}" would be a global: make it local, and keep state in fields`)
	end,
})

return {
	environment = environment,
	load = load,
	loading = loading,
	run = run,
	guard_for = guard_for,
	body = methods("body", ask_engine),
	transaction = methods("transaction", ask_engine),
}
