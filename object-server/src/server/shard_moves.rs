//! What the parts do together as shards come to this server, and as they leave it.

use worldmesh_base::id::{EntityId, Term};
use worldmesh_base::role::Role;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToNode;
use worldmesh_cluster::takeover_report::TakeoverFact;
use worldmesh_store::{ShardContents, StoreError};

use super::{ObjectServer, Parts};
use crate::env::{Effect, Env};

impl Parts {
    pub(super) fn advance_ceding(&mut self, env: &mut Env<'_>) {
        let Self { ceding, journeys, transactions, leases, relays, .. } = self;
        self.has_news_for_master |= ceding.advance(env, |env| {
            let shards = env.cx.directory.shards.clone();
            let is_ceding = |id| shards.ownership_of(id).ceding.is_some();
            journeys.abandon_journeys(env, is_ceding);
            // What a node holds need not be stored first, since the node will tell the next owner.
            transactions.is_idle(is_ceding)
                && relays.is_idle(is_ceding)
                && !leases.has_only_copy(is_ceding)
        });
    }

    /// Forgets the shards that have gone to a new term, and tells every new owner what only this server knew.
    fn report_to_new_owner(&mut self, env: &mut Env<'_>, before: &Directory) {
        let shards = env.cx.directory.shards.clone();
        let has_gone = |id: EntityId| shards.has_moved(&before.shards, id);
        let mut statements = self.leases.spawners().give_up(has_gone);
        statements.extend(self.router.give_up(has_gone).map(TakeoverFact::Envelope));
        for record in self.leases.give_up(has_gone) {
            statements.extend(self.logins().give_up(&record));
        }
        statements.extend(self.transactions.drop_queues(env, has_gone));
        self.relays.give_up(has_gone);
        env.cx.report_to_new_owner(&before.shards, statements);
        for message in env.cx.take_own_messages() {
            env.send_to_server(env.cx.id, message);
        }
        self.transactions.locate_again(env);
    }
}

impl ObjectServer {
    pub(super) fn follow_shards(&mut self, cx: &mut Context, before: &Directory) {
        self.parts.takeovers.begin(cx, before);
        self.env_state.taking_over = self.parts.takeovers.terms();
        if cx.directory.shards.term != before.shards.term {
            self.run(cx, |parts, env| parts.report_to_new_owner(env, before));
        }
    }

    pub(super) fn finish_takeover(
        &mut self,
        cx: &mut Context,
        term: Term,
        holdings: Result<ShardContents, StoreError>,
    ) {
        let Some((takeover, holdings)) = self.parts.takeovers.take_finished(cx.now, term, holdings)
        else {
            return;
        };
        self.env_state.taking_over = self.parts.takeovers.terms();
        let backlog =
            self.run(cx, |parts, env| takeover.conclude(env, &mut parts.logins(), term, holdings));
        for (from, message) in backlog.messages {
            self.receive(cx, from, message);
        }
        self.run(cx, Parts::handle_deaths);
        if self.env_state.is_stopping {
            self.run(cx, |parts, env| parts.logins().put_all_away(env));
        }
        self.run(cx, |parts, env| {
            for envelope in backlog.envelopes {
                env.emit(Effect::Receive(envelope));
            }
            parts.note_mail_found(env, backlog.addressees);
        });
        self.parts.due.sweep_at(cx.now);
        cx.send_to_all(Role::Node, ToNode::Serving(term));
        self.parts.has_news_for_master = true;
    }
}
