//! How an object server learns that the store has mail for its entities: it is told, or else it looks.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_game::envelope::{Mail, Reader};
use worldmesh_store::Request;

use crate::env::Env;
use crate::write_behind::RETRY_DELAY;

/// Finds the mail of a commit that took effect only after its writer had given up on it.
const SEARCH_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct MailSearch {
    /// The soonest first.
    retries: VecDeque<(Time, EntityId, Reader)>,
    next_search: Time,
}

impl MailSearch {
    pub fn search_at(&mut self, time: Time) {
        self.next_search = time;
    }

    pub fn retry_later(&mut self, now: Time, id: EntityId, reader: Reader) {
        self.retries.push_back((now + RETRY_DELAY, id, reader));
    }

    /// Those whose mail is to be read again now.
    pub fn take_due(&mut self, now: Time) -> Vec<(EntityId, Reader)> {
        let due = self.retries.partition_point(|&(at, ..)| at <= now);
        self.retries.drain(..due).map(|(_, id, reader)| (id, reader)).collect()
    }

    /// Whoever stores mail says so, unless it dies first.
    pub fn search_if_due(&mut self, env: &mut Env<'_>) {
        if env.cx.now >= self.next_search && !env.has_takeovers() {
            self.next_search = Time::NEVER;
            env.ask_store(Request::FindMail(env.served_shards()));
        }
    }

    pub fn finish_search(&mut self, now: Time, has_succeeded: bool) {
        let pause = if has_succeeded { SEARCH_INTERVAL } else { RETRY_DELAY };
        self.next_search = self.next_search.min(now + pause);
    }
}

/// Tells the addressees' object servers of mail that has been stored.
pub fn announce_mail<'a>(env: &mut Env<'_>, mail: impl Iterator<Item = &'a Mail>) {
    let mut by_owner = Table::<ProcessId, Vec<_>>::default();
    // A shard's next owner looks for itself, after this server has sent its takeover report.
    for Mail { to, reader, .. } in mail {
        if let Some(owner) = env.cx.directory.shards.ownership_of(*to).server() {
            by_owner.entry(owner).or_default().push((*to, *reader));
        }
    }
    for (owner, news) in by_owner {
        env.send_to_server(owner, ToObjectServer::MailFor(news));
    }
}
