//! Takes over shards, from an owner that has died or has ceded them.
//!
//! Every process sends a takeover report of what it knows of them, and heeds no earlier owner from then
//! on. When all have reported, or are dead, the store is read. Nothing is granted until then, and what is
//! sent for those shards waits.

mod evidence;

use worldmesh_base::id::{EntityId, ProcessId, Session, Term};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{ToNode, ToObjectServer};
use worldmesh_cluster::shard::Shard;
use worldmesh_cluster::takeover_report::{TakeoverFact, TakeoverReport};
use worldmesh_game::envelope::{Envelope, Reader};
use worldmesh_store::{Request, ShardContents, StoreError};

use crate::env::Env;
use crate::logins::{LoginState, Logins};
use crate::write_behind::RETRY_DELAY;
use evidence::EntityEvidence;

/// Messages that wait for one takeover. None can be dropped safely, so beyond it the process ends, and
/// the shards' next owner gets new takeover reports.
const MAX_WAITING: usize = 1_000_000;

/// That of the shards which were got in one term.
#[derive(Default)]
pub struct Takeover {
    awaited: Set<ProcessId>,
    witnesses: Set<ProcessId>,
    cases: Table<EntityId, EntityEvidence>,
    vacancies: Vec<(EntityId, Option<Tick>)>,
    envelopes: Vec<Envelope>,
    messages: Vec<(ProcessId, ToObjectServer)>,
    /// `None` while the store is being read.
    read_at: Option<Time>,
}

/// What was sent for some shards during their takeover, and can now be dealt with.
pub struct Backlog {
    pub messages: Vec<(ProcessId, ToObjectServer)>,
    pub envelopes: Vec<Envelope>,
    /// Those for whom the store has mail.
    pub addressees: Vec<(EntityId, Reader)>,
}

#[derive(Default)]
pub struct Takeovers(Table<Term, Takeover>);

fn shards_of(cx: &Context, term: Term) -> Vec<Shard> {
    cx.directory
        .shards
        .shards_where(|ownership| ownership.owner == Some(cx.id) && ownership.term == term)
}

impl Takeovers {
    pub fn terms(&self) -> Vec<Term> {
        self.0.keys().copied().collect()
    }

    fn of(&mut self, cx: &Context, id: EntityId) -> &mut Takeover {
        let term = cx.directory.shards.ownership_of(id).term;
        self.0.get_mut(&term).expect("the entity's shard is being taken over")
    }

    pub fn keep_envelope(&mut self, cx: &mut Context, envelope: Envelope) {
        let envelopes = &mut self.of(cx, envelope.to).envelopes;
        envelopes.push(envelope);
        cx.is_swamped |= envelopes.len() > MAX_WAITING;
    }

    pub fn keep_message(
        &mut self,
        cx: &mut Context,
        subject: EntityId,
        from: ProcessId,
        message: ToObjectServer,
    ) {
        let messages = &mut self.of(cx, subject).messages;
        messages.push((from, message));
        cx.is_swamped |= messages.len() > MAX_WAITING;
    }

    pub fn begin(&mut self, cx: &Context, before: &Directory) {
        self.0.retain(|&term, _| !shards_of(cx, term).is_empty());
        let successions = cx.directory.shards.successions::<()>(&before.shards);
        for &(_, term) in successions.keys().filter(|&&(owner, _)| owner == cx.id) {
            let peers = cx.directory.peers.iter().filter(|peer| peer.role.reports_for_takeovers());
            let awaited = peers.map(|peer| peer.id).collect();
            self.0.insert(term, Takeover { awaited, read_at: Some(cx.now), ..<_>::default() });
        }
    }

    pub fn hear_takeover_report(
        &mut self,
        logins: &mut LoginState,
        cx: &mut Context,
        from: ProcessId,
        term: Term,
        TakeoverReport { statements, is_last }: TakeoverReport,
    ) {
        // One that joined later has nothing to tell, and is not waited for.
        let Some(takeover) = self.0.get_mut(&term) else {
            if cx.directory.peers.iter().any(|peer| (peer.id, peer.role) == (from, Role::Node)) {
                cx.send(from, ToNode::Serving(term));
            }
            return;
        };
        for statement in statements {
            match statement {
                TakeoverFact::Envelope(envelope) => takeover.envelopes.push(envelope),
                TakeoverFact::Spent(player, expires, client) => {
                    logins.note_spent(player, expires, Session { gateway: from, client })
                }
                TakeoverFact::Vacancy(slot, due) => takeover.vacancies.push((slot, due)),
                _ => takeover.cases.entry(statement.entity()).or_default().add(from, statement),
            }
        }
        if is_last {
            takeover.awaited.swap_remove(&from);
            takeover.witnesses.insert(from);
        }
    }

    /// Reads the store for each takeover that has heard from everyone.
    pub fn advance(&mut self, env: &mut Env<'_>) {
        for (&term, takeover) in &mut self.0 {
            takeover.awaited.retain(|&peer| !env.cx.directory.is_dead(peer));
            if takeover.awaited.is_empty()
                && env.cx.directory.is_open
                && env.unusable.is_some()
                && takeover.read_at.take_if(|at| env.cx.now >= *at).is_some()
            {
                let players = takeover.cases.keys().copied().filter(|id| id.is_player()).collect();
                env.ask_store(Request::TakeOver(term, shards_of(env.cx, term), players));
            }
        }
    }

    /// Ends the wait for that term's shards, unless the store has failed.
    pub fn take_finished(
        &mut self,
        now: Time,
        term: Term,
        holdings: Result<ShardContents, StoreError>,
    ) -> Option<(Takeover, ShardContents)> {
        match holdings {
            Ok(holdings) => Some((self.0.shift_remove(&term)?, holdings)),
            Err(error) => {
                tracing::error!(%error, "cannot read the store; will retry");
                self.0.get_mut(&term)?.read_at = Some(now + RETRY_DELAY);
                None
            }
        }
    }
}

impl Takeover {
    /// Makes a record for each entity, from what the store has and what the processes have told.
    pub fn conclude(
        self,
        env: &mut Env<'_>,
        logins: &mut Logins<'_>,
        term: Term,
        holdings: ShardContents,
    ) -> Backlog {
        let ShardContents { bodies, spent_slots, addressees } = holdings;
        let Self { mut witnesses, mut cases, vacancies, mut envelopes, messages, .. } = self;
        witnesses.retain(|&witness| !env.cx.directory.is_dead(witness));
        for saved in bodies {
            let id = saved.id;
            cases.entry(id).or_default().saved = Some(saved);
        }
        let shards = shards_of(env.cx, term);
        tracing::info!(%term, shards = shards.len(), entities = cases.len(), "has taken over");
        let is_untouched = Some(term) <= env.cx.directory.founding;
        let spent = spent_slots.into_iter().map(|slot| (slot, None));
        logins.leases.spawners().take_up_slots(env, shards, is_untouched, spent.chain(vacancies));

        let mut unfinished = Vec::new();
        for (id, case) in cases {
            if env.cx.directory.shards.ownership_of(id).term == term {
                unfinished.extend(evidence::judge(logins, env, id, case, &witnesses));
            }
        }
        logins.leases.recall_dropped(env);
        unfinished.extend(messages);
        // They have come by several ways, and one sender's are in order of when they are due.
        envelopes.sort_by_key(|envelope| envelope.due);
        Backlog { messages: unfinished, envelopes, addressees }
    }
}
