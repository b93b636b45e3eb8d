//! What a node allocates for its bodies.

use std::time::Duration;

use worldmesh_shared::config::SettingError;
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::{
    Body, BodyHooks, Game, Kind, NewPlayer, Outcome, Population, Rules, Spawn,
};
use worldmesh_sim::{Shape, VirtualCluster};

/// So many nearly fill the tables, whose spare room would otherwise count though it is never touched.
const MOTES: u16 = 14_300;

struct Drift;

impl BodyHooks<Drift> for () {
    fn spawn(&mut self, body: &mut Body<'_, Drift>) -> Outcome {
        let way = body.random().direction();
        body.set_velocity(way * 4.0);
        Ok(())
    }
}

impl Game for Drift {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(8.0).kind(Kind::of::<()>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new((), player.bounds().centre())
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        let area = space.bounds();
        space.spawner("motes", (), area.centre()).fill(MOTES, area);
    }
}

#[test]
fn a_moving_body_takes_under_a_kilobyte_and_a_steady_tick_allocates_nothing_for_it() {
    let mut cluster = VirtualCluster::new(Drift, Shape::default().nodes(1)).unwrap();
    assert!(
        cluster.run_until(Duration::from_secs(20), |it| it.status().bodies == u64::from(MOTES))
    );
    cluster.run_for(Duration::from_secs(5));
    let allocations =
        allocation_counter::measure(|| cluster.run_for(Duration::from_secs(1))).count_total / 20;
    let node = cluster.running(Role::Node)[0];
    let bytes =
        -allocation_counter::measure(|| cluster.kill(node)).bytes_current / i64::from(MOTES);
    println!(
        "{bytes} bytes for each body; {allocations} allocations in a tick of the whole cluster"
    );
    assert!((100..=1000).contains(&bytes) && allocations < u64::from(MOTES) / 100);
}
