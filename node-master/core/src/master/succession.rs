//! How one master follows another: it goes on with the processes of the last reign if any lives, and otherwise
//! starts afresh.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_admin_api::{EditionCause, EventKind, State};
use worldmesh_base::id::SpaceId;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::edition::EditionMark;
use worldmesh_cluster::process::Core;
use worldmesh_edition::pack;
use worldmesh_game::Setup;
use worldmesh_store::LeaseWon;

use super::{Master, incompatible};
use crate::announcer::Announcer;
use crate::balancer::Balancer;
use crate::members::Members;
use crate::saved::{RunningCluster, SavedSpace};
use crate::spaces::Spaces;
use crate::{saved, shards};

/// A cluster that starts afresh sets its clock this far on, so that no tick number is used twice.
const CLOCK_LEAD: Duration = Duration::from_secs(15);

/// What a master keeps of the reign before its own.
#[derive(Default)]
pub struct Succession {
    /// See [`LeaseWon::unwatched`].
    unwatched: Duration,
    /// Why this build cannot run the last reign's edition. Such a master leads only if none of that reign lives.
    misfit: Option<String>,
    /// Until a process of the last reign is heard from: the world to start if none is.
    fallback: Option<Arc<Setup>>,
}

impl Succession {
    pub fn is_looking_for_survivors(&self) -> bool {
        self.fallback.is_some()
    }

    pub fn has_misfit(&self) -> bool {
        self.misfit.is_some()
    }

    /// Whether it has found processes running whose build does not fit its own.
    pub fn is_incompatible(&self) -> bool {
        self.has_misfit() && self.fallback.is_none()
    }
}

impl Master {
    /// Takes up what the last reign has left. `inherited` is this build under that reign's edition.
    pub(super) fn succeed(
        &mut self,
        lease_won: &LeaseWon,
        inherited: Option<Result<Arc<Setup>, String>>,
    ) {
        let own = self.setup.clone();
        let now = self.clock_start;
        self.succession.unwatched = lease_won.unwatched;
        let ids = saved::space_ids(lease_won);
        let read = |&id: &SpaceId| saved::asset::<SavedSpace>(lease_won, &saved::name_of(id));
        let spaces: Option<Vec<_>> = ids.iter().map(read).collect();
        let (Some(running), Some(spaces), Some(inherited)) =
            (RunningCluster::of(lease_won), spaces, inherited)
        else {
            let newest = lease_won.saved.terms.values().copied().max().unwrap_or_default();
            self.shards = shards::vacate(newest, &own.world);
            self.announcer.mark_spaces(ids);
            return self.start_afresh(own);
        };
        match inherited {
            Ok(setup) => self.setup = setup,
            Err(why) => self.succession.misfit = Some(why),
        }

        // The running world may lack a zone that this master's own configuration declares.
        self.spaces = Spaces::new(&self.setup.world, self.spaces.last());
        let mut layouts = Vec::new();
        let mut lands = Vec::new();
        for (id, SavedSpace { layout, land }) in ids.into_iter().zip(spaces) {
            self.spaces.inherit(now, id, &layout);
            layouts.push((id, layout));
            lands.extend(land);
        }
        let RunningCluster { directory, members, layout_version, partition, is_paused } = running;
        self.balancer = Balancer::new(&self.setup);
        self.balancer.inherit(
            now,
            layout_version,
            partition.map(|it| it.with_lands(lands)),
            layouts,
        );
        self.balancer.set_paused(is_paused);
        self.editions.mark = directory.edition;
        self.patching.builds.begin_edition(now, &self.setup);
        self.announcer = Announcer::new(lease_won.reign, directory.set_aside.retries);
        self.succession.fallback = Some(own);
        self.shards = directory.shards;
        self.is_open = directory.is_open;
        self.set_aside = directory.set_aside;
        for (id, application, state) in members {
            let state = if application.role == Role::NodeMaster { State::Dead } else { state };
            self.members.add(id, application, state, now);
        }
        self.members.add(self.id, self.application.clone(), State::Up, now);
    }

    /// Starts afresh if it is still looking for the processes of the last reign. Returns whether it was.
    pub(super) fn give_up_on_survivors(&mut self) -> bool {
        let Some(own) = self.succession.fallback.take() else { return false };
        self.shards = shards::vacate(self.shards.term, &own.world);
        self.announcer.mark_spaces(self.spaces.ids());
        self.start_afresh(own);
        true
    }

    /// No process of an earlier reign lives.
    fn start_afresh(&mut self, own: Arc<Setup>) {
        self.setup = own;
        if !self.lease.is_first() {
            // No ticket may outlast the cluster that gave it out.
            let ticket_life = Duration::from_secs(self.setup.config.gateway.ticket_seconds.into());
            self.clock_start =
                self.clock_start + self.succession.unwatched + CLOCK_LEAD + ticket_life;
        }
        self.succession.misfit = None;
        self.is_open = false;
        self.members = Members::default();
        self.members.add(self.id, self.application.clone(), State::Up, self.clock_start);
        self.set_aside.list.clear();
        let entry = self.history_entry(
            self.rate().tick_at(self.clock_start),
            EditionCause::Start,
            Vec::new(),
        );
        self.editions.add(EditionMark::default(), pack(&self.setup, self.editions.packed()), entry);
        self.patching.builds.begin_edition(self.clock_start, &self.setup);
        self.spaces = Spaces::new(&self.setup.world, self.spaces.last());
        self.balancer = Balancer::new(&self.setup);
        for space in self.spaces.ids() {
            self.balancer.open_space(space, &self.members);
        }
        self.announcer.mark_dirty();
    }

    /// A process of the last reign has kept the cluster's clock, and says that it is now `cluster`. That
    /// can only be stale, so the clock is never set back.
    pub(super) fn note_survivor(&mut self, now: Time, cluster: Time) {
        self.clock_start = self.clock_start + (cluster - now);
        let now = now.max(cluster);
        if self.succession.fallback.take().is_none() {
            return;
        }
        self.members.restart_timeouts(now);
        self.balancer.rest(now);
        self.record(now, EventKind::Lead, format!("master {} has taken over", self.id));
        if let Some(why) = &self.succession.misfit {
            tracing::error!("{}", incompatible(why));
            self.handle_stop(self.local_time(now));
        }
    }
}
