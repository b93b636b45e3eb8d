//! The faults and purchases that a game's own tests can bring about, through the public harness alone.

use worldmesh::testing::{Action, BotId, Fault, MessageState, VirtualCluster};

use crate::lab::{BARE, Hero, Lab, Vault, at, deal, fixed, mint, seconds};

fn cluster_with_a_player() -> (VirtualCluster<Lab>, BotId) {
    let mut cluster = VirtualCluster::new(BARE, fixed()).expect("the settings are valid");
    let bot = cluster.join_at(at(500.0, 500.0));
    (cluster, bot)
}

fn coins(cluster: &VirtualCluster<Lab>, bot: BotId) -> u32 {
    cluster.session(bot).record::<Vault>().expect("the record has come").coins
}

#[test]
fn a_player_keeps_a_purchase_and_plays_on_through_each_fault() {
    let (mut cluster, bot) = cluster_with_a_player();
    let player = cluster.player(bot);
    let first_node = cluster.body::<Hero>(player).unwrap().node;
    let faults = [
        Fault::NodeCrash(player),
        Fault::ObjectServerCrash(player),
        Fault::GatewayCrash(bot),
        Fault::MasterCrash,
        Fault::LostConnection(bot),
        Fault::StoreOutage(seconds(0.5)),
    ];
    for (bought, fault) in (1..).zip(faults) {
        let state = cluster.send_to_record(player, &format!("order-{bought}"), &mint(10));
        assert_eq!(state, MessageState::Read, "before {fault:?}");
        cluster.cause(fault);
        assert!(cluster.is_connected(bot), "after {fault:?}");
        assert_eq!(coins(&cluster, bot), 10 * bought, "after {fault:?}");
        assert!(cluster.walk_to(bot, at(500.0 + 5.0 * f64::from(bought), 500.0)));
    }
    assert_ne!(cluster.body::<Hero>(player).unwrap().node, first_node);
    let report = cluster.finish();
    assert_eq!(report.violations, [""; 0]);
    assert!(report.resumes >= 2, "the gateway's crash and the lost connection: {}", report.resumes);
}

#[test]
fn a_purchase_that_is_sent_again_after_a_crash_is_paid_once() {
    let (mut cluster, bot) = cluster_with_a_player();
    let player = cluster.player(bot);
    let purchase = mint(10);
    assert_eq!(cluster.send_to_record(player, "order-1", &purchase), MessageState::Read);
    cluster.cause(Fault::ObjectServerCrash(player));
    assert_eq!(cluster.send_to_record(player, "order-1", &purchase), MessageState::Read);
    assert_eq!(coins(&cluster, bot), 10);
}

#[test]
fn a_purchase_that_the_hook_refuses_says_why() {
    let (mut cluster, bot) = cluster_with_a_player();
    let refused = deal(|_, _| Err("the bag is full".into()));
    let state = cluster.send_to_record(cluster.player(bot), "order-1", &refused);
    assert_eq!(state, MessageState::Refused("the bag is full".into()));
}

#[test]
fn a_player_does_what_a_test_has_it_do() {
    let (mut cluster, bot) = cluster_with_a_player();
    cluster.act(bot, Action::Teleport(at(1500.0, 1500.0)));
    cluster.run_for(seconds(1.0));
    assert_eq!(cluster.body::<Hero>(cluster.player(bot)).unwrap().position, at(1500.0, 1500.0));
}
