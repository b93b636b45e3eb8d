//! Reloads that add to the game, change it or are taken back, while players play.

use std::cell::Cell;
use std::rc::Rc;

use worldmesh::testing::{MessageState, Scenario};
use worldmesh::{EntityId, Fields};
use worldmesh_base::role::Role;
use worldmesh_cluster::edition::Readiness;
use worldmesh_cluster::message::{Message, ToMaster, ToMember};
use worldmesh_edition::Source;
use worldmesh_game::Scripts;
use worldmesh_protocol::fields::{Payload, PayloadInternals};

use super::scripts::Scripted;
use super::*;
use crate::trade::Trade;

#[derive(Debug, Default, Fields)]
struct Slime {
    age: u64,
}

#[derive(Debug, Default, Fields)]
struct Moth {
    age: u64,
}

const FIRST: &str = r#"kind("moth", { fields = { wings = field(2, "everyone") } })"#;
const SLIMES: &str = r#"
local slime = kind("slime", { speed = 4, fields = { age = field(0, "everyone") } })
spawner("slimes", { kind = "slime", position = vector.create(1000, 1000), radius = 30, count = 25 })
function slime:tick(body)
    self.age += 1
    if self.age % 20 == 1 then body:set_velocity(body:random_direction() * 4) end
end
local player = extend("player", { fields = { fame = field(0, "everyone", "durable") } })
function player:tick(body)
    if self.fame == 0 then self.fame = body:tick() end
end
"#;

impl Scripted {
    /// With that as the second script.
    fn patch(&mut self, text: &str) -> Result<u64, String> {
        std::fs::write(self.folder.path().join("patch.luau"), text).expect("it can be written");
        self.cluster.reload()
    }
}

fn with_moths() -> Scripted {
    Scripted::start(&[("first.luau", FIRST)])
}

#[test]
fn while_100_trade_a_reload_adds_a_kind_a_durable_field_and_a_spawner_of_25() {
    let mut world = with_moths();
    let mut trade = Trade::default();
    let stage = world.cluster.stage(100);
    let bots = world.cluster.cast(trade.cast(&stage));
    world.cluster.run_for(seconds(2.0));
    let asked = world.cluster.tick();
    let tick = world.patch(SLIMES).unwrap();
    let cluster = &mut world.cluster;
    cluster.run_to_tick(asked + 100);
    assert_eq!(cluster.bodies::<Slime>().len(), 25);
    for bot in bots {
        let fame = cluster.session(bot).field::<u64>(cluster.player(bot), "fame");
        assert!(fame.is_some_and(|fame| (tick..tick + 3).contains(&fame)), "{fame:?} at {tick}");
    }
    let report = cluster.finish_with(&mut trade);
    assert_eq!(report.violations, [""; 0]);
    assert!(report.transactions > 100 && report.resumes == 0, "{report:?}");
    assert_eq!(cluster.bodies::<Slime>().len(), 25);
}

#[test]
fn a_patch_that_is_taken_back_leaves_its_values_for_its_return() {
    let mut world = with_moths();
    let ann = world.cluster.join_at(at(1000.0, 1000.0));
    let id = world.cluster.player(ann);
    let fame = world.patch(SLIMES).unwrap();
    world.cluster.run_for(seconds(1.0));
    assert!(world.cluster.session(ann).entities_of::<Slime>().count() > 20);

    world.patch("").unwrap();
    let cluster = &mut world.cluster;
    cluster.run_for(seconds(1.0));
    assert_eq!(cluster.session(ann).entities_of::<Slime>().count(), 0);
    assert_eq!(cluster.session(ann).field::<u64>(id, "fame"), None);
    cluster.disconnect(ann);
    cluster.run_for(seconds(2.0));
    let ann = cluster.rejoin(ann);

    world.patch(SLIMES).unwrap();
    world.cluster.run_for(seconds(1.0));
    assert_eq!(world.cluster.session(ann).field(id, "fame"), Some(fame));
    assert_eq!(world.cluster.bodies::<Slime>().len(), 25);
}

#[test]
fn a_zone_that_returns_after_a_restart_has_its_stored_bodies_and_no_more() {
    let annex = r#"
kind("slime", { fields = { age = field(0, "durable") } })
zone("annex", { bounds = { 0, 0, 50, 50 } })
spawner("slimes", { kind = "slime", space = "annex", position = vector.create(9, 9), count = 4 })
"#;
    let slimes_after = |world: &mut Scripted, patch| {
        world.patch(patch).unwrap();
        world.cluster.run_for(seconds(3.0));
        let mut ids = Vec::from_iter(world.cluster.bodies::<Slime>().iter().map(|it| it.id));
        ids.sort();
        ids
    };
    let mut world = with_moths();
    world.cluster.join();
    let before = slimes_after(&mut world, annex);
    assert_eq!(before.len(), 4);
    world.patch("").unwrap();
    world.cluster.run_for(seconds(3.0));

    world.cluster = world.cluster.restart(Example).unwrap();
    world.cluster.join();
    world.cluster.run_for(seconds(3.0));
    assert_eq!(slimes_after(&mut world, annex), before);
}

#[test]
fn a_spawner_follows_its_count_and_a_kind_that_becomes_durable_outlasts_its_node() {
    let mut world = with_moths();
    world.cluster.join();
    for count in [25, 40, 10] {
        world.patch(&SLIMES.replace("25", &count.to_string())).unwrap();
        world.cluster.run_for(seconds(1.0));
        assert_eq!(world.cluster.bodies::<Slime>().len(), count);
    }
    let durable =
        SLIMES.replace("25", "10").replace("{ age =", r#"{ soul = field(1, "durable"), age ="#);
    world.patch(&durable).unwrap();
    let cluster = &mut world.cluster;
    cluster.run_for(seconds(3.0));
    let ids =
        |cluster: &mut Cluster| Vec::from_iter(cluster.bodies::<Slime>().iter().map(|it| it.id));
    let before = ids(cluster);
    let node = cluster.bodies::<Slime>()[0].node;
    cluster.kill(worldmesh_base::id::ProcessId(node));
    cluster.run_for(seconds(5.0));
    assert_eq!(ids(cluster), before);
}

#[test]
fn a_changed_type_and_the_removal_of_what_is_in_use_are_refused_with_the_file_and_the_name() {
    let mut world = Scripted::start(&[("first.luau", FIRST), ("patch.luau", SLIMES)]);
    let ann = world.cluster.join();
    world.cluster.disconnect(ann);
    world.cluster.run_for(seconds(1.0));
    for (text, cause) in [
        (
            SLIMES.replace("age = field(0", "age = field(nil"),
            "patch.luau:2: the field `slime.age` changes",
        ),
        (
            SLIMES.replace("fame = field(0", r#"fame = field("""#),
            "patch.luau:8: the field `player.fame` changes",
        ),
        (SLIMES.replace(r#", "durable""#, ""), "patch.luau:8: the field `player.fame` changes"),
        (
            SLIMES.replace("fame", "glory"),
            "patch.luau:8: the field `player.fame` is missing, and is in use",
        ),
        (
            SLIMES.replace("slime", "ooze"),
            "patch.luau:2: the kind `slime` is missing, and is in use",
        ),
    ] {
        let why = world.patch(&text).unwrap_err();
        assert!(why.contains(cause), "{why}");
    }
    assert_eq!(world.cluster.with_master(|master, _| master.scripts().edition), 0);
    std::fs::remove_file(world.folder.path().join("first.luau")).unwrap();
    assert!(world.patch(SLIMES).is_ok(), "there is no moth, so that kind may go");
}

#[test]
fn an_index_that_a_patch_adds_comes_to_have_every_row() {
    const BAG: &str = r#"
local chest = record_kind("chest", { fields = { best = field(0, "durable") } })
rows("bag", { fields = { slot = 0, worth = 0 }, key = { "slot" } })
function chest:message(transaction, from, order)
    if order == "fill" then
        for slot = 1, 700 do
            transaction:put("bag", transaction:id(), { slot = slot, worth = slot * 7 % 701 })
        end
    else
        self.best = transaction:query("bag", { index = "best", limit = 1 }).rows[1].row.slot
    end
end
"#;
    let mut world = with_moths();
    world.cluster.join();
    let chest = EntityId::named_in("chest", "one");
    let order = |cluster: &mut Cluster, word| {
        cluster.send_to_record(chest, word, Payload::encode(&word).unwrap())
    };
    world.patch(BAG).unwrap();
    assert_eq!(order(&mut world.cluster, "fill"), MessageState::Read);
    world
        .patch(&BAG.replace("key =", r#"indexes = { best = { "worth descending" } }, key ="#))
        .unwrap();
    let cluster = &mut world.cluster;
    // It may come too soon for the index, and must then be read once that is built.
    order(cluster, "rank");
    cluster.run_for(seconds(3.0));
    assert_eq!(cluster.books().record(chest).unwrap().unwrap().get("best"), Some(100));
    assert_eq!(cluster.check_indexes(), None);
}

#[test]
fn a_new_zone_and_wider_bounds_can_be_walked_at_once() {
    let mut world = with_moths();
    let ann = world.cluster.join_at(at(1990.0, 1000.0));
    world.cluster.reload_with("world.bounds=[0, 0, 2100, 2000]").unwrap();
    assert!(world.cluster.walk_to(ann, at(2030.0, 1000.0)));
    assert_eq!(world.cluster.session(ann).predicted_position(), at(2030.0, 1000.0));
    world.cluster.reload_with("world.bounds=[0, 0, 1500, 2000]").unwrap();
    world.cluster.run_for(seconds(1.0));
    assert!(player(&mut world.cluster, ann).position.distance_to(at(1500.0, 1000.0)) < 0.1);

    let isle = r#"
zone("isle", { bounds = { 0, 0, 50, 50 } })
local player = extend("player", {})
function player:command(body)
    body:travel({ space = "isle", position = vector.create(5, 5) })
    return true
end
"#;
    world.patch(isle).unwrap();
    world.cluster.session_mut(ann).command(&"Sail").unwrap();
    world.cluster.run_for(seconds(1.0));
    let me = world.cluster.session(ann).me();
    assert!(me.space != worldmesh::client::SpaceId::WORLD && me.position == at(5.0, 5.0));
}

fn begin_slimes(cluster: &mut Cluster) {
    let files = [("first.luau", FIRST), ("patch.luau", SLIMES)];
    let scripts = Scripts(files.map(|(name, text)| (name.into(), text.into())).into());
    cluster.begin_reload(Source::Scripts(scripts)).expect("it fits");
}

#[test]
fn whenever_the_master_dies_in_a_switch_it_happens_everywhere_or_nowhere() {
    let mut outcomes = [0; 2];
    for millis in (0..90).step_by(5).chain([500, 1040, 1060]) {
        let mut cluster = with_moths().cluster;
        cluster.expect_faults();
        cluster.launch(Role::NodeMaster);
        let ann = cluster.join_at(at(1000.0, 1000.0));
        begin_slimes(&mut cluster);
        cluster.run_for(Duration::from_millis(millis));
        let master = cluster.running(Role::NodeMaster)[0];
        cluster.kill(master);
        cluster.run_for(seconds(7.0));
        let latest = cluster.with_master(|master, _| master.scripts());
        assert!(latest.running && cluster.walk_to(ann, at(1010.0, 1000.0)), "after {millis} ms");
        assert_eq!(cluster.bodies::<Slime>().len(), 25 * latest.edition as usize);
        assert_eq!(cluster.finish().violations, [""; 0], "after {millis} ms");
        outcomes[latest.edition as usize] += 1;
    }
    assert!(outcomes[0] > 0 && outcomes[1] > 3, "{outcomes:?}");
}

#[test]
fn the_referee_catches_a_node_that_switches_at_another_tick() {
    let mut cluster = with_moths().cluster;
    cluster.expect_faults();
    cluster.join();
    let node = cluster.running(Role::Node)[0];
    let true_tick = Rc::new(Cell::new(None));
    cluster.tamper(move |to, message| {
        match message {
            Message::Member(ToMember::Plan(plan)) if to == node => {
                true_tick.set(plan.from);
                plan.from = plan.from.map(|from| from + 3);
            }
            Message::Master(ToMaster::Heartbeat { edition, .. }) => {
                if let Some((_, Readiness::Promised(from))) = &mut edition.next {
                    *from = true_tick.get().unwrap_or(*from);
                }
            }
            _ => {}
        }
        true
    });
    begin_slimes(&mut cluster);
    cluster.run_for(seconds(3.0));
    let violations = cluster.finish().violations;
    assert!(violations.iter().any(|it| it.contains("edition")), "{violations:?}");
}

#[test]
fn a_process_that_joins_after_a_fast_clock_has_switched_runs_no_earlier_tick_under_the_patch() {
    let mut cluster = with_moths().cluster;
    cluster.expect_faults();
    cluster.join();
    begin_slimes(&mut cluster);
    cluster.run_for(seconds(0.5));
    let node = cluster.running(Role::Node)[0];
    cluster.skew(node, seconds(0.4), 1.0);
    cluster.run_for(seconds(0.3));
    cluster.launch(Role::ObjectServer);
    cluster.run_for(seconds(5.0));
    assert_eq!(cluster.bodies::<Slime>().len(), 25);
    assert_eq!(cluster.finish().violations, [""; 0]);
}

#[test]
fn a_kind_of_record_is_taken_back_though_an_owner_dies_before_it_is_asked_to_cede() {
    let mut world = with_moths();
    world.cluster.expect_faults();
    world.cluster.launch(Role::ObjectServer);
    world.cluster.join();
    world.patch(r#"record_kind("chest", { fields = { best = field(0, "durable") } })"#).unwrap();
    let mut cluster = world.cluster;
    cluster.run_for(seconds(3.0));

    let scripts = Scripts([("first.luau".into(), FIRST.into())].into());
    cluster.begin_reload(Source::Scripts(scripts)).expect("it fits");
    cluster.run_for(seconds(0.8));
    // Its other shards are on the move as the edition begins.
    let server = cluster.running(Role::ObjectServer)[0];
    cluster.retire(server);
    cluster.run_for(seconds(0.002));
    cluster.kill(server);
    cluster.run_for(seconds(8.0));
    assert!(
        cluster.with_master(|master, now| master.is_between_patches() && master.cluster(now).ready)
    );
}

#[test]
fn a_body_that_goes_while_its_viewer_is_away_and_the_schema_is_sent_does_not_walk_out_from_close_by()
 {
    const HOPS: &str = r#"
local player = extend("player", { fields = { age = field(0, "everyone") } })
function player:tick(body)
    self.age += 1
    if self.age == 2 then body:teleport(vector.create(300, 300)) end
    if self.age == 8 then body:teleport(vector.create(1100, 1100)) end
end
"#;
    const MOTH: &str = r#"
local moth = kind("moth", { fields = { age = 0 } })
spawner("moths", { kind = "moth", position = vector.create(1102, 1100) })
function moth:tick(body)
    self.age += STEP
    if self.age == 6 then body:teleport(vector.create(1700, 1700)) end
end
"#;
    let mut world = Scripted::start(&[("moth.luau", &MOTH.replace("STEP", "0"))]);
    let ann = world.cluster.join_at(at(1100.0, 1100.0));
    world.cluster.run_for(seconds(1.0));
    let moth = world.cluster.bodies::<Moth>()[0].id;
    world.cluster.take_events(ann);
    std::fs::write(world.folder.path().join("moth.luau"), MOTH.replace("STEP", "1")).unwrap();
    world.patch(HOPS).unwrap();
    world.cluster.run_for(seconds(2.0));
    let departures = world.cluster.take_events(ann).into_iter().filter_map(|event| match event {
        client::Event::Left { entity, why, .. } if entity.id == moth => Some(why),
        _ => None,
    });
    assert_eq!(Vec::from_iter(departures), [client::Departure::Teleported]);
}
