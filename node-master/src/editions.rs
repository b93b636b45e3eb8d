//! The scripts that the cluster runs, and their reloads.
//!
//! A reload is a new edition with a tick in the near future. Like a directory, it is stored before it is
//! sent, so it takes effect everywhere or nowhere, whichever master is leading by then.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_admin_api as api;
use worldmesh_base::role::Role;
use worldmesh_base::time::{Tick, TickRate, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::process::Outbox;
use worldmesh_game::assets::Assets;
use worldmesh_game::{Edition, Scripts};

use crate::admin::Refused;
use crate::members::{Member, Members};

/// Time to store an edition, send it, and compile it.
const LEAD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Editions {
    /// The latest, after the one before it.
    editions: Vec<Edition>,
    is_unstored: bool,
    /// Whether what is set aside is to be taken up again, once the latest runs everywhere.
    wants_retry: bool,
}

impl Editions {
    pub fn first(assets: &Assets) -> Self {
        let edition = Edition { scripts: assets.scripts.clone(), ..Edition::default() };
        Self { editions: vec![edition], is_unstored: true, wants_retry: false }
    }

    pub fn inherited(stored: Option<Vec<Edition>>, assets: &Assets) -> Self {
        match stored.filter(|editions| !editions.is_empty()) {
            Some(editions) => Self { editions, ..Self::default() },
            None => Self::first(assets),
        }
    }

    pub fn latest(&self) -> &Edition {
        self.editions.last().expect("there is always the first")
    }

    pub fn mark_unstored(&mut self) {
        self.is_unstored = true;
    }

    pub fn take_unstored(&mut self) -> Option<&[Edition]> {
        std::mem::take(&mut self.is_unstored).then_some(&self.editions)
    }

    /// Returns the new edition. Scripts that run already make none. `announced` is the last that the cluster knows of.
    pub fn reload(
        &mut self,
        now: Time,
        rate: TickRate,
        announced: u32,
        scripts: Arc<Scripts>,
    ) -> Result<Option<&Edition>, Refused> {
        let latest = self.latest().clone();
        if scripts == latest.scripts {
            self.wants_retry = true;
            return Ok(None);
        }
        if rate.tick_at(now) < latest.from || announced < latest.number {
            return Err(Refused::Conflict("another reload is under way".into()));
        }
        let next = Edition { number: latest.number + 1, from: rate.tick_at(now + LEAD), scripts };
        *self = Self { editions: vec![latest, next], is_unstored: true, wants_retry: true };
        Ok(self.editions.last())
    }

    /// The old scripts would only fail again, so a retry waits until the new ones run everywhere.
    pub fn poll_retry(&mut self, tick: Tick, members: &Members) -> bool {
        let is_due = self.wants_retry && self.describe(tick, members).running;
        self.wants_retry &= !is_due;
        is_due
    }

    /// Sends the stored editions to each process to which they are news.
    pub fn send(&self, before: &Directory, directory: &Directory, outbox: &mut Outbox) {
        let is_stored = |it: &&Edition| it.number <= directory.edition && !it.scripts.is_empty();
        let stored = Vec::from_iter(self.editions.iter().filter(is_stored).cloned());
        if stored.is_empty() {
            return;
        }
        for peer in &directory.peers {
            let is_news = before.edition != directory.edition || !before.peers.contains(peer);
            if is_news && matches!(peer.role, Role::Node | Role::ObjectServer) {
                outbox.push((peer.id, ToMember::Scripts(stored.clone()).into()));
            }
        }
    }

    pub fn describe(&self, tick: Tick, members: &Members) -> api::Scripts {
        let Edition { number, from, scripts } = self.latest();
        let lacks = |member: &&Member| {
            let of_node = member.node_report().map(|it| it.edition);
            of_node.or(member.server_report().map(|it| it.edition)).is_some_and(|own| own < *number)
        };
        let behind = Vec::from_iter(members.living().filter(lacks).map(|member| member.id));
        let files = scripts.0.keys().cloned().collect();
        let running = tick >= *from && behind.is_empty();
        api::Scripts { edition: *number, from_tick: *from, files, running, behind }
    }
}
