//! Whether a body that left a view from close by had a reason to.
//!
//! The gateway's word is taken only for bodies that the game runs. A bot must bear it out, from what it
//! asked for or what its own snapshots showed. That may reach it after the viewer has seen it go.

use worldmesh_base::table::Table;
use worldmesh_client::{Departure, Entity, EntityId, Me};

use crate::excuses::Incident;

/// At most this many ticks pass between a bot's action and another bot's seeing it.
const SLACK_TICKS: u64 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BotAction {
    Teleported,
    ChangedSpace,
    Hid,
}

#[derive(Default)]
struct DepartureReason {
    has_left: bool,
    /// For each [`BotAction`], the tick of the bot's body when the bot last did it.
    last: [Option<u64>; 3],
}

/// A departure that is unexplained so far.
struct UnexplainedDeparture {
    tick: u64,
    /// Any of these would explain it.
    bot_actions: Vec<(EntityId, BotAction)>,
    flicker: Incident,
}

#[derive(Default)]
pub struct DepartureChecker {
    bots: Table<EntityId, DepartureReason>,
    unexplained: Vec<UnexplainedDeparture>,
}

impl DepartureChecker {
    pub fn enrol(&mut self, bot: EntityId) {
        self.bots.entry(bot).or_default();
    }

    pub fn note_left(&mut self, bot: EntityId) {
        self.bots.entry(bot).or_default().has_left = true;
    }

    pub fn note_bot_action(&mut self, me: &Me, bot_action: BotAction) {
        self.bots.entry(me.id).or_default().last[bot_action as usize] = Some(me.tick);
        self.unexplained.retain(|it| {
            me.tick > it.tick + SLACK_TICKS || !it.bot_actions.contains(&(me.id, bot_action))
        });
    }

    /// False if nothing can explain it.
    pub fn question(
        &mut self,
        viewer: &Me,
        entity: &Entity,
        why: Departure,
        flicker: Incident,
    ) -> bool {
        let bot_actions = match (why, self.bots.get(&entity.id)) {
            (Departure::Despawned | Departure::Teleported | Departure::Hidden, None) => {
                return true;
            }
            (Departure::Despawned, Some(reason)) => return reason.has_left,
            (Departure::Teleported, _) => {
                vec![(entity.id, BotAction::Teleported), (viewer.id, BotAction::ChangedSpace)]
            }
            (Departure::Hidden, _) => vec![(entity.id, BotAction::Hid)],
            _ => return false,
        };
        let is_recent = |&(bot, bot_action): &(EntityId, BotAction)| {
            self.bots
                .get(&bot)
                .and_then(|reason| reason.last[bot_action as usize])
                .is_some_and(|tick| entity.tick <= tick + SLACK_TICKS)
        };
        if !bot_actions.iter().any(is_recent) {
            self.unexplained.push(UnexplainedDeparture { tick: viewer.tick, bot_actions, flicker });
        }
        true
    }

    pub fn unexplained(&self) -> Vec<Incident> {
        self.unexplained.iter().map(|it| it.flicker).collect()
    }
}
