//! No two processes run one tick under different editions.

use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};

use super::Referee;

const WAIT_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct EditionModel {
    by_tick: Table<Tick, u32>,
    /// The first tick of each edition since the cluster last started.
    pub(super) starts: Table<u32, Tick>,
    /// When each process was last found to wait for the master's word.
    waits: Table<ProcessId, Time>,
    pub switches: u64,
}

impl EditionModel {
    /// Returns whether that is news.
    pub fn note_wait(&mut self, id: ProcessId, now: Time) -> bool {
        let is_news = self.waits.get(&id).is_none_or(|&last| now - last >= WAIT_INTERVAL);
        if is_news {
            self.waits.insert(id, now);
        }
        is_news
    }

    pub fn waiting_processes(&self) -> u64 {
        self.waits.len() as u64
    }
}

impl Referee {
    /// What a process does after it has been declared dead reaches no one.
    pub fn note_edition(&mut self, id: ProcessId, edition: u32, [tick, from]: [Tick; 2]) {
        if self.directory.is_dead(id) {
            return;
        }
        let model = &mut self.editions;
        let other = *model.by_tick.entry(tick).or_insert(edition);
        // One that has just joined has yet to hear when its edition began.
        let mut start = from;
        if from > Tick(0) {
            model.switches += u64::from(!model.starts.contains_key(&edition));
            start = *model.starts.entry(edition).or_insert(from);
        }
        self.require(other == edition, || {
            format!("tick {tick} has run under the editions {other} and {edition}")
        });
        self.require(start == from, || {
            format!("edition {edition} has begun at the ticks {start} and {from}")
        });
    }
}
