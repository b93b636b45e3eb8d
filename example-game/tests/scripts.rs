//! Luau scripts: the starter's monster and quest, the sandbox, and reloading.

use serde_json::json;
use tempfile::TempDir;
use worldmesh::testing::{MessageState, Scenario};
use worldmesh::{Fields, Game};
use worldmesh_base::role::Role;
use worldmesh_protocol::fields::{Payload, PayloadInternals};

use super::*;
use crate::purse::Goods;
use crate::trade::Trade;

#[derive(Debug, Default, Fields)]
struct Wolf {
    health: u32,
}

/// Four of them stand about the corner of the regions, and count their ticks.
#[derive(Debug, Default, Fields)]
struct Clock {
    ticks: u64,
    /// The first tick in which the second edition ran.
    switched: u64,
}

const CLOCKS: &str = r#"
local clock = kind("clock", { fields = { ticks = 0, switched = 0 } })
for place, corner in { { 980, 980 }, { 1020, 980 }, { 980, 1020 }, { 1020, 1020 } } do
    spawner(`clock {place}`, { kind = "clock", position = vector.create(corner[1], corner[2]) })
end
function clock:tick(body)
    self.ticks += 1
    EXTRA
end
"#;
const SWITCH: &str = "if self.switched == 0 then self.switched = body:tick() end";

pub struct Scripted {
    pub cluster: Cluster,
    pub folder: TempDir,
}

impl Scripted {
    pub fn start(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().expect("there is room for a directory");
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).expect("it can be written");
        }
        let shape = fixed("game.npcs_per_player=0")
            .set(&format!("game.scripts={}", folder.path().display()));
        Self { cluster: start(shape), folder }
    }

    fn clocks() -> Self {
        let mut world = Self::start(&[("clock.luau", &CLOCKS.replace("EXTRA", ""))]);
        world.cluster.join_at(at(1000.0, 1000.0));
        world
    }

    /// With one more line in the clocks' hook, which is the file's line 8.
    fn reload(&mut self, line: &str) -> Result<u64, String> {
        let text = CLOCKS.replace("EXTRA", line);
        std::fs::write(self.folder.path().join("clock.luau"), text).expect("it can be written");
        self.cluster.reload()
    }

    fn read(&mut self, field: fn(&Clock) -> u64) -> Vec<u64> {
        self.cluster.bodies::<Clock>().iter().map(|clock| field(&clock.fields)).collect()
    }
}

/// Returns what the audit makes of it.
fn slay_three_wolves(cluster: &mut Cluster, ann: BotId) -> Vec<String> {
    let mut trade = Trade::default();
    let start = Goods { gold: 100, items: vec![] };
    trade.0.borrow_mut().starts.insert(cluster.player(ann), (0, start));
    for _ in 0..30 {
        let here = player(cluster, ann).position;
        let wolves = cluster.bodies::<Wolf>();
        let near = wolves.iter().filter(|wolf| wolf.position.distance_to(here) < 3.0);
        match (near.min_by_key(|wolf| wolf.fields.health), wolves.first()) {
            (Some(wolf), _) => {
                let seen = cluster.session(ann).tick();
                order(cluster, ann, Command::Strike { target: wolf.id, seen });
            }
            (None, Some(wolf)) => {
                cluster.session_mut(ann).teleport(wolf.position).expect("it may teleport");
                cluster.run_for(seconds(0.5));
            }
            (None, None) => {}
        }
        if cluster.session(ann).record_field("wolves_slain") == Some(3) {
            break;
        }
    }
    trade.audit(&mut cluster.books()).expect("the store answers").errors
}

#[test]
fn the_starter_adds_wolves_that_bite_and_a_bounty_for_three_of_them() {
    let Scripted { mut cluster, .. } = Scripted::start(Example::STARTER_SCRIPTS);
    let ann = cluster.join_at(at(1024.0, 1000.0));
    let health = player(&mut cluster, ann).fields.health;
    assert!(cluster.run_until(seconds(5.0), |it| player(it, ann).fields.health < health));
    assert_eq!(slay_three_wolves(&mut cluster, ann), [""; 0]);
    assert_eq!(cluster.session(ann).record_field("gold"), Some(150));
    assert_eq!(cluster.hook_failures(), (0, None));
}

#[test]
fn the_audit_catches_a_bounty_that_is_too_large_or_too_soon_and_a_wolf_that_counts_twice() {
    for (right, wrong) in [("3, 50", "3, 51"), ("3, 50", "2, 50"), ("+= 1", "+= 1.5")] {
        let edit = |&(name, text): &(_, &str)| (name, text.replace(right, wrong));
        let edited = Vec::from_iter(Example::STARTER_SCRIPTS.iter().map(edit));
        let files = Vec::from_iter(edited.iter().map(|(name, text)| (*name, text.as_str())));
        let Scripted { mut cluster, .. } = Scripted::start(&files);
        let ann = cluster.join_at(at(1024.0, 1000.0));
        let errors = slay_three_wolves(&mut cluster, ann);
        assert!(errors.iter().any(|it| it.contains("(wolves) has made")), "{wrong}: {errors:?}");
    }
}

#[test]
fn a_reload_switches_every_node_at_one_tick_and_keeps_the_state() {
    let mut world = Scripted::clocks();
    let start = world.cluster.tick();
    let before = world.read(|clock| clock.ticks);
    let tick = world.reload(SWITCH).unwrap();
    world.cluster.run_for(seconds(1.0));
    assert_eq!(world.read(|clock| clock.switched), [tick; 4]);
    let passed = world.cluster.tick() - start;
    for (before, after) in before.into_iter().zip(world.read(|clock| clock.ticks)) {
        assert!((after - before).abs_diff(passed) <= 1, "{before} to {after} in {passed} ticks");
    }
}

#[test]
fn a_script_with_an_error_is_refused_with_its_line_and_the_old_one_runs_on() {
    let mut world = Scripted::clocks();
    for (line, cause) in [
        ("local = 3", "clock.luau:8"),
        ("\0", "clock.luau:8"),
        ("end os.exit() do", "clock.luau:8"),
        ("end while true do", "stopped"),
        ("end local _ = string.rep('x', 2^29) do", "clock.luau: it has taken too much memory"),
    ] {
        let why = world.reload(line).unwrap_err();
        assert!(why.contains(cause), "{why}");
    }
    let before = world.read(|clock| clock.ticks);
    world.cluster.run_for(seconds(1.0));
    assert_eq!(
        world.read(|clock| clock.ticks),
        Vec::from_iter(before.iter().map(|ticks| ticks + 20))
    );
}

#[test]
fn a_node_that_joins_later_gets_the_current_scripts_even_from_a_new_master() {
    let mut world = Scripted::clocks();
    world.reload("self.switched = body:tick()").unwrap();
    let Scripted { cluster, .. } = &mut world;
    let master = cluster.running(Role::NodeMaster)[0];
    let nodes = cluster.running(Role::Node);
    cluster.kill(master);
    cluster.start(Role::NodeMaster);
    let newcomer = cluster.start(Role::Node);
    cluster.run_for(seconds(2.0));
    for node in nodes {
        cluster.with_master(|master, now| master.drain(now, Role::Node, node)).unwrap();
    }
    cluster.run_for(seconds(5.0));
    let tick = cluster.tick();
    let clocks = cluster.bodies::<Clock>();
    assert_eq!(clocks.len(), 4);
    for clock in clocks {
        assert!(
            clock.node == newcomer.0
                && clock.fields.switched + 2 >= tick
                && clock.fields.ticks > 140,
            "{clock:?}"
        );
    }
}

#[test]
fn an_endless_loop_or_a_memory_bomb_stops_only_that_call() {
    let bombs = [
        "while true do end",
        "local all = {} while true do table.insert(all, string.rep('x', 1e5) .. #all) end",
        "local text = 'x' for _ = 1, 40 do text ..= text end",
        "local _ = buffer.create(1e9)",
        "local function dive() return 1 + dive() end while true do pcall(dive) end",
        "local _ = string.find(string.rep('a', 5000), string.rep('a*', 20) .. 'b')",
    ];
    let mut world = Scripted::clocks();
    for bomb in bombs {
        for attempt in [
            bomb.into(),
            format!("while true do pcall(function() {bomb} end) end"),
            format!("pcall(function() {bomb} end)"),
        ] {
            let failures = world.cluster.hook_failures().0;
            let due = world.cluster.tick() + 40;
            world
                .reload(&format!("if body:tick() == {due} then {attempt} self.switched = 1 end"))
                .unwrap();
            world.cluster.run_to_tick(due + 1);
            assert_eq!(world.cluster.hook_failures().0, failures + 4, "{attempt}");
            let before = world.read(|clock| clock.ticks);
            world.cluster.run_to_tick(due + 2);
            assert_eq!(
                world.read(|clock| clock.ticks),
                Vec::from_iter(before.iter().map(|ticks| ticks + 1))
            );
            assert_eq!(world.read(|clock| clock.switched), [0; 4], "{attempt}");
        }
    }
    let first = world.cluster.hook_failures().1.unwrap();
    assert!(first.contains("clock.luau:8"), "{first}");
}

#[test]
fn a_script_reaches_no_file_clock_or_loader_and_keeps_no_global() {
    let mut world = Scripted::clocks();
    for name in
        ["io", "os", "debug", "loadstring", "getfenv", "setfenv", "coroutine", "_G", "gcinfo"]
    {
        let why = world.reload(&format!("end do print({name})")).unwrap_err();
        assert!(why.contains(&format!("\"{name}\" is not defined")), "{why}");
    }
    for call in ["os.time()", "debug.traceback()", "math.random()", "rawset(string, 'x', 1)"] {
        assert!(
            world.reload(&format!("end do print({call})")).unwrap_err().contains("clock.luau:8"),
            "{call}"
        );
    }
    assert!(world.reload("end do counter = 1").unwrap_err().contains("would be a global"));
}

#[test]
fn a_kind_that_watches_further_than_a_border_zone_can_reach_is_named() {
    let folder = TempDir::new().unwrap();
    let script = r#"kind("hawk", { fields = {}, watches = { radius = 9000 } })"#;
    std::fs::write(folder.path().join("hawk.luau"), script).unwrap();
    let shape = fixed(&format!("game.scripts={}", folder.path().display()));
    let why = Simulation::new(Example, shape).err().unwrap().to_string();
    assert!(why.contains("the kind `hawk` watches the furthest"), "{why}");
}

#[test]
fn a_script_reads_the_aim_pushes_replies_and_refuses_with_a_code() {
    let script = r#"
local player = extend("player", {})
function player:command(body, command)
    if body:seen_tick() >= body:tick() or body:is_pushed() then refuse("too soon") end
    body:push(body:aim().direction * 10, 0.5)
    return true
end
local record = extend("record", {})
function record:command(transaction, command)
    if command == "Beg" then refuse("not today", "too_stingy") end
    transaction:reply({ gold = self.gold })
    return true
end
"#;
    let cluster = &mut Scripted::start(&[("leap.luau", script)]).cluster;
    let ann = cluster.join_at(at(500.0, 500.0));
    let session = cluster.session_mut(ann);
    session.step(worldmesh::Step::default().with_aim(worldmesh::Aim::default())).unwrap();
    session.command(&"Leap").unwrap();
    session.request(&"Look").unwrap();
    session.request(&"Beg").unwrap();
    cluster.run_for(seconds(1.5));
    assert_eq!(player(cluster, ann).position, at(505.0, 500.0));
    let answers = cluster.take_events(ann).into_iter().filter_map(|event| match event {
        client::Event::Answered { reply, code, .. } => {
            Some((reply.map(|it| it.decode::<serde_json::Value>().unwrap()), code))
        }
        _ => None,
    });
    let expected =
        [(Some(serde_json::json!({ "gold": 100 })), None), (None, Some("too_stingy".into()))];
    assert_eq!(Vec::from_iter(answers), expected);
}

#[test]
fn a_script_has_kinds_of_record_with_rows_queries_and_watchers() {
    const BOARD: &str = r#"
local board = record_kind("board", { public = { "main" }, fields = { posts = field(0, "everyone", "durable") } })
rows("post", {
    fields = { title = field("", "everyone"), stars = field(0, "everyone") },
    key = { "title" },
    indexes = { best = { "stars descending" } },
    unique = { title = { "title folded" } },
})
function board:command(transaction, post)
    local id, best = transaction:id(), { index = "best" }
    assert(id == world:record_id("board", "main"))
    self.posts += 1
    transaction:put("post", id, post)
    transaction:add_watcher(id, transaction:caller())
    transaction:reply({
        transaction:query("post", { index = "best", limit = 1 }).rows[1].row.title,
        transaction:count("post", best),
        transaction:rank("post", best, id, post.title),
        transaction:players({ transaction:find_player("ANN") })[1].name,
    })
end
"#;
    let Scripted { mut cluster, .. } = Scripted::start(&[("board.luau", BOARD)]);
    let ann = cluster.join_named("Ann");
    let board = worldmesh::EntityId::named_in("board", "main");
    let mut post = |title: &str, stars: u32| {
        cluster
            .session_mut(ann)
            .request_to(board, &json!({ "title": title, "stars": stars }))
            .unwrap();
        cluster.run_for(seconds(1.0));
        cluster.take_events(ann).into_iter().find_map(|event| match event {
            client::Event::Answered { reply: Some(reply), .. } => reply.decode().ok(),
            client::Event::Answered { code, .. } => Some(json!(code)),
            _ => None,
        })
    };
    assert_eq!(post("Hello", 5), Some(json!(["Hello", 1, 0, "Ann"])));
    assert_eq!(post("Again", 1), Some(json!(["Hello", 2, 1, "Ann"])));
    assert_eq!(post("HELLO", 9), Some(json!("duplicate")));
    let watched = cluster.session(ann).watched(board).unwrap();
    assert_eq!((watched.field("posts"), watched.rows_in("post").count()), (Some(2), 2));
}

#[test]
fn a_scripts_table_can_change_its_key_and_drop_a_field() {
    const BAG: &str = r#"
local chest = record_kind("chest", { fields = { items = field(0, "durable") } })
rows("bag", { fields = { slot = 0, item = 0, secret = 7 }, key = { "slot" } })
function chest:message(transaction, from, order)
    local id = transaction:id()
    if order == "fill" then
        for slot = 1, 600 do
            transaction:put("bag", id, { slot = slot, item = 601 - slot })
        end
    else
        transaction:put("bag", id, transaction:row("bag", id, 1))
        self.items = transaction:count("bag", { owner = id })
    end
end
"#;
    let Scripted { mut cluster, folder } = Scripted::start(&[("bag.luau", BAG)]);
    let chest = worldmesh::EntityId::named_in("chest", "one");
    let order = |cluster: &mut Cluster, word| {
        cluster.send_to_record(chest, word, Payload::encode(&word).unwrap())
    };
    assert_eq!(order(&mut cluster, "fill"), MessageState::Read);

    let next = BAG.replace(", secret = 7", "").replace(r#"{ "slot" }"#, r#"{ "item" }"#);
    std::fs::write(folder.path().join("bag.luau"), &next).unwrap();
    let mut cluster = cluster.restart(Example).unwrap();
    assert_eq!(order(&mut cluster, "count"), MessageState::Read);
    assert_eq!(cluster.books().record(chest).unwrap().unwrap().get("items"), Some(600));
    let first = cluster.books().rows("bag", chest).unwrap().remove(0);
    assert_eq!(
        ["item", "slot", "secret"].map(|field| first.get(field)),
        [Some(1), Some(600), Some(7)]
    );

    std::fs::write(folder.path().join("bag.luau"), next.replace("durable", "server")).unwrap();
    let refusal = cluster.restart(Example).err().unwrap().to_string();
    assert!(refusal.contains("`items`, which must be durable"), "{refusal}");
}
