//! Takes over shards, from an owner that has died or has ceded them.
//!
//! Every process testifies to what it knows of them, and heeds no earlier owner from then on. When all
//! have, or are dead, the store is read. Nothing is granted until then, and what is sent for those
//! shards waits.

mod case;

use worldmesh_base::id::{EntityId, ProcessId, Session, Term};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{ToNode, ToObjectServer};
use worldmesh_cluster::shard::{Shard, Tenure};
use worldmesh_cluster::testimony::{Statement, Testimony};
use worldmesh_game::letter::Letter;
use worldmesh_store::{Holdings, Request, StoreError};

use crate::persist::RETRY_DELAY;
use crate::server::ObjectServer;
use case::Case;

/// Messages that wait for one takeover. None can be dropped safely, so beyond it the process ends, and
/// the shards' next owner hears the testimony afresh.
const MAX_WAITING: usize = 1_000_000;

/// That of the shards which were got in one term.
#[derive(Default)]
pub struct Takeover {
    awaited: Set<ProcessId>,
    witnesses: Set<ProcessId>,
    cases: Table<EntityId, Case>,
    vacancies: Vec<(EntityId, Option<Tick>)>,
    letters: Vec<Letter>,
    messages: Vec<(ProcessId, ToObjectServer)>,
    /// `None` while the store is being read.
    read_at: Option<Time>,
}

impl Takeover {
    pub fn keep_letter(&mut self, cx: &mut Context, letter: Letter) {
        self.letters.push(letter);
        cx.is_swamped |= self.letters.len() > MAX_WAITING;
    }

    pub fn keep_message(&mut self, cx: &mut Context, from: ProcessId, message: ToObjectServer) {
        self.messages.push((from, message));
        cx.is_swamped |= self.messages.len() > MAX_WAITING;
    }
}

fn shards_of(cx: &Context, term: Term) -> Vec<Shard> {
    cx.directory.shards.shards_where(|tenure| tenure.owner == Some(cx.id) && tenure.term == term)
}

impl ObjectServer {
    /// Whether the entity is this server's, and has been taken over.
    pub(crate) fn serves(&self, cx: &Context, id: EntityId) -> bool {
        let tenure = cx.directory.shards.tenure_of(id);
        tenure.owner == Some(cx.id) && !self.takeovers.contains_key(&tenure.term)
    }

    /// The same, unless it is being ceded.
    pub(crate) fn takes_work(&self, cx: &Context, id: EntityId) -> bool {
        self.serves(cx, id) && cx.directory.shards.tenure_of(id).ceding.is_none()
    }

    pub(crate) fn served_shards(&self, cx: &Context) -> Vec<Shard> {
        let is_served = |t: Tenure| t.owner == Some(cx.id) && !self.takeovers.contains_key(&t.term);
        cx.directory.shards.shards_where(is_served)
    }

    pub(crate) fn takeover_of(&mut self, cx: &Context, id: EntityId) -> Option<&mut Takeover> {
        let tenure = cx.directory.shards.tenure_of(id);
        self.takeovers.get_mut(&tenure.term).filter(|_| tenure.owner == Some(cx.id))
    }

    pub(crate) fn begin_takeovers(&mut self, cx: &Context, before: &Directory) {
        self.takeovers.retain(|&term, _| !shards_of(cx, term).is_empty());
        let successions = cx.directory.shards.successions::<()>(&before.shards);
        for &(_, term) in successions.keys().filter(|&&(owner, _)| owner == cx.id) {
            let peers = cx.directory.peers.iter().filter(|peer| peer.role.testifies());
            let awaited = peers.map(|peer| peer.id).collect();
            self.takeovers
                .insert(term, Takeover { awaited, read_at: Some(cx.now), ..<_>::default() });
        }
    }

    pub(crate) fn hear_testimony(
        &mut self,
        cx: &mut Context,
        from: ProcessId,
        term: Term,
        Testimony { statements, is_last }: Testimony,
    ) {
        // One that joined later has nothing to tell, and is not waited for.
        let Some(takeover) = self.takeovers.get_mut(&term) else {
            if cx.directory.peers.iter().any(|peer| (peer.id, peer.role) == (from, Role::Node)) {
                cx.send(from, ToNode::Serving(term));
            }
            return;
        };
        for statement in statements {
            match statement {
                Statement::Letter(letter) => takeover.letters.push(letter),
                Statement::Spent(player, expires, client) => {
                    self.tickets.note_spent(player, expires, Session { gateway: from, client })
                }
                Statement::Vacancy(post, due) => takeover.vacancies.push((post, due)),
                _ => takeover.cases.entry(statement.entity()).or_default().add(from, statement),
            }
        }
        if is_last {
            takeover.awaited.swap_remove(&from);
            takeover.witnesses.insert(from);
        }
        self.advance_takeovers(cx);
    }

    pub(crate) fn advance_takeovers(&mut self, cx: &Context) {
        for (&term, takeover) in &mut self.takeovers {
            takeover.awaited.retain(|&peer| !cx.directory.is_dead(peer));
            if takeover.awaited.is_empty()
                && cx.directory.is_open
                && takeover.read_at.take_if(|at| cx.now >= *at).is_some()
            {
                let players = takeover.cases.keys().copied().filter(|id| id.is_player()).collect();
                self.requests.push(Request::TakeOver(term, shards_of(cx, term), players));
            }
        }
    }

    pub(crate) fn finish_takeover(
        &mut self,
        cx: &mut Context,
        term: Term,
        holdings: Result<Holdings, StoreError>,
    ) {
        let Some(mut takeover) = self.takeovers.shift_remove(&term) else { return };
        let Holdings { bodies, spent_posts, addressees } = match holdings {
            Ok(holdings) => holdings,
            Err(error) => {
                tracing::error!(%error, "cannot read the store; will retry");
                takeover.read_at = Some(cx.now + RETRY_DELAY);
                self.takeovers.insert(term, takeover);
                return;
            }
        };
        let Takeover { mut witnesses, mut cases, vacancies, mut letters, messages, .. } = takeover;
        witnesses.retain(|&witness| !cx.directory.is_dead(witness));
        for saved in bodies {
            let id = saved.id;
            cases.entry(id).or_default().saved = Some(saved);
        }
        let (shards, spent) =
            (shards_of(cx, term), spent_posts.into_iter().map(|post| (post, None)));
        tracing::info!(%term, shards = shards.len(), entities = cases.len(), "has taken over");
        let is_untouched = Some(term) <= cx.directory.founding;
        self.take_up_posts(cx, shards, is_untouched, spent.chain(vacancies));

        let mut logins = Vec::new();
        for (id, case) in cases {
            if cx.directory.shards.tenure_of(id).term == term {
                logins.extend(self.judge(cx, id, case, &witnesses));
            }
        }
        logins
            .into_iter()
            .chain(messages)
            .for_each(|(from, message)| self.receive(cx, from, message));
        self.mourn(cx);
        if self.stopping {
            self.put_all_away(cx);
        }
        // They have come by several ways, and one sender's are in order of when they are due.
        letters.sort_by_key(|letter| letter.due);
        letters.into_iter().for_each(|letter| self.receive_letter(cx, letter));
        self.note_mail_found(cx, addressees);
        cx.send_to_all(Role::Node, ToNode::Serving(term));
        self.report_now(cx);
    }
}
