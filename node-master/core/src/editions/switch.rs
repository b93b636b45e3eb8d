//! The master's part in a switch, until it is certain or is given up. `worldmesh_cluster::edition` has the protocol.

use std::time::Duration;

use worldmesh_admin_api::EditionCause;
use worldmesh_base::id::ProcessId;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::edition::{PackedEdition, PatchId, Readiness, SwitchPlan};
use worldmesh_cluster::message::ToMember;
use worldmesh_edition::Patch;

use crate::members::{Member, Members};

/// The first half of it is for the promises to come, and the second for the store. It doubles with each try.
const FIRST_LEAD: Duration = Duration::from_secs(1);
const MAX_LEAD: Duration = Duration::from_secs(8);
const PATIENCE: Duration = Duration::from_secs(60);
/// A member that shows no sign of a patch for so long is sent it again.
const RESEND_DELAY: Duration = Duration::from_secs(10);

pub struct Switch {
    pub patch: Patch,
    pub cause: EditionCause,
    id: PatchId,
    /// Without the maps that every member has.
    news: PackedEdition,
    sent: Table<ProcessId, Time>,
    since: Time,
    lead: Duration,
    offer: Option<Tick>,
}

pub enum Verdict {
    Unchanged,
    /// Every member is to be told the plan.
    Replanned,
    Certain(Tick),
    Refused(String),
}

impl Switch {
    pub fn new(
        now: Time,
        id: PatchId,
        (patch, cause): (Patch, EditionCause),
        running: &PackedEdition,
    ) -> Self {
        let mut news = patch.packed.clone();
        news.maps.retain(|hash, _| !running.maps.contains_key(hash));
        Self {
            patch,
            cause,
            id,
            news,
            sent: Table::default(),
            since: now,
            lead: FIRST_LEAD,
            offer: None,
        }
    }

    pub fn plan(&self) -> SwitchPlan {
        SwitchPlan { after: self.patch.setup.edition() - 1, patch: Some(self.id), from: self.offer }
    }

    fn readiness<'a>(&self, member: &'a Member) -> Option<&'a Readiness> {
        let (patch, readiness) = member.edition.as_ref()?.next.as_ref()?;
        (*patch == self.id).then_some(readiness)
    }

    /// Whether the member has done all that it has been asked.
    pub fn is_followed_by(&self, member: &Member) -> bool {
        self.readiness(member) == Some(&self.offer.map_or(Readiness::Ready, Readiness::Promised))
    }

    /// What the member has yet to hear, as far as its last heartbeat shows.
    pub fn instruction_for(&mut self, now: Time, member: &Member) -> Option<ToMember> {
        match self.readiness(member) {
            None if self.sent.get(&member.id).is_none_or(|&sent| now - sent >= RESEND_DELAY) => {
                self.sent.insert(member.id, now);
                Some(ToMember::Prepare(self.id, self.news.clone()))
            }
            Some(Readiness::Ready | Readiness::Promised(_)) if !self.is_followed_by(member) => {
                Some(ToMember::Plan(self.plan()))
            }
            _ => None,
        }
    }

    /// Without a store that answers, promises would only hold the world up.
    pub fn advance(&mut self, now: Time, members: &Members, has_store: bool) -> Verdict {
        for member in members.followers() {
            if let Some(Readiness::Refused(why)) = self.readiness(member) {
                return Verdict::Refused(format!(
                    "{} {} cannot run it: {why}",
                    member.role(),
                    member.id
                ));
            }
        }
        let rate = self.patch.setup.world.rate();
        let behind = members.followers().find(|member| !self.is_followed_by(member));
        match (self.offer, behind) {
            (Some(from), _) if now + self.lead / 2 > rate.start_of(from) || !has_store => {
                self.offer = None;
                self.lead = MAX_LEAD.min(2 * self.lead);
                Verdict::Replanned
            }
            (Some(from), None) => Verdict::Certain(from),
            (None, _) if now - self.since > PATIENCE => {
                let cause =
                    behind.map_or("the cluster".into(), |it| format!("{} {}", it.role(), it.id));
                Verdict::Refused(format!(
                    "{cause} was not ready for it within {} s",
                    PATIENCE.as_secs()
                ))
            }
            (None, None) if has_store => {
                self.offer = Some(rate.tick_at(now + self.lead) + 1);
                Verdict::Replanned
            }
            _ => Verdict::Unchanged,
        }
    }
}
