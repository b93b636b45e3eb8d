//! Gives up shards without losing anything.
//!
//! Every process holds back new work for them as soon as it hears of it. This server probes them all, so
//! as to have what they sent before, and finishes that. A second probe brings back what its finishing
//! has caused. Then it tells the master, and sends the new owner a takeover report like any other process.

use worldmesh_base::id::{ProcessId, Term};
use worldmesh_base::table::Set;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToMember;

use crate::env::Env;

const PROBES: u8 = 2;

#[derive(Default)]
pub struct Ceding {
    /// The directory has shards of this server that are to go, whether or not it has ceded them yet.
    has_leaving_shards: bool,
    /// The latest term in which it was asked, and in which it has done so.
    asked: Term,
    done: Term,
    probes_left: u8,
    probe: u64,
    awaited: Set<ProcessId>,
}

impl Ceding {
    pub fn done(&self) -> Term {
        self.done
    }

    pub fn has_leaving_shards(&self) -> bool {
        self.has_leaving_shards
    }

    pub fn is_under_way(&self) -> bool {
        self.asked > self.done
    }

    /// Returns whether that answers the latest probe.
    pub fn note_probed(&mut self, from: ProcessId, probe: u64) -> bool {
        if probe == self.probe {
            self.awaited.swap_remove(&from);
        }
        probe == self.probe
    }

    /// Returns true as it has ceded all that it was asked to. `finish_work` says whether the shards' work is done.
    /// Each new directory must be followed by a call, since only this notes which shards are to go.
    pub fn advance(
        &mut self,
        env: &mut Env<'_>,
        finish_work: impl FnOnce(&mut Env<'_>) -> bool,
    ) -> bool {
        let own = env
            .cx
            .directory
            .shards
            .ownerships
            .iter()
            .filter(|ownership| ownership.owner == Some(env.cx.id));
        let asked = own.filter_map(|ownership| ownership.ceding).max();
        self.has_leaving_shards = asked.is_some();
        let Some(asked) = asked.filter(|&asked| asked > self.done) else { return false };
        if self.asked != asked {
            self.asked = asked;
            self.probes_left = PROBES;
            self.awaited.clear();
        }
        self.awaited.retain(|&peer| !env.cx.directory.is_dead(peer));
        let is_first = self.probes_left == PROBES;
        if !self.awaited.is_empty() || !is_first && !finish_work(env) {
            return false;
        }
        if self.probes_left == 0 {
            self.done = asked;
            return true;
        }
        self.probe_all(env.cx);
        false
    }

    fn probe_all(&mut self, cx: &mut Context) {
        self.probes_left -= 1;
        self.probe += 1;
        let peers = cx
            .directory
            .peers
            .iter()
            .filter(|peer| peer.role.reports_for_takeovers() && peer.id != cx.id);
        self.awaited = peers.map(|peer| peer.id).collect();
        for &peer in &self.awaited {
            cx.send(peer, ToMember::Probe(self.probe));
        }
    }
}
