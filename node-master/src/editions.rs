//! The scripts that the cluster runs, and their reloads.
//!
//! A reload is a new edition with a tick in the near future. Like a directory, it is stored before it is
//! sent, so it takes effect everywhere or nowhere, whichever master is leading by then.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::process::Core;
use worldmesh_game::assets::Assets;
use worldmesh_game::{Edition, Scripts};

use crate::Master;
use crate::admin::api::EventKind;
use crate::admin::{Refused, api};
use crate::members::Member;

/// Time to store an edition, send it, and compile it.
const LEAD: Duration = Duration::from_secs(1);

pub fn first_of(assets: &Assets) -> Vec<Edition> {
    vec![Edition { scripts: assets.scripts.clone(), ..Edition::default() }]
}

impl Master {
    pub(crate) fn edition(&self) -> &Edition {
        self.editions.last().expect("there is always the first")
    }

    /// What a process that joins is to start with.
    pub(crate) fn assets(&self) -> Assets {
        Assets { scripts: self.edition().scripts.clone(), ..self.world.assets.clone() }
    }

    /// The caller has checked them. Scripts that run already make no new edition. Either way, what is set
    /// aside is taken up again.
    pub fn reload(&mut self, local: Time, scripts: Arc<Scripts>) -> Result<u32, Refused> {
        let (now, latest, rate) =
            (self.cluster_time(local), self.edition().clone(), self.world.rate());
        if scripts == latest.scripts {
            self.retries_after_reload = true;
            return Ok(latest.number);
        } else if rate.tick_at(now) < latest.from || self.directory.edition < latest.number {
            return Err(Refused::Conflict("another reload is under way".into()));
        }
        let (number, from) = (latest.number + 1, rate.tick_at(now + LEAD));
        self.editions = vec![latest, Edition { number, from, scripts }];
        self.lease.has_new_scripts = true;
        self.retries_after_reload = true;
        self.record(
            now,
            EventKind::Reload,
            format!("edition {number} of the scripts runs from tick {from}"),
        );
        self.publish(now);
        Ok(number)
    }

    /// Ahead of the directory, so that a newcomer has them before it has any work.
    pub(crate) fn send_scripts(&mut self, before: &Directory) {
        let stored =
            self.editions.iter().filter(|edition| edition.number <= self.directory.edition);
        let stored = Vec::from_iter(stored.filter(|edition| !edition.scripts.is_empty()).cloned());
        for peer in self.directory.peers.iter().filter(|_| !stored.is_empty()) {
            let is_news = before.edition != self.directory.edition || !before.peers.contains(peer);
            if is_news && matches!(peer.role, Role::Node | Role::ObjectServer) {
                self.outbox.push((peer.id, ToMember::Scripts(stored.clone()).into()));
            }
        }
    }

    pub fn scripts(&self, local: Time) -> api::Scripts {
        let Edition { number, from, scripts } = self.edition();
        let lacks = |member: &&Member| {
            let own = member
                .node_report()
                .map(|it| it.edition)
                .or(member.server_report().map(|it| it.edition));
            own.is_some_and(|own| own < *number)
        };
        let behind = Vec::from_iter(self.members.living().filter(lacks).map(|member| member.id));
        let has_come = self.world.rate().tick_at(self.cluster_time(local)) >= *from;
        let files = scripts.0.keys().cloned().collect();
        api::Scripts {
            edition: *number,
            from_tick: *from,
            files,
            running: has_come && behind.is_empty(),
            behind,
        }
    }
}
