//! How one master follows another: it goes on with the processes of the last reign if any lives, and otherwise
//! starts afresh.

use std::time::Duration;

use worldmesh_admin_api::{EventKind, State};
use worldmesh_base::id::SpaceId;
use worldmesh_base::role::Role;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::Time;
use worldmesh_cluster::process::Core;
use worldmesh_config::Config;
use worldmesh_game::schema::Schema;
use worldmesh_game::world::World;
use worldmesh_store::LeaseWon;

use super::Master;
use crate::announcer::Announcer;
use crate::balancer::Balancer;
use crate::editions::Editions;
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
    /// That of the last reign, if it is not this build's. Such a master leads only if none of that reign lives.
    foreign_schema: Option<Schema>,
    /// Until a process of the last reign is heard from: the world to start if none is.
    fallback: Option<Box<(World, Config)>>,
}

impl Succession {
    pub fn is_looking_for_survivors(&self) -> bool {
        self.fallback.is_some()
    }

    pub fn foreign_schema(&self) -> Option<&Schema> {
        self.foreign_schema.as_ref()
    }

    /// Whether it has found processes running whose build does not fit its own.
    pub fn is_incompatible(&self) -> bool {
        self.foreign_schema.is_some() && self.fallback.is_none()
    }
}

impl Master {
    /// Takes up what the last reign has left. `inherited` is the world for [`crate::inheritance`].
    pub(super) fn succeed(&mut self, lease_won: &LeaseWon, inherited: Option<(World, Config)>) {
        let own = (self.world.clone(), self.config.clone());
        let now = self.clock_start;
        self.succession.unwatched = lease_won.unwatched;
        let (world, config) = inherited.unwrap_or_else(|| own.clone());
        let ids = saved::space_ids(lease_won);
        let read = |&id: &SpaceId| {
            let is_known = usize::from(id.template()) < world.spaces.len();
            saved::asset::<SavedSpace>(lease_won, &saved::name_of(id)).filter(|_| is_known)
        };
        let spaces: Option<Vec<_>> = ids.iter().map(read).collect();
        let (Some(running), Some(spaces)) = (RunningCluster::of(lease_won), spaces) else {
            self.shards = shards::vacate(
                lease_won.saved.terms.values().copied().max().unwrap_or_default(),
                &own.0.rules,
            );
            self.announcer.mark_spaces(ids);
            return self.start_afresh(own);
        };

        // The running world may lack a zone that this master's own configuration declares.
        self.spaces = Spaces::new(&world, self.spaces.last());
        let mut layouts = Vec::new();
        let mut lands = Vec::new();
        for (id, SavedSpace { layout, land }) in ids.into_iter().zip(spaces) {
            self.spaces.inherit(now, id, &layout);
            layouts.push((id, layout));
            lands.extend(land);
        }
        let RunningCluster {
            directory, members, layout_version, partition, schema, is_paused, ..
        } = running;
        self.balancer = Balancer::new(world.clone(), config.balance.clone());
        self.balancer.inherit(
            now,
            layout_version,
            partition.map(|it| it.with_lands(lands)),
            layouts,
        );
        self.balancer.set_paused(is_paused);
        self.editions = Editions::inherited(saved::asset(lease_won, saved::SCRIPTS), &world.assets);
        self.announcer = Announcer::new(lease_won.reign, directory.set_aside.retries);
        self.succession.foreign_schema = Some(schema).filter(|it| *it != self.application.schema);
        self.succession.fallback = Some(own.into());
        self.world = world;
        self.config = config;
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
        self.shards = shards::vacate(self.shards.term, &own.0.rules);
        self.announcer.mark_spaces(self.spaces.ids());
        self.start_afresh(*own);
        true
    }

    /// No process of an earlier reign lives.
    fn start_afresh(&mut self, (world, config): (World, Config)) {
        if !self.lease.is_first() {
            // No ticket may outlast the cluster that gave it out.
            let ticket_life = Duration::from_secs(config.gateway.ticket_seconds.into());
            self.clock_start =
                self.clock_start + self.succession.unwatched + CLOCK_LEAD + ticket_life;
        }
        self.succession.foreign_schema = None;
        self.is_open = false;
        self.members = Members::default();
        self.members.add(self.id, self.application.clone(), State::Up, self.clock_start);
        self.set_aside.list.clear();
        self.editions = Editions::first(&world.assets);
        self.has_unstored_map = true;
        self.spaces = Spaces::new(&world, self.spaces.last());
        self.balancer = Balancer::new(world.clone(), config.balance.clone());
        for space in self.spaces.ids() {
            self.balancer.open_space(space, &self.members);
        }
        self.announcer.mark_dirty();
        self.world = world;
        self.config = config;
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
        if let Some(schema) = &self.succession.foreign_schema
            && let Err(why) = self.application.schema.check_against(schema)
        {
            tracing::error!("{why}");
            self.handle_stop(self.local_time(now));
        }
    }
}
