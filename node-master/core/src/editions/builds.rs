//! The builds that processes have joined with, and the patches that they call for.
//!
//! What a build adds starts once every process has it. What a build lacks is taken out before its process joins.

use std::collections::BTreeSet;
use std::time::Duration;

use worldmesh_admin_api::EditionCause;
use worldmesh_base::id::ProcessId;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_catalog::{Schema, Subject};
use worldmesh_cluster::edition::EditionReport;
use worldmesh_edition::Source;
use worldmesh_game::Setup;

use crate::members::Members;

/// A build whose patch has been refused is not tried again for so long.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(60);
/// What was taken out for a process does not start again while that may still be on its way in.
const RETURN_GRACE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Builds {
    /// What each process that this master has let in declares beyond the edition of that time.
    extras: Table<ProcessId, Schema>,
    /// A build's digest, and what it lacks.
    wish: Option<(u64, BTreeSet<Subject>)>,
    /// The build for which a patch is being drafted, or is under way.
    pending: Option<(u64, EditionCause)>,
    refusal: Option<(u64, String, Time)>,
    grace_until: Time,
    /// The digests of what the master declares, and of what is in force.
    digests: [u64; 2],
}

impl Builds {
    pub fn begin_edition(&mut self, now: Time, setup: &Setup) {
        if let Some((_, EditionCause::Return)) = self.pending.take() {
            self.grace_until = now + RETURN_GRACE;
        }
        self.wish = None;
        self.refusal = None;
        self.digests = [&setup.declared, &setup.world.catalog.schema].map(Schema::digest);
    }

    /// Fails if it declares anything otherwise than a build that runs beside it, or has been refused.
    pub fn check(&self, now: Time, declared: &Schema, own: &Setup) -> Result<(), String> {
        if let Some(why) = self
            .refusal_of(now, declared.digest())
            .filter(|_| own.world.catalog.schema.needed_beyond(declared).next().is_some())
        {
            return Err(why.into());
        }
        let others = Vec::from_iter(self.extras.values().chain([&own.declared]));
        declared.check_beside(&others).map_err(|(subject, problem)| format!("{subject} {problem}"))
    }

    fn refusal_of(&self, now: Time, build: u64) -> Option<&str> {
        let (_, why, _) =
            self.refusal.as_ref().filter(|(its, _, until)| *its == build && now < *until)?;
        Some(why)
    }

    pub fn note_joined(&mut self, id: ProcessId, mut declared: Schema, own: &Setup) {
        if declared.digest() != self.digests[0] {
            self.grace_until = Time(0);
        }
        declared.0.retain(|subject, _| !own.world.catalog.schema.has(subject));
        if !declared.0.is_empty() {
            self.extras.insert(id, declared);
        }
    }

    pub fn forget(&mut self, id: ProcessId) {
        self.extras.swap_remove(&id);
    }

    pub fn make_way_for(&mut self, declared: &Schema, missing: BTreeSet<Subject>) {
        self.wish = Some((declared.digest(), missing));
    }

    /// What some have, and is not in force.
    pub fn dormant(&self, own: &Setup) -> Vec<String> {
        let all = self.extras.values().chain([&own.declared]);
        let subjects =
            all.flat_map(|declared| declared.outermost_beyond(&own.world.catalog.schema));
        BTreeSet::from_iter(subjects).into_iter().map(ToString::to_string).collect()
    }

    pub fn cause(&self) -> Option<EditionCause> {
        self.pending.map(|(_, cause)| cause)
    }

    /// Call it only while no patch is under way.
    pub fn poll_source(&mut self, now: Time, members: &Members, own: &Setup) -> Option<Source> {
        let [build, in_force] = self.digests;
        if self.pending.is_some() {
            return None;
        } else if let Some((build, missing)) = self.wish.take() {
            self.pending = Some((build, EditionCause::Return));
            return Some(Source::Without(missing));
        } else if build == in_force || self.refusal_of(now, build).is_some() {
            return None;
        }
        let has_it = |it: &EditionReport| (it.running, it.build) == (own.edition(), build);
        let missing =
            BTreeSet::from_iter(own.world.catalog.schema.needed_beyond(&own.declared).cloned());
        if !missing.is_empty() {
            self.pending = Some((build, EditionCause::Return));
            Some(Source::Without(missing))
        } else if now >= self.grace_until
            && members.followers().all(|it| it.edition.as_ref().is_some_and(has_it))
        {
            self.pending = Some((build, EditionCause::Build));
            Some(Source::Build)
        } else {
            None
        }
    }

    /// Without a reason, the patch has only been overtaken.
    pub fn give_up(&mut self, now: Time, why: Option<&str>) {
        if let Some(((build, _), why)) = self.pending.take().zip(why) {
            self.wish = None;
            self.refusal = Some((build, why.into(), now + REFUSAL_LIFETIME));
        }
    }
}
