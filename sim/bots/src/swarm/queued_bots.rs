//! The bots that have no ticket yet. They wait in the master's queue, as players do.

use std::collections::BTreeMap;

use tokio::task::JoinSet;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_client::EntityId;
use worldmesh_protocol::Invitation;

use super::active_bots::ActiveBots;
use crate::admin::{Admin, AdminError};
use crate::director::Director;
use crate::director::Disconnection;
use crate::runner::Runner;

const MAX_LOGINS_AT_ONCE: usize = 24;

pub struct QueuedBots {
    admin: Admin,
    first_player: EntityId,
    /// By when each is to ask, and its index.
    waiting: BTreeMap<(Time, usize), Runner>,
    asking: Table<usize, Runner>,
    answers: JoinSet<(usize, Result<Invitation, AdminError>)>,
}

impl QueuedBots {
    pub fn new(admin: Admin, first_player: EntityId) -> Self {
        let (waiting, asking, answers) = Default::default();
        Self { admin, first_player, waiting, asking, answers }
    }

    pub fn add(&mut self, asks_at: Time, bot: Runner) {
        self.waiting.insert((asks_at, bot.index), bot);
    }

    pub fn turn(&mut self, now: Time, active_bots: &mut ActiveBots, director: &mut Director) {
        while let Some(Ok((index, answer))) = self.answers.try_join_next() {
            let bot = self.asking.swap_remove(&index).expect("each asks once at a time");
            match answer {
                Ok(_) if !director.takes_newcomers() => director.note_still_waiting(now, index),
                Ok(invitation) => active_bots.enter(bot, invitation, now, director),
                Err(AdminError::Queued { retry_after, .. }) => {
                    director.note_queued(now, index);
                    self.add(now + retry_after, bot);
                }
                Err(error) => director.note_gone(now, index, Some(Disconnection::failed(error))),
            }
        }
        if !director.takes_newcomers() {
            for (_, index) in std::mem::take(&mut self.waiting).into_keys() {
                director.note_still_waiting(now, index);
            }
        }
        while self.asking.len() + active_bots.entering() < MAX_LOGINS_AT_ONCE
            && let Some(next) = self.waiting.first_entry().filter(|next| next.key().0 <= now)
        {
            let admin = self.admin.clone();
            let bot = next.remove();
            let index = bot.index;
            let player = EntityId(self.first_player.0 + bot.index as u64);
            director.note_asking(now, index, player);
            let request = bot.ticket_request(player);
            self.answers.spawn_blocking(move || (index, admin.invite(request)));
            self.asking.insert(index, bot);
        }
    }
}
