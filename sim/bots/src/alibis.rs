//! Whether a body that left a view from close by had a reason to.
//!
//! The gateway's word is taken only for bodies that the game runs. A bot must bear it out, from what it
//! asked for or what its own snapshots showed. That may reach it after the viewer has seen it go.

use worldmesh_base::table::Table;
use worldmesh_client::{Departure, Entity, EntityId, Me};

use crate::excuses::Incident;

/// A deed and its being seen are at most this many ticks apart.
const SLACK_TICKS: u64 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deed {
    Teleported,
    ChangedSpace,
    Hid,
}

#[derive(Default)]
struct Alibi {
    has_left: bool,
    /// By deed: its body's tick at the last.
    last: [Option<u64>; 3],
}

/// A departure that is unexplained so far.
struct Suspicion {
    tick: u64,
    /// Any of these would explain it.
    deeds: Vec<(EntityId, Deed)>,
    flicker: Incident,
}

#[derive(Default)]
pub struct Alibis {
    bots: Table<EntityId, Alibi>,
    suspicions: Vec<Suspicion>,
}

impl Alibis {
    pub fn enrol(&mut self, bot: EntityId) {
        self.bots.entry(bot).or_default();
    }

    pub fn note_left(&mut self, bot: EntityId) {
        self.bots.entry(bot).or_default().has_left = true;
    }

    pub fn note_deed(&mut self, me: &Me, deed: Deed) {
        self.bots.entry(me.id).or_default().last[deed as usize] = Some(me.tick);
        self.suspicions
            .retain(|it| me.tick > it.tick + SLACK_TICKS || !it.deeds.contains(&(me.id, deed)));
    }

    /// False if nothing can explain it.
    pub fn question(
        &mut self,
        viewer: &Me,
        entity: &Entity,
        why: Departure,
        flicker: Incident,
    ) -> bool {
        let deeds = match (why, self.bots.get(&entity.id)) {
            (Departure::Despawned | Departure::Teleported | Departure::Hidden, None) => {
                return true;
            }
            (Departure::Despawned, Some(alibi)) => return alibi.has_left,
            (Departure::Teleported, _) => {
                vec![(entity.id, Deed::Teleported), (viewer.id, Deed::ChangedSpace)]
            }
            (Departure::Hidden, _) => vec![(entity.id, Deed::Hid)],
            _ => return false,
        };
        let is_recent = |&(bot, deed): &(EntityId, Deed)| {
            self.bots
                .get(&bot)
                .and_then(|alibi| alibi.last[deed as usize])
                .is_some_and(|tick| entity.updated <= tick + SLACK_TICKS)
        };
        if !deeds.iter().any(is_recent) {
            self.suspicions.push(Suspicion { tick: viewer.tick, deeds, flicker });
        }
        true
    }

    pub fn unexplained(&self) -> Vec<Incident> {
        self.suspicions.iter().map(|it| it.flicker).collect()
    }
}
