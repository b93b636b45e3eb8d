//! Counts the players in each space, by which the master fills copies and closes what is empty.

use std::time::Duration;

use worldmesh_base::id::{EntityId, SpaceId};
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::report::PlayerCount;
use worldmesh_cluster::shard::Shard;

use crate::record::Record;
use crate::records::Records;

/// A player who has not arrived by then no longer holds the space open.
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct PlayerCounts {
    /// The players who are on their way to a space, each with the tick in which it moves.
    bound_for: Table<EntityId, (SpaceId, Tick, Time)>,
    taken: Table<SpaceId, u32>,
}

impl PlayerCounts {
    pub fn take(&mut self, player: EntityId, (space, due): (SpaceId, Tick), now: Time) {
        self.bound_for.insert(player, (space, due, now + ARRIVAL_TIMEOUT));
        *self.taken.entry(space).or_default() += 1;
    }

    pub fn poll_attendance(&mut self, records: &Records, now: Time) -> Vec<PlayerCount> {
        let space_of = |record: &Record| {
            let is_there = record.steerer().is_some() || record.location.lease_holder().is_some();
            Some(record.checkpoint.as_ref().filter(|_| is_there)?.state.pose.space)
        };
        self.bound_for.retain(|player, &mut (_, due, until)| {
            let has_moved = |record: &Record| {
                space_of(record).is_some()
                    && record.checkpoint.as_ref().is_some_and(|body| body.state.tick >= due)
            };
            now < until && records.get(player).is_some_and(|record| !has_moved(record))
        });
        let is_new_there = |player, space| records.get(player).and_then(space_of) != Some(space);
        let arriving =
            self.bound_for.iter().filter(|&(player, &(space, ..))| is_new_there(player, space));
        let players = records.players().filter_map(space_of);
        let mut attendance = Table::<SpaceId, PlayerCount>::default();
        for space in players.chain(arriving.map(|(_, &(space, ..))| space)) {
            attendance.entry(space).or_default().players += 1;
        }
        for (space, seated) in self.taken.drain(..) {
            attendance.entry(space).or_default().seated = seated;
        }
        attendance.into_iter().map(|(space, counts)| PlayerCount { space, ..counts }).collect()
    }
}

pub fn players_by_shard(records: &Records) -> Vec<(Shard, u32)> {
    let mut counts = Table::<Shard, u32>::default();
    for record in records.players().filter(|record| record.player().is_some()) {
        *counts.entry(Shard::of(record.id)).or_default() += 1;
    }
    counts.into_iter().collect()
}
