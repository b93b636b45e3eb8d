//! What the cluster has been told, and the one change that is on its way to it through the store.
//!
//! A change is stored, under the master's reign, before it is sent. So a master that has been deposed can
//! announce nothing, and the next one knows all that the cluster has been told.

use std::collections::BTreeSet;

use worldmesh_base::id::{ProcessId, Reign, SpaceId};
use worldmesh_cluster::directory::{Directory, DirectoryChange};
use worldmesh_cluster::layout::{Layout, LayoutChange};
use worldmesh_cluster::message::{Message, ToMember};
use worldmesh_cluster::process::Outbox;

use crate::balancer::Balancer;
use crate::spaces::Spaces;

#[derive(Default)]
pub struct Announcer {
    directory: Directory,
    layout: Layout,
    /// The version in which the peers or the shard map last changed.
    roll_since: u64,
    storing: Option<DirectoryChange>,
    /// The spaces whose rows in the store may differ from what the balancer has.
    unstored_spaces: BTreeSet<SpaceId>,
    /// Whether the store lacks something else that no directory shows.
    is_dirty: bool,
}

impl Announcer {
    /// `retries` is how often what was set aside has been taken up before this reign.
    pub fn new(reign: Reign, retries: u32) -> Self {
        let mut announcer = Self { is_dirty: true, ..Self::default() };
        announcer.directory.version = u64::from(reign.0) << 32;
        announcer.directory.set_aside.retries = retries;
        announcer
    }

    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn roll_since(&self) -> u64 {
        self.roll_since
    }

    pub fn mark_dirty(&mut self) {
        self.is_dirty = true;
    }

    pub fn mark_spaces(&mut self, spaces: impl IntoIterator<Item = SpaceId>) {
        self.unstored_spaces.extend(spaces);
    }

    /// The change that is to be stored next, if anything has changed. `next` has the present version.
    pub fn prepare(
        &mut self,
        next: &Directory,
        balancer: &mut Balancer,
        open: &Spaces,
    ) -> Option<&DirectoryChange> {
        self.mark_spaces(balancer.take_changed());
        let has_new_directory = *next != self.directory;
        let has_new_layout =
            !self.unstored_spaces.is_empty() || balancer.version() != self.layout.version;
        if !(std::mem::take(&mut self.is_dirty) || has_new_directory || has_new_layout) {
            return None;
        }
        let version = self.directory.version + 1;
        let spaces = std::mem::take(&mut self.unstored_spaces).into_iter();
        let spaces = spaces
            .map(|space| {
                (space, balancer.layout_of(space).map(|layout| open.complete(space, layout)))
            })
            .collect();
        Some(self.storing.insert(DirectoryChange {
            version,
            directory: has_new_directory.then(|| Directory { version, ..next.clone() }.into()),
            layout: LayoutChange { version: balancer.version(), last_space: open.last(), spaces },
        }))
    }

    /// The write may have committed, and must not stay ahead of what is announced. Returns whether it had a change.
    pub fn note_failure(&mut self) -> bool {
        let Some(change) = self.storing.take() else { return false };
        self.mark_spaces(change.layout.spaces.into_iter().map(|(space, _)| space));
        self.is_dirty = true;
        true
    }

    /// Takes the stored change as the truth, and sends it. Returns the directory before, if it has changed.
    pub fn announce(&mut self, master: ProcessId, outbox: &mut Outbox) -> Option<Directory> {
        let change = self.storing.take()?;
        self.layout.apply(change.layout.clone());
        let before = change
            .directory
            .as_deref()
            .map(|next| std::mem::replace(&mut self.directory, next.clone()));
        self.directory.version = change.version;

        let known = before.as_ref().unwrap_or(&self.directory);
        if known.shards != self.directory.shards || known.peers != self.directory.peers {
            self.roll_since = change.version;
        }
        for peer in self.directory.peers.iter().filter(|peer| peer.id != master) {
            let is_new = peer.id > known.last_id;
            let message = if is_new {
                self.whole()
            } else {
                ToMember::DirectoryChange(change.clone()).into()
            };
            outbox.push((peer.id, message));
        }
        // Those who have just been declared dead are told too, in case they only hung.
        for peer in
            known.peers.iter().filter(|peer| peer.id != master && self.directory.is_dead(peer.id))
        {
            outbox.push((peer.id, self.whole()));
        }
        before
    }

    pub fn whole(&self) -> Message {
        ToMember::Directory(self.directory.clone(), self.layout.clone()).into()
    }
}
