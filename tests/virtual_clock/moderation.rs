//! Reports, mutes and new names. The check that chaos makes of the first two catches each planted fault.

use worldmesh_bots::scenario;
use worldmesh_client::Rect;
use worldmesh_cluster::message::{Message, ToObjectServer};
use worldmesh_store::{Filing, Reply, Request, SessionFacts};
use worldmesh_testkit::{Coverage, Moderation};

use crate::probe::*;

const BOTS: usize = 8;

fn violations_with(plant: impl FnOnce(&mut Cluster)) -> Vec<String> {
    let mut cluster = start(shape(&["world.bounds=[0,0,200,200]"]));
    cluster.cast(scenario::border(Rect::from_units([0.0, 0.0, 200.0, 200.0]), BOTS, 1));
    plant(&mut cluster);
    let mut moderation = Moderation::new(1, 0..BOTS);
    for _ in 0..300 {
        moderation.step(&mut cluster);
        cluster.run_for(seconds(0.02));
    }
    let mut coverage = Coverage::default();
    let violations = moderation.check(&mut cluster, &mut coverage);
    assert!(!violations.is_empty() || coverage.engine.values().all(|&count| count > 0));
    violations
}

#[test]
fn with_no_fault_nothing_is_caught() {
    assert_eq!(violations_with(|_| {}), [""; 0]);
}

#[test]
fn a_mute_that_does_not_reach_its_player_is_caught() {
    let violations = violations_with(|cluster| {
        cluster.tamper(|_, message| {
            !matches!(message, Message::ObjectServer(ToObjectServer::Sanctioned(..)))
        })
    });
    assert!(
        violations.iter().any(|it| it.contains("does not follow their mute")),
        "{violations:?}"
    );
}

#[test]
fn a_report_that_is_acknowledged_and_not_stored_is_caught() {
    let violations = violations_with(|cluster| {
        cluster.tamper_store(|request, store| match request {
            Request::FileReport(session, report) => {
                Reply::FiledReport(session, report.request, Ok(Filing::Filed))
            }
            request => request.perform(store),
        })
    });
    assert!(violations.iter().any(|it| it.contains("was told wrongly")), "{violations:?}");
}

#[test]
fn a_new_name_reaches_a_body_that_was_still_leaving_as_its_player_came_back() {
    let mut cluster = start(shape(&["balance.enabled=false"]));
    let ann = cluster.join();
    let links = cluster.links();
    links.cluster_delay = seconds(0.05)..=seconds(0.05);
    links.client_delay = seconds(0.0)..=seconds(0.0);
    links.store_delay = seconds(0.0)..=seconds(0.0);
    cluster.tamper_store(|request, store| match request {
        Request::LoadSessionFacts(player) => {
            let facts = SessionFacts { given_name: Some("Yara".into()), ..SessionFacts::default() };
            Reply::LoadedSessionFacts(player, Ok(facts))
        }
        request => request.perform(store),
    });
    cluster.disconnect(ann);
    let ann = cluster.rejoin(ann);
    cluster.run_for(seconds(2.0));
    let body = cluster.body::<Player>(cluster.player(ann)).expect("she is in the world");
    assert_eq!(body.fields.given_name, "Yara");
}
