//! What a gateway spends on views, in a crowd where all see each other.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use worldmesh::Point;
use worldmesh::testing::Shape;
use worldmesh_base::role::Role;
use worldmesh_base::table::Set;
use worldmesh_bots::scenario::{Crowd, crowd};
use worldmesh_gateway::Effect;
use worldmesh_protocol::wire::{get_bytes, get_part, put_bytes, put_part};
use worldmesh_testkit::Simulation;

use crate::drift::Drift;
use crate::median;

const TICKS: u32 = 6;
/// So many bots keep and check their views. Views for all would not fit in memory.
const CHECKING_BOTS: usize = 100;
/// The tags of the message Changes, and of its first note.
const CHANGES: u8 = 2;
const FIRST_NOTE: u8 = 16;

pub fn run(bots: usize) {
    println!("views, in a crowd of radius 35 on one gateway");
    let [small, large] = [bots / 10, bots].map(measure);
    println!("  the larger crowd costs {:.1} times as much", large / small);
}

/// Seconds a tick.
fn measure(bots: usize) -> f64 {
    let shape = Shape::default()
        .nodes(1)
        .gateways(1)
        .set("world.bounds=[0,0,8000,8000]")
        .steady(Duration::from_millis(1));
    let mut cluster = Simulation::new(Drift, shape).expect("the settings are valid");
    let gathering = Crowd { at: Point::at(500.0, 500.0), radius: 35.0, disperse_after: None };
    let ground = cluster.stage(bots).bounds;
    let checking = Rc::new(RefCell::new(Set::default()));
    cluster.tamper_downstream({
        let checking = checking.clone();
        move |bot, effects| {
            let checking = &mut checking.borrow_mut();
            if checking.len() < CHECKING_BOTS {
                checking.insert(bot);
            }
            if let (false, [Effect::Stream(bytes)]) = (checking.contains(&bot), &mut effects[..])
                && let Some(shorter) = without_bodies(bytes)
            {
                *bytes = shorter;
            }
        }
    });
    let all_bots = cluster.cast(crowd(ground, bots, 1, gathering));
    let sighted =
        Vec::from_iter(all_bots.into_iter().filter(|bot| checking.borrow().contains(bot)));
    let sees_all = |cluster: &Simulation, bot| cluster.session(bot).entities().count() == bots - 1;
    // Measuring skips the checks of invariants, which would take minutes here.
    let have_gathered = |_| {
        cluster.measure(Duration::from_secs(1));
        sighted.iter().all(|&bot| sees_all(&cluster, bot))
    };
    assert!((0..120).any(have_gathered));
    cluster.measure(Duration::from_secs(3));

    cluster.forget_rates();
    let of_gateway = |_| {
        cluster
            .measure(Duration::from_millis(50) * TICKS)
            .into_iter()
            .find(|(role, _)| *role == Role::Gateway)
    };
    let usage = Vec::from_iter((0..10).filter_map(of_gateway).map(|(_, usage)| usage));
    let [views, all] =
        [median(usage.iter().map(|it| it.in_timeouts)), median(usage.iter().map(|it| it.busy))]
            .map(|span| span.as_secs_f64() / f64::from(TICKS));
    let report = cluster.report_so_far();
    println!(
        "  {bots:>5} bots: {:.2} µs for each client and tick ({:.2} with inputs and feeds), {} in view, near_hz {}, oldest_update_ms {}",
        views * 1e6 / bots as f64,
        all * 1e6 / bots as f64,
        cluster.session(sighted[0]).entities().count(),
        report.near_hz,
        report.oldest_update_ms
    );
    println!("              {:.0} bytes a second", report.bytes_per_client_second);
    assert_eq!(report.violations, [""; 0]);
    views
}

/// The same Changes with only their notes. A bot that gets these sees no one, and sends all that it would have sent.
fn without_bodies(mut message: &[u8]) -> Option<Vec<u8>> {
    let (_, mut content) = get_part(&mut message).ok()?.filter(|&(tag, _)| tag == CHANGES)?;
    let head = get_bytes(&mut content).ok()?;
    let mut shorter = Vec::new();
    put_part(&mut shorter, CHANGES, |out| {
        put_bytes(out, head);
        while let Ok(Some((tag, change))) = get_part(&mut content) {
            if tag >= FIRST_NOTE {
                put_part(out, tag, |out| out.extend_from_slice(change));
            }
        }
    });
    Some(shorter)
}
