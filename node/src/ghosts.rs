//! The mirror that hooks read, and the neighbours' feeds that wait for their tick to enter it.

use worldmesh_aoi::{Feed, Mirror};
use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Tick;
use worldmesh_cluster::directory::Directory;
use worldmesh_game::world::World;

use crate::load::GHOST_WORK;
use crate::publisher::Publisher;

/// Feeds that wait for their tick. Beyond it they are applied early.
const MAX_WAITING_FEEDS: usize = 4096;

pub struct Ghosts {
    /// The world as of the last tick: this node's own bodies and its ghosts alike.
    mirror: Mirror,
    waiting: Vec<(ProcessId, Feed)>,
    late_feeds: u64,
}

impl Ghosts {
    pub fn new(world: &World) -> Self {
        Self {
            mirror: Mirror::for_hooks(world.cell_size, world.rewind_ticks as usize),
            waiting: Vec::new(),
            late_feeds: 0,
        }
    }

    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    pub fn late_feeds(&self) -> u64 {
        self.late_feeds
    }

    /// `last_tick` is the last that this node has run.
    pub fn add_feed(&mut self, source: ProcessId, feed: Feed, last_tick: Tick) {
        self.late_feeds += u64::from(feed.answers.is_none() && feed.tick < last_tick);
        self.waiting.push((source, feed));
        if self.waiting.len() > MAX_WAITING_FEEDS {
            self.apply_feeds_before(Tick(u64::MAX));
        }
    }

    /// A neighbour may run a tick before this node does. Its feed then waits for the next. Returns the work done.
    pub fn apply_feeds_before(&mut self, tick: Tick) -> u64 {
        let mut work = 0;
        for (source, feed) in self.waiting.extract_if(.., |(_, feed)| feed.tick < tick) {
            self.mirror.apply_feed(source, &feed);
            work += GHOST_WORK * feed.diff.changes() as u64;
        }
        work
    }

    /// Ends a tick with what this node's own bodies have done in it.
    pub fn apply_own(
        &mut self,
        own: ProcessId,
        tick: Tick,
        publisher: &Publisher,
        awaits_snapshot: bool,
    ) {
        self.mirror.settle(awaits_snapshot);
        let (diff, movers) = publisher.flushed();
        self.mirror.apply_own_diff(own, tick, diff, movers);
    }

    pub fn forget_the_dead(&mut self, directory: &Directory) {
        self.waiting.retain(|(source, _)| !directory.is_dead(*source));
        self.mirror.forget_sources(|source| directory.is_dead(source));
    }
}
