//! Takes a patch from its draft until every part of the cluster has settled under it.

use std::collections::BTreeMap;

use worldmesh_admin_api as api;
use worldmesh_admin_api::{EditionCause, EventKind, State};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::{Tick, Time};
use worldmesh_catalog::Schema;
use worldmesh_cluster::edition::{EditionMark, EditionStage, PatchId, SwitchPlan};
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::process::Core;
use worldmesh_edition::{Draft, Patch, Source, Usage, check_build};
use worldmesh_net::{JoinRefusal, JoinRequest};

use super::Master;
use crate::Refused;
use crate::editions::{Builds, Switch, Verdict};
use crate::members::Member;

#[derive(Default)]
pub struct Patching {
    pub builds: Builds,
    switch: Option<Switch>,
    last_patch: u32,
    /// For the driver to make.
    draft: Option<Draft>,
    refusal: Option<String>,
    /// Whether what is set aside is to be taken up again. The old code would only fail again, so that waits for the new.
    wants_retry: bool,
    /// A message that has needed an index which was being built is set aside until that is done.
    was_indexing: bool,
}

pub fn incompatible(why: &str) -> String {
    format!("this build's schema is incompatible with the running cluster's: {why}")
}

impl Master {
    /// The caller is to make it, off this core's thread, and to give the outcome to [`Self::reload`].
    pub fn draft(&self, source: Source) -> Draft {
        let packed = self.editions.packed().clone();
        Draft { running: self.setup.clone(), packed, usage: self.usage(), source }
    }

    fn usage(&self) -> Usage {
        let reports = || self.members.living().filter_map(Member::server_report);
        let mut kinds = BTreeMap::new();
        for &(kind, has_player) in reports().flat_map(|report| &report.kinds) {
            *kinds.entry(kind).or_default() |= has_player;
        }
        let templates = self.spaces.ids().into_iter().map(|space| space.template()).collect();
        let usage =
            Usage { templates, kinds, has_built_indexes: reports().any(|it| !it.is_indexing) };
        // No one reports the bodies of a shard that is between owners.
        if self.is_open && self.is_moving_shards() {
            usage.with_every_kind(&self.setup)
        } else {
            usage
        }
    }

    /// Whether just what its own build declares is in force.
    pub fn has_build_in_force(&self) -> bool {
        self.setup.declared == self.setup.world.catalog.schema
    }

    /// Whether another patch could begin.
    pub fn is_between_patches(&self) -> bool {
        self.patching.switch.is_none()
            && self.announcer.directory().edition.is_settled_at(self.setup.edition())
            && !self.succession.is_looking_for_survivors()
            && !self.lease.is_giving_up()
    }

    /// Whether or not the patch changes anything, what is set aside is taken up again.
    pub fn reload(&mut self, local: Time, patch: Patch) -> Result<(), Refused> {
        if !self.is_between_patches() || patch.setup.edition() != self.setup.edition() + 1 {
            return Err(Refused::Conflict("another patch is under way".into()));
        }
        self.patching.wants_retry = true;
        self.patching.refusal = None;
        if !patch.changes.is_empty() {
            self.begin_switch(self.cluster_time(local), patch, EditionCause::Reload);
        }
        Ok(())
    }

    /// A reload's draft has been made, or has been refused for that reason.
    pub fn note_check(&mut self, refusal: Option<String>) {
        self.patching.refusal = refusal;
    }

    /// A patch that the builds call for. The driver makes it, and gives the outcome to [`Self::handle_draft`].
    pub fn poll_draft(&mut self) -> Option<Draft> {
        self.patching.draft.take()
    }

    pub fn handle_draft(&mut self, local: Time, patch: Result<Patch, String>) {
        let now = self.cluster_time(local);
        let is_next = |patch: &Patch| patch.setup.edition() == self.setup.edition() + 1;
        match (patch, self.patching.builds.cause()) {
            (Ok(patch), Some(cause)) if is_next(&patch) && self.is_between_patches() => {
                self.begin_switch(now, patch, cause)
            }
            (Err(why), Some(_)) if self.is_between_patches() => self.refuse_patch(now, why),
            _ => self.patching.builds.give_up(now, None),
        }
    }

    /// Returns what its build declares, if the process may join now.
    pub(super) fn check_applicant(
        &mut self,
        now: Time,
        application: &mut JoinRequest,
    ) -> Result<Schema, JoinRefusal> {
        // An edition begins by the fastest clock, and one who joins starts from this one.
        let mark = self.editions.mark;
        if !mark.has_begun() || now < self.rate().start_of(mark.from) {
            return Err(JoinRefusal::Switching);
        }
        let packed = self.editions.packed();
        let build = application.build.take().filter(|build| build.is_under(packed));
        let build = build.ok_or_else(|| JoinRefusal::NeedsEdition(packed.clone()))?;
        let declared = Schema::from(build.declared);
        let missing = check_build(&self.setup, &self.usage(), &declared)
            .and_then(|missing| {
                self.patching.builds.check(now, &declared, &self.setup).map(|()| missing)
            })
            .map_err(|why| JoinRefusal::Never(incompatible(&why)))?;
        // A master that stands by runs nothing yet.
        if missing.is_empty() || application.role == Role::NodeMaster {
            return Ok(declared);
        }
        self.patching.builds.make_way_for(&declared, missing);
        Err(JoinRefusal::Switching)
    }

    fn begin_switch(&mut self, now: Time, patch: Patch, cause: EditionCause) {
        let patching = &mut self.patching;
        patching.last_patch += 1;
        patching.refusal = None;
        let id = PatchId(self.id, patching.last_patch);
        patching.switch = Some(Switch::new(now, id, (patch, cause), self.editions.packed()));
        for id in Vec::from_iter(self.members.followers().map(|member| member.id)) {
            self.instruct(now, id);
        }
    }

    fn plan(&self) -> SwitchPlan {
        let none = SwitchPlan { after: self.setup.edition(), patch: None, from: None };
        self.patching.switch.as_ref().map_or(none, Switch::plan)
    }

    /// Tells a member whatever its last heartbeat shows it to have missed.
    pub(super) fn instruct(&mut self, now: Time, id: ProcessId) {
        let plan = self.plan();
        let Some(member) = self.members.living_mut(id) else { return };
        let Some(report) = member.edition.as_ref().filter(|it| it.running == plan.after) else {
            return;
        };
        let message = match &mut self.patching.switch {
            Some(switch) => switch.instruction_for(now, member),
            None => report.next.is_some().then_some(ToMember::Plan(plan)),
        };
        self.outbox.extend(message.map(|message| (id, message.into())));
    }

    fn announce_plan(&mut self) {
        let plan = self.plan();
        self.outbox.extend(self.members.followers().map(|it| (it.id, ToMember::Plan(plan).into())));
    }

    fn refuse_patch(&mut self, now: Time, why: String) {
        self.record(now, EventKind::Reload, format!("a patch is refused: {why}"));
        let was_reload =
            self.patching.switch.take().is_some_and(|it| it.cause == EditionCause::Reload);
        self.patching.builds.give_up(now, (!was_reload).then_some(&why));
        self.patching.refusal = Some(why);
        self.announce_plan();
    }

    /// The caller publishes.
    pub(super) fn advance_patch(&mut self, now: Time) {
        if self.succession.is_looking_for_survivors() || self.succession.is_incompatible() {
            return;
        }
        // A process that is left out of a switch must be known to all as dead.
        let has_unstored_death = self.members.all().any(|it| {
            it.state == State::Dead
                && self.announcer.directory().peers.iter().any(|peer| peer.id == it.id)
        });
        let has_store = self.store_trouble(now).is_none()
            && !has_unstored_death
            && !self.lease.waits_to_retry(self.local_time(now))
            && !self.lease.is_giving_up();
        match self.patching.switch.as_mut().map(|it| it.advance(now, &self.members, has_store)) {
            None | Some(Verdict::Unchanged) => {}
            Some(Verdict::Replanned) => self.announce_plan(),
            Some(Verdict::Refused(why)) => self.refuse_patch(now, why),
            Some(Verdict::Certain(from)) => self.adopt_patch(now, from),
        }
        if now >= self.rate().start_of(self.editions.mark.from) {
            self.begin_edition();
        }
        self.settle_edition();
    }

    /// Once a round.
    pub(super) fn follow_builds(&mut self, now: Time) {
        if !self.is_between_patches() {
            return;
        }
        let is_indexing =
            self.members.living().filter_map(Member::server_report).any(|it| it.is_indexing);
        let has_indexed =
            std::mem::replace(&mut self.patching.was_indexing, is_indexing) && !is_indexing;
        if std::mem::take(&mut self.patching.wants_retry) || has_indexed {
            self.retry_set_aside(self.local_time(now));
        }
        if let Some(source) = self.patching.builds.poll_source(now, &self.members, &self.setup) {
            self.patching.draft = Some(self.draft(source));
        }
    }

    fn adopt_patch(&mut self, now: Time, from: Tick) {
        let Switch { patch, cause, .. } =
            self.patching.switch.take().expect("a switch is under way");
        let Patch { setup, packed, changes, deals_shards, .. } = patch;
        let number = setup.edition();
        self.record(
            now,
            EventKind::Reload,
            format!("edition {number} runs from tick {from}, after a {cause}"),
        );
        self.setup = setup;
        let mark = EditionMark { number, from, stage: EditionStage::Certain { deals_shards } };
        self.editions.add(mark, packed, self.history_entry(from, cause, changes));
        self.patching.builds.begin_edition(now, &self.setup);
        self.patching.wants_retry = true;
        self.balancer.follow_edition(now, &self.setup, &self.members);
    }

    pub(super) fn history_entry(
        &self,
        from_tick: Tick,
        cause: EditionCause,
        changes: Vec<String>,
    ) -> api::Edition {
        let began = self.real_clock.calendar(self.clock_start).at(self.rate().start_of(from_tick));
        api::Edition { number: self.setup.edition(), from_tick, began_ms: began.0, cause, changes }
    }

    /// Its tick has come, here or at a member. From now on the directory and the layout may name what is new.
    pub(super) fn begin_edition(&mut self) {
        let EditionStage::Certain { deals_shards } = self.editions.mark.stage else { return };
        self.editions.mark.stage =
            EditionStage::Begun { stale: deals_shards.then_some(self.shards.term) };
        self.spaces.open_zones(&self.setup.world);
        for space in self.spaces.ids() {
            if self.balancer.layout_of(space).is_none() {
                self.balancer.open_space(space, &self.members);
            }
        }
    }

    fn settle_edition(&mut self) {
        let EditionStage::Begun { stale } = self.editions.mark.stage else { return };
        let mut owned = self.shards.ownerships.iter().filter(|it| it.owner.is_some()).peekable();
        let is_served =
            !self.is_open || owned.peek().is_none() || self.members.serve_all(&self.shards);
        let is_dealt = stale.is_none_or(|stale| is_served && owned.all(|it| it.term > stale));
        if is_dealt && self.behind().is_empty() {
            self.editions.mark.stage = EditionStage::Settled;
        }
    }

    fn behind(&self) -> Vec<ProcessId> {
        let is_behind = |member: &&Member| match &self.patching.switch {
            Some(switch) => !switch.is_followed_by(member),
            None => {
                member.edition.as_ref().is_some_and(|it| it.running < self.setup.edition())
                    || member.is_unheard_by(self.id)
            }
        };
        self.members.followers().filter(is_behind).map(|member| member.id).collect()
    }

    pub fn scripts(&self) -> api::Scripts {
        api::Scripts {
            edition: self.editions.mark.number,
            from_tick: self.editions.mark.from,
            files: self.setup.world.assets.scripts.0.keys().cloned().collect(),
            maps: self.setup.world.assets.maps.keys().cloned().collect(),
            running: self.is_between_patches(),
            behind: self.behind(),
        }
    }

    pub fn editions(&self) -> api::Editions {
        api::Editions {
            editions: self.editions.history(),
            coming: self.patching.switch.as_ref().map(|switch| switch.patch.changes.clone()),
            dormant: self.patching.builds.dormant(&self.setup),
            refusal: self.patching.refusal.clone(),
        }
    }
}
