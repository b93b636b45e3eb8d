//! Gives up shards without losing anything.
//!
//! Every process holds back new work for them as soon as it hears of it. This server probes them all, so
//! as to have what they sent before, and finishes that. A second probe brings back what its finishing
//! has stirred up. Then it tells the master, and testifies to the heir like anyone else.

use worldmesh_base::id::{EntityId, ProcessId, Term};
use worldmesh_base::table::Set;
use worldmesh_base::time::Time;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::testimony::{Absence, Statement};

use crate::record::{Nature, Presence};
use crate::server::ObjectServer;

const PROBES: u8 = 2;

#[derive(Default)]
pub struct Ceding {
    /// The latest term in which it was asked, and in which it has done so.
    asked: Term,
    pub done: Term,
    probes_left: u8,
    probe: u64,
    awaited: Set<ProcessId>,
}

impl ObjectServer {
    pub(crate) fn note_probed(&mut self, cx: &mut Context, from: ProcessId, probe: u64) {
        if probe == self.ceding.probe {
            self.ceding.awaited.swap_remove(&from);
            self.advance_ceding(cx);
        }
    }

    pub(crate) fn advance_ceding(&mut self, cx: &mut Context) {
        let own = cx.directory.shards.tenures.iter().filter(|tenure| tenure.owner == Some(cx.id));
        let asked = own.filter_map(|tenure| tenure.ceding).max();
        let Some(asked) = asked.filter(|&asked| asked > self.ceding.done) else { return };
        if std::mem::replace(&mut self.ceding.asked, asked) != asked {
            (self.ceding.probes_left, self.ceding.awaited) = (PROBES, Set::default());
        }
        self.ceding.awaited.retain(|&peer| !cx.directory.is_dead(peer));
        let is_first = self.ceding.probes_left == PROBES;
        if !self.ceding.awaited.is_empty() || !is_first && !self.has_finished(cx) {
            return;
        }
        let Some(probes_left) = self.ceding.probes_left.checked_sub(1) else {
            self.ceding.done = asked;
            return self.report_now(cx);
        };
        let peers = cx.directory.peers.iter().filter(|p| p.role.testifies() && p.id != cx.id);
        let ceding = &mut self.ceding;
        (ceding.probes_left, ceding.probe) = (probes_left, ceding.probe + 1);
        ceding.awaited = peers.map(|peer| peer.id).collect();
        ceding.awaited.iter().for_each(|&peer| cx.send(peer, ToMember::Probe(ceding.probe)));
    }

    /// What a node holds need not be stored first, since it will testify to it.
    fn has_finished(&mut self, cx: &mut Context) -> bool {
        let shards = cx.directory.shards.clone();
        let is_ceding = |id| shards.tenure_of(id).ceding.is_some();
        self.abandon_journeys(cx, is_ceding);
        let is_only_here = |id| self.records.get(&id).is_none_or(|r| r.custody.lessee().is_none());
        self.transactions.is_idle(is_ceding)
            && !self.write_behind.ids().any(|id| is_ceding(id) && is_only_here(id))
    }

    /// Forgets the shards that have gone to a new term, and tells every new owner what only this server knew.
    pub(crate) fn testify(&mut self, cx: &mut Context, before: &Directory) {
        if cx.directory.shards.term == before.shards.term {
            return;
        }
        let shards = cx.directory.shards.clone();
        let has_gone = |id: EntityId| shards.has_moved(&before.shards, id);
        let mut statements = Vec::from_iter(self.spawners.give_up(has_gone));
        statements.extend(self.post.give_up(has_gone).map(Statement::Letter));
        for (id, record) in Vec::from_iter(self.records.extract_if(.., |&id, _| has_gone(id))) {
            let has_left = record.nature == Nature::Player(Presence::Away);
            statements.extend(has_left.then_some(Statement::Left(id)));
            if let Some(absence) = self.end_absence(&record) {
                statements.push(Statement::Lingers(id, absence));
            } else if let (Nature::Player(Presence::Playing(session)), Some(login)) =
                (record.nature, record.login)
            {
                // Its gateway and its node may both have died, and not yet be known to have.
                let channels = self.transactions.channels(id).clone();
                statements.push(Statement::Lost(
                    id,
                    Absence { session, login, until: Time::NEVER, channels },
                ));
            }
        }
        statements.extend(self.give_up_desks(cx, has_gone));
        self.write_behind.give_up(has_gone);
        cx.testify(&before.shards, statements);
        for message in cx.take_own_messages() {
            self.send_to_server(cx, cx.id, message);
        }
    }
}
