//! Each checker catches a planted fault. A checker that cannot fail proves nothing.

use std::cell::Cell;
use std::rc::Rc;

use worldmesh_bots::{Report, scenario};
use worldmesh_client::{CloseReason, Departure, Point, Rect, Step};
use worldmesh_cluster::message::{Message, ToGateway, ToNode};
use worldmesh_game::body_state::Checkpoint;
use worldmesh_gateway::Effect;
use worldmesh_protocol::input::Input;
use worldmesh_protocol::{Alias, Block, Change, Changes, Datagram, Notice, SnapshotWriter, Update};

use crate::probe::*;

/// Twenty bots on the borders of a small world, with `plant` called once they are all in.
fn run_with(plant: impl FnOnce(&mut Cluster)) -> Report {
    let mut cluster = start(shape(&["world.bounds=[0,0,200,200]", "balance.enabled=false"]));
    cluster.links().datagram_loss = 0.0;
    cluster.cast(scenario::border(Rect::from_units([0.0, 0.0, 200.0, 200.0]), 20, 1));
    plant(&mut cluster);
    cluster.run_for(seconds(6.0));
    cluster.finish()
}

/// Changes every body that one node hands to another.
fn in_handoffs(change: impl Fn(&mut Checkpoint) + 'static) -> impl FnOnce(&mut Cluster) {
    |cluster| {
        cluster.tamper(move |_, message| {
            if let Message::Node(ToNode::Grant { body, .. }) = message {
                change(body);
            }
            true
        });
    }
}

fn in_changes(change: impl Fn(&mut Changes) + 'static) -> impl FnOnce(&mut Cluster) {
    |cluster| {
        cluster.tamper_downstream(move |_, effects| {
            if let [Effect::Stream(bytes)] = &mut effects[..]
                && let Ok(Some(Notice::Changes(mut changes))) = Notice::decode(bytes)
            {
                change(&mut changes);
                *bytes = changes.encode();
            }
        });
    }
}

/// `change` is given each datagram's tick, and its blocks and single updates are replaced if it returns others.
fn in_snapshots(
    change: impl Fn(u64, Vec<Update>) -> Option<Vec<Update>> + 'static,
) -> impl FnOnce(&mut Cluster) {
    |cluster| {
        cluster.tamper_downstream(move |_, effects| {
            if let [Effect::Datagram(bytes)] = &mut effects[..]
                && let Ok(Datagram { snapshot: Some(snapshot), updates: mut rest, blocks, .. }) =
                    Datagram::decode(bytes)
            {
                let mut updates =
                    Vec::from_iter(std::iter::from_fn(|| Update::get(&mut rest).ok()));
                updates.extend(blocks.iter().flat_map(Block::updates));
                let Some(updates) = change(snapshot.tick.0, updates) else { return };
                let mut writer = SnapshotWriter::default();
                writer.begin(snapshot.tick, snapshot.own.as_ref(), true);
                for update in updates {
                    writer.add(update);
                }
                let mut changed = Vec::new();
                writer.finish(snapshot.number, &mut changed);
                *bytes = changed.into();
            }
        });
    }
}

#[track_caller]
fn assert_caught(report: &Report, count: u64, name: &str) {
    assert!(
        count > 0 && report.violations.iter().any(|violation| violation.starts_with(name)),
        "{report:?}"
    );
}

#[test]
fn with_no_fault_nothing_is_caught() {
    let report = run_with(|_| {});
    assert!(report.violations.is_empty() && report.handoffs > 30, "{report:?}");
    // At worst 60 ms each way, 50 for the gateway's turn, 40 in the cluster, and three steps in hand against this jitter.
    let latency = &report.input_latency_ms;
    assert!(
        report.longest_gap_ms < 200.0 && latency.p99 <= 280.0 && latency.max <= 360.0,
        "{report:?}"
    );
    assert!(report.near_hz > 18.0 && report.oldest_update_ms <= 300.0, "{report:?}");
}

#[test]
fn a_handoff_that_mirrors_do_not_follow_is_caught() {
    let report = run_with(|cluster| {
        cluster.tamper(|_, message| {
            if let Message::Node(ToNode::Grant { epoch, .. }) = message {
                epoch.counter = 0;
            }
            true
        });
    });
    assert_caught(&report, report.view_errors, "view errors");
}

#[test]
fn a_bot_that_is_said_to_have_despawned_teleported_or_hidden_but_has_not_is_a_flicker() {
    for excuse in [Departure::Despawned, Departure::Teleported, Departure::Hidden] {
        let report = run_with(|cluster| {
            cluster.run_for(seconds(8.0));
            in_changes(move |changes| {
                changes.changes.extend((0..20).map(|alias| Change::Leave(Alias(alias), excuse)))
            })(cluster);
        });
        assert_caught(&report, report.flickers, "flickers");
    }
}

#[test]
fn entering_twice_is_a_flicker() {
    let report = run_with(in_changes(|changes| changes.changes.extend_from_within(..)));
    assert_caught(&report, report.flickers, "flickers");
    let first = &report.first_incidents["flickers"];
    assert!((1..=20).any(|bot| first.player == bot.to_string()), "{first:?}");
    assert!((0.0..6.0).contains(&first.at_s), "{first:?}");
}

#[test]
fn a_missing_an_extra_and_a_misplaced_bot_are_each_view_errors() {
    let is_leave = |change: &Change| matches!(change, Change::WalkOut(_));
    let missing = run_with(in_changes(move |changes| {
        changes.changes.retain(|change| change.awaits_receipt().is_none())
    }));
    assert_caught(&missing, missing.view_errors, "view errors");
    let extra =
        run_with(in_changes(move |changes| changes.changes.retain(|change| !is_leave(change))));
    assert_caught(&extra, extra.view_errors, "view errors");
    let misplaced = run_with(in_snapshots(|tick, _| (tick >= 100).then(Vec::new)));
    assert_caught(&misplaced, misplaced.view_errors, "view errors");
}

#[test]
fn an_input_that_a_handoff_skips_is_lost() {
    let report = run_with(in_handoffs(|body| {
        if let Some(steering) = &mut body.state.steering {
            steering.inputs.last += 1;
        }
    }));
    assert_caught(&report, report.inputs_lost, "inputs lost");
}

#[test]
fn an_input_that_applies_twice_is_repeated() {
    let report = run_with(in_handoffs(|body| {
        let log = &mut body.state.steering.as_mut().expect("all bodies are players").inputs;
        log.record(log.last, &Input::Step(Step::default()));
    }));
    assert_caught(&report, report.inputs_repeated, "inputs repeated");
}

#[test]
fn inputs_that_are_swapped_or_never_applied_are_lost() {
    for never in [false, true] {
        let report = run_with(|cluster| {
            cluster.tamper(move |_, message| {
                let Message::Node(ToNode::Inputs(windows)) = message else { return true };
                for window in windows.iter_mut() {
                    window.inputs.reverse();
                }
                !never
            });
        });
        assert_caught(&report, report.inputs_lost, "inputs lost");
    }
}

#[test]
fn a_body_that_a_handoff_sets_back_is_a_jump() {
    let report = run_with(in_handoffs(|body| {
        body.state.pose.point = Point { y: body.state.pose.point.y - 512, ..body.state.pose.point }
    }));
    assert_caught(&report, report.jumps, "jumps");
}

#[test]
fn a_node_that_falls_silent_is_a_gap_and_a_delay() {
    let is_silent = Rc::new(Cell::new(true));
    let report = run_with(|cluster| {
        let flag = is_silent.clone();
        cluster.tamper(move |_, message| {
            !(flag.get() && matches!(message, Message::Gateway(ToGateway::OwnBodies(_))))
        });
        cluster.run_for(seconds(1.5));
        is_silent.set(false);
    });
    assert!(
        (1450.0..1700.0).contains(&report.longest_gap_ms) && report.input_latency_ms.max > 1450.0,
        "{report:?}"
    );
    assert_caught(&report, 1, "a body stalled");
}

#[test]
fn updates_that_are_held_back_show_in_the_rates() {
    let report = run_with(in_snapshots(|tick, _| (!tick.is_multiple_of(10)).then(Vec::new)));
    assert!(
        report.snapshot_hz > 18.0 && report.near_hz < 4.0 && report.oldest_update_ms >= 450.0,
        "{report:?}"
    );
}

#[test]
fn sending_over_the_budget_is_caught() {
    let report =
        run_with(in_snapshots(|_, updates| Some(updates.into_iter().cycle().take(180).collect())));
    assert_caught(
        &report,
        report.bytes_per_client_second_max.saturating_sub(22_000),
        "seconds over a client's budget",
    );
}

#[test]
fn a_dropped_connection_is_a_disconnect() {
    let report = run_with(|cluster| {
        cluster.tamper_downstream(|_, effects| {
            *effects = vec![Effect::Close(CloseReason::TooSlow, String::new())]
        })
    });
    assert_caught(&report, report.disconnects, "disconnects: 20");
}

#[test]
fn a_bot_that_is_stuck_to_the_end_is_caught_even_when_faults_are_expected() {
    let report = run_with(|cluster| {
        cluster.expect_faults();
        cluster.run_for(seconds(2.0));
        cluster.tamper(|_, message| !matches!(message, Message::Node(ToNode::Inputs(_))));
    });
    assert_eq!(report.violations[0], "bots that were not playing at the end: 20");
}

/// Two crowds in opposite corners. The first one's node crashes, and `wait` later a body flickers in the view
/// of one bot of the crowd that is given.
fn flicker_after_a_crash(crowd: usize, wait: f64) -> Report {
    let mut cluster = fixed_layout(1);
    cluster.expect_faults();
    let corners = [100.0, 1900.0];
    let viewers = corners.map(|corner| cluster.puppet(at(corner, corner)));
    let node = cluster.player_body(viewers[0]).0;
    cluster.kill(node);
    cluster.run_for(seconds(wait));

    let viewer = viewers[crowd];
    cluster.tamper_downstream(move |bot, effects| {
        if let [Effect::Stream(bytes)] = &mut effects[..]
            && bot == viewer
            && let Ok(Some(Notice::Changes(mut changes))) = Notice::decode(bytes)
        {
            let entries = changes.changes.iter().filter(|it| matches!(it, Change::Enter { .. }));
            changes.changes.extend(Vec::from_iter(entries.cloned()));
            *bytes = changes.encode();
        }
    });
    cluster.puppet(at(corners[crowd] + 5.0, corners[crowd]));
    cluster.finish()
}

#[test]
fn a_crash_excuses_a_flicker_only_among_its_own_players_and_only_for_a_while() {
    let excused = flicker_after_a_crash(0, 2.0);
    assert!(excused.flickers > 0 && excused.violations.is_empty(), "{excused:?}");
    for report in [flicker_after_a_crash(1, 2.0), flicker_after_a_crash(0, 8.0)] {
        assert_caught(&report, report.flickers, "flickers");
    }
}
