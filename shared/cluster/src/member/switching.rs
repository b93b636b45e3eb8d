//! A member's part in a switch to the next edition. [`crate::edition`] has the protocol.

use std::sync::Arc;

use worldmesh_base::time::{Tick, Time};
use worldmesh_game::Setup;

use super::{Member, RoleLogic};
use crate::directory::Directory;
use crate::edition::{EditionReport, PackedEdition, PatchId, Preparation, Readiness, SwitchPlan};
use crate::process::{Core, Ending};

pub struct Editions {
    running: Arc<Setup>,
    build: u64,
    next: Option<(PatchId, Stage)>,
    unstarted: Option<Preparation>,
}

enum Stage {
    Unpacking,
    Refused(String),
    /// The role has work of its own to do for it.
    Preparing(Arc<Setup>),
    Ready(Arc<Setup>),
    Promised(Arc<Setup>, Tick),
    Certain(Arc<Setup>, Tick),
}

impl Editions {
    pub fn new(running: Arc<Setup>) -> Self {
        Self { build: running.declared.digest(), running, next: None, unstarted: None }
    }

    pub fn running(&self) -> &Arc<Setup> {
        &self.running
    }

    pub fn poll_preparation(&mut self) -> Option<Preparation> {
        self.unstarted.take()
    }

    pub fn report(&self) -> EditionReport {
        let readiness = |stage: &Stage| match stage {
            Stage::Unpacking | Stage::Preparing(_) => Readiness::Preparing,
            Stage::Refused(why) => Readiness::Refused(why.clone()),
            Stage::Ready(_) => Readiness::Ready,
            Stage::Promised(_, from) | Stage::Certain(_, from) => Readiness::Promised(*from),
        };
        let next = self.next.as_ref().map(|(patch, stage)| (*patch, readiness(stage)));
        EditionReport { running: self.running.edition(), build: self.build, next }
    }

    /// When the running edition ends, or may.
    pub fn promised_end(&self) -> Option<Time> {
        match self.next {
            Some((_, Stage::Promised(_, from) | Stage::Certain(_, from))) => {
                Some(self.running.world.rate().start_of(from))
            }
            _ => None,
        }
    }

    pub fn certain_end(&self) -> Option<Time> {
        self.promised_end().filter(|_| matches!(self.next, Some((_, Stage::Certain(..)))))
    }

    fn change_stage(&mut self, change: impl FnOnce(Stage) -> Stage) {
        self.next = self.next.take().map(|(patch, stage)| (patch, change(stage)));
    }
}

impl<D: RoleLogic> Member<D> {
    pub(super) fn prepare(&mut self, patch: PatchId, packed: PackedEdition) {
        let editions = &mut self.editions;
        if editions.next.as_ref().is_none_or(|&(known, _)| known != patch) {
            editions.next = Some((patch, Stage::Unpacking));
            let running = editions.running.clone();
            editions.unstarted = Some(Preparation { patch, running, packed, warm_up: D::warm_up });
        }
    }

    pub(super) fn note_unpacked(
        &mut self,
        now: Time,
        patch: PatchId,
        next: Result<Arc<Setup>, String>,
    ) {
        if matches!(self.editions.next, Some((known, Stage::Unpacking)) if known == patch) {
            let next = next.and_then(|next| self.role_logic.prepare(&next).map(|()| next));
            self.editions.change_stage(|_| next.map_or_else(Stage::Refused, Stage::Preparing));
            self.next_heartbeat = now;
            self.check_prepared(now);
        }
    }

    pub(super) fn check_prepared(&mut self, now: Time) {
        if let Some((_, Stage::Preparing(next))) = &self.editions.next
            && let Some(outcome) = self.role_logic.poll_prepared()
        {
            let stage = outcome.map_or_else(Stage::Refused, |()| Stage::Ready(next.clone()));
            self.editions.change_stage(|_| stage);
            self.next_heartbeat = now;
        }
    }

    pub(super) fn follow_plan(&mut self, now: Time, plan: SwitchPlan) {
        let editions = &mut self.editions;
        if plan.after != editions.running.edition() {
            return;
        }
        editions.next.take_if(|(patch, _)| Some(*patch) != plan.patch);
        let tick = editions.running.world.rate().tick_at(self.cx.now);
        let from = plan.from.filter(|&from| tick < from);
        let before = editions.promised_end();
        editions.change_stage(|stage| match (stage, from) {
            // The plan may have been on its way when that tick came.
            (Stage::Promised(next, promised), _) if plan.from == Some(promised) => {
                Stage::Promised(next, promised)
            }
            (Stage::Ready(next) | Stage::Promised(next, _), Some(from)) => {
                Stage::Promised(next, from)
            }
            (Stage::Promised(next, _), None) => Stage::Ready(next),
            (stage, _) => stage,
        });
        if editions.promised_end() != before {
            self.next_heartbeat = now;
        }
    }

    /// Call it before anything else is made of that directory.
    pub(super) fn follow_edition(&mut self, now: Time, directory: &Directory) {
        let mark = directory.edition;
        if mark.number == self.editions.running.edition() {
            self.cx.edition_from = mark.from;
            // What a dead master has not stored, no master will announce.
            self.editions.next.take_if(|(PatchId(master, _), _)| directory.is_dead(*master));
        } else if mark.number > self.editions.running.edition() {
            self.note_certain(now, mark.number, mark.has_begun());
        }
    }

    /// If that edition `has_begun` elsewhere, it begins here at once, whatever this process's clock says.
    pub(super) fn note_certain(&mut self, now: Time, number: u32, has_begun: bool) {
        if number <= self.editions.running.edition() {
            return;
        }
        self.editions.change_stage(|stage| match stage {
            Stage::Promised(next, from) if next.edition() == number => Stage::Certain(next, from),
            stage => stage,
        });
        if self.editions.certain_end().is_none() {
            // Only a process that has been declared dead is not asked for its promise.
            self.ending.get_or_insert(Ending::Fenced);
        } else if has_begun {
            self.switch(now);
        }
    }

    /// Brings the role's time up to `now`, as far as its promise allows.
    pub(super) fn advance_time(&mut self, now: Time) {
        let mut time = self.cluster_time(now);
        if self.editions.certain_end().is_some_and(|end| time >= end) {
            self.switch(now);
        }
        if let Some(end) = self.editions.promised_end().filter(|_| D::RUNS_HOOKS) {
            time = time.min(Time(end.0 - 1));
        }
        self.cx.now = self.cx.now.max(time);
    }

    /// Whether the role's time stands still, because the master has not said which edition comes next.
    pub fn awaits_master(&self, now: Time) -> bool {
        let end = self.editions.promised_end().filter(|_| self.editions.certain_end().is_none());
        D::RUNS_HOOKS && end.is_some_and(|end| self.cluster_time(now) >= end)
    }

    /// For checkers: the tick in which the role last ran, and the first tick of its edition.
    pub fn ticks(&self) -> [Tick; 2] {
        [self.editions.running.world.rate().tick_at(self.cx.now), self.cx.edition_from]
    }

    fn switch(&mut self, now: Time) {
        let Some((_, Stage::Certain(next, from))) = self.editions.next.take() else {
            unreachable!("a switch is certain before it is made")
        };
        let start = next.world.rate().start_of(from);
        self.cx.now = self.cx.now.max(Time(start.0 - 1));
        self.role_logic.finish_edition(&mut self.cx);
        self.cx.now = self.cx.now.max(start);
        self.cx.begin_edition(next.edition(), from);
        self.editions = Editions::new(next.clone());
        self.role_logic.begin_edition(&mut self.cx, next);
        self.next_heartbeat = now;
    }
}
