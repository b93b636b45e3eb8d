//! Builds that are rolled in and back while players play, and builds that are refused.
// Each build is also a program, with a `main` and with its own copy of the scenario.
#![allow(dead_code, clippy::duplicate_mod)]

#[path = "../builds/first.rs"]
mod first;
#[path = "../builds/second.rs"]
mod second;

use std::time::Duration;

use second::{Receipt, STALLS, Stall, Trader};
use worldmesh::testing::{BotId, Scenario, Shape};
use worldmesh::*;
use worldmesh_base::role::Role;
use worldmesh_testkit::Simulation;

const SECOND: Duration = Duration::from_secs(1);

fn trading(seed: u64) -> (Simulation, first::payments::Payments, Vec<BotId>) {
    let mut cluster =
        Simulation::new(first::Bazaar, Shape::default().seed(seed)).expect("it is valid");
    let mut payments = first::payments::Payments::default();
    let stage = cluster.stage(12);
    let bots = cluster.cast(payments.cast(&stage));
    cluster.run_for(SECOND);
    (cluster, payments, bots)
}

fn stamps(cluster: &mut Simulation, bot: BotId) -> u32 {
    let player = cluster.player(bot);
    cluster
        .books()
        .record(player)
        .expect("the store answers")
        .expect("it has logged in")
        .get("stamps")
        .unwrap_or(0)
}

fn badges_and_stalls(cluster: &mut Simulation) -> [Vec<(EntityId, u64)>; 2] {
    let badges = cluster.bodies::<Trader>().into_iter().map(|it| (it.id, it.fields.badge));
    let stalls = cluster.bodies::<Stall>().into_iter().map(|it| (it.id, it.fields.opened));
    [badges.collect(), stalls.collect()]
}

#[test]
fn a_build_is_rolled_in_back_and_in_again_and_finds_all_that_it_has_stored() {
    for seed in 0..2 {
        let (mut cluster, mut payments, bots) = trading(seed);
        cluster.roll(second::Bazaar).unwrap();
        cluster.run_for(2 * SECOND);
        let stored = badges_and_stalls(&mut cluster);
        assert!(
            stored[0].iter().all(|&(_, badge)| badge > 0) && stored[1].len() == usize::from(STALLS)
        );
        let (ann, player) = (bots[0], cluster.player(bots[0]));
        assert_eq!(cluster.session(ann).field(player, "badge"), Some(stored[0][0].1));

        cluster.roll(first::Bazaar).unwrap();
        assert_eq!(cluster.states().count(), bots.len(), "no stall is left");
        let kept = stamps(&mut cluster, ann);
        cluster.run_for(3 * SECOND);
        assert!(kept > 0 && stamps(&mut cluster, ann) == kept);

        cluster.roll(second::Bazaar).unwrap();
        cluster.run_for(SECOND);
        assert_eq!(badges_and_stalls(&mut cluster), stored);
        let editions = cluster.with_master(|master, _| master.editions()).editions;
        let causes = Vec::from_iter(editions.iter().map(|it| it.cause.to_string()));
        assert_eq!(causes, ["start", "build", "return", "build"]);
        assert!(editions[1].changes.contains(&"adds the table `receipt`".into()), "{editions:?}");

        let report = cluster.finish_with(&mut payments);
        assert_eq!((report.violations, report.inputs_lost), (vec![], 0), "seed {seed}");
        assert!(stamps(&mut cluster, ann) > kept);
        for bot in bots {
            let player = cluster.player(bot);
            let receipts = cluster.books().rows(Receipt::NAME, player).unwrap().len();
            assert_eq!(stamps(&mut cluster, bot), receipts as u32);
        }
    }
}

#[test]
fn while_builds_are_mixed_nothing_new_starts_and_no_field_is_lost_between_them() {
    let (mut cluster, mut payments, bots) = trading(2);
    cluster.install_build(second::Bazaar).unwrap();
    for role in [Role::Node, Role::ObjectServer] {
        let old = cluster.running(role)[0];
        cluster.replace(old).unwrap();
    }
    let mut badges = std::collections::BTreeMap::new();
    for _ in 0..60 {
        cluster.run_for(SECOND / 2);
        // A node of the first build shows no badge.
        for trader in cluster.bodies::<Trader>().into_iter().filter(|it| it.fields.badge > 0) {
            assert_eq!(
                *badges.entry(trader.id).or_insert(trader.fields.badge),
                trader.fields.badge
            );
        }
    }
    assert!(badges.len() > 1 && cluster.states().count() == bots.len());
    assert_eq!(cluster.session(bots[0]).record_field::<u32>("stamps"), None);
    let dormant = cluster.with_master(|master, _| master.editions()).dormant;
    assert!(dormant.contains(&"the kind `stall`".into()), "{dormant:?}");

    assert_eq!(cluster.finish_with(&mut payments).violations, [""; 0]);
    cluster.roll(second::Bazaar).unwrap();
    let mut receipts = 0;
    for bot in bots {
        let player = cluster.player(bot);
        let own = cluster.books().rows(Receipt::NAME, player).unwrap().len() as u32;
        assert_eq!(stamps(&mut cluster, bot), own);
        receipts += own;
    }
    assert!(receipts > 20);
}

/// The first build, with its gold as text.
struct Retyped;

#[derive(Default, Fields)]
struct Purse {
    #[field(owner, durable)]
    gold: String,
}

impl RecordHooks<Retyped> for Purse {
    type Command = ();
    type Message = ();
}

impl BodyHooks<Retyped> for first::Trader {}

impl Game for Retyped {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = Purse;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(8.0).kind(Kind::of::<first::Trader>()))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(first::Trader::default(), Point::default())
    }
}

#[test]
fn a_build_that_changes_a_type_is_refused_and_its_trial_names_the_saves() {
    let (mut cluster, mut payments, _) = trading(3);
    let why = cluster.roll(Retyped).unwrap_err();
    assert!(why.contains("the field `record.gold` changes from"), "{why}");
    cluster.run_for(3 * SECOND);
    assert_eq!(cluster.finish_with(&mut payments).violations, [""; 0]);

    let mut trial = |game: worldmesh_game::AnyGame| {
        let setup = worldmesh_script::load(&game, &<_>::default()).unwrap();
        worldmesh_store::try_saves(cluster.store(), &setup).unwrap()
    };
    let fitting = trial(second::Bazaar.into());
    assert_eq!((fitting.bodies, fitting.records, fitting.unfit), (12, 12, 0));
    let unfit = trial(Retyped.into());
    assert!(unfit.unfit == 12 && unfit.problems[0].contains("`gold`"), "{unfit:?}");
}

#[test]
fn a_build_that_lacks_what_the_cluster_has_started_with_is_refused_beforehand() {
    let mut cluster = Simulation::new(second::Bazaar, Shape::default()).unwrap();
    cluster.join();
    let why = cluster.roll(first::Bazaar).unwrap_err();
    assert!(why.contains("the kind `stall` is missing, and is in use"), "{why}");
    assert_eq!(cluster.bodies::<Stall>().len(), usize::from(STALLS));
}
