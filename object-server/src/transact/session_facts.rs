//! What the store keeps of a player who is logged in, besides their record: watches, a mute and a new name.

use worldmesh_base::id::EntityId;
use worldmesh_base::time::{DELIVERY_TICKS, RealTime};
use worldmesh_cluster::message::ToGateway;
use worldmesh_game::envelope::{Envelope, EnvelopeContent};
use worldmesh_protocol::Refusal;
use worldmesh_store::{Mute, Request, SessionFacts, StoreError};

use super::Transactions;
use crate::env::{Effect, Env};

/// Whether a player may chat.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Voice {
    /// The store is being asked, and lines wait for its answer.
    #[default]
    Awaited,
    /// The store has failed to say, and will be asked again.
    Unknown,
    Free,
    Muted(Mute),
}

impl Voice {
    pub fn check(&self, now: RealTime) -> Result<(), Refusal> {
        match self {
            Self::Awaited | Self::Unknown => {
                Err(Refusal::new(Refusal::UNAVAILABLE, "the chat is not ready: try again"))
            }
            Self::Muted(mute) if mute.holds_at(now) => {
                Err(Refusal::new(Refusal::MUTED, explain(mute, now)))
            }
            Self::Free | Self::Muted(_) => Ok(()),
        }
    }
}

fn explain(Mute { until, reason }: &Mute, now: RealTime) -> String {
    let span = match until.map(|until| (until.0 - now.0).div_ceil(60_000)) {
        None => String::new(),
        Some(1) => " for another minute".into(),
        Some(minutes @ ..120) => format!(" for {minutes} more minutes"),
        Some(minutes @ ..2880) => format!(" for {} more hours", minutes.div_ceil(60)),
        Some(minutes) => format!(" for {} more days", minutes.div_ceil(24 * 60)),
    };
    if reason.is_empty() {
        format!("you are muted{span}")
    } else {
        format!("you are muted{span}: {reason}")
    }
}

impl Transactions {
    /// The record has a new session, or one that this server did not know.
    pub(super) fn greet_session(&mut self, env: &mut Env<'_>, id: EntityId) {
        self.show_record(env, id);
        env.ask_store(Request::LoadSessionFacts(id));
    }

    pub fn note_sanctioned(&mut self, env: &mut Env<'_>, player: EntityId) {
        if self.session(player).is_some() {
            self.queues[&player].voice = Voice::Awaited;
            env.ask_store(Request::LoadSessionFacts(player));
        }
    }

    pub fn note_session_facts(
        &mut self,
        env: &mut Env<'_>,
        player: EntityId,
        loaded: Result<SessionFacts, StoreError>,
    ) {
        let Some(session) = self.session(player) else { return };
        let voice = &mut self.mark_ready(player).voice;
        let Ok(SessionFacts { watches, mute, given_name }) = loaded else {
            if *voice == Voice::Awaited {
                *voice = Voice::Unknown;
            }
            self.lacking_facts.insert(player);
            return;
        };
        *voice = mute.map_or(Voice::Free, Voice::Muted);
        if !watches.is_empty() {
            env.cx.send(session.gateway, ToGateway::Watchable(session.client, watches));
        }
        if let Some(name) = given_name {
            let due = env.tick() + DELIVERY_TICKS;
            let content = EnvelopeContent::Renamed(name);
            env.emit(Effect::Receive(Envelope { from: player, to: player, due, content }));
        }
    }

    pub fn load_lacking_facts(&mut self, env: &mut Env<'_>) {
        for player in std::mem::take(&mut self.lacking_facts) {
            env.ask_store(Request::LoadSessionFacts(player));
        }
    }

    /// An object server has died, perhaps before it had told of some new watchers.
    pub fn load_all_facts_again(&mut self) {
        self.lacking_facts.extend(
            self.queues.iter().filter(|(_, queue)| queue.session.is_some()).map(|(&id, _)| id),
        );
    }
}
