//! The owner's side of a transaction: loads a record's fields, and lends them to attempts.

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_cluster::message::{
    LockError, LockGrant, LockMessage, RecordOutcome, RecordSnapshot, ToObjectServer,
};
use worldmesh_cluster::watch::WatchedChanges;
use worldmesh_game::{Hook, Setup};
use worldmesh_protocol::fields::FieldMap;
use worldmesh_store::{Request, SavedRecord, StoreError};

use super::lock::Claim;
use super::{RecordQueue, Transactions};
use crate::env::Env;
use crate::saves::{RETIRED, STORE_FAILED, is_retired, snapshot_from};

impl RecordQueue {
    /// Without a session a record is soon forgotten, and how soon must make no difference.
    fn keeps_transient_fields(&self) -> bool {
        let mut tasks = self.retries.iter().map(|attempt| &attempt.task).chain(&self.tasks);
        self.session.is_some()
            || self.running == Some(Hook::Login)
            || tasks.any(|task| task.hook() == Hook::Login)
    }
}

fn forget_transient_fields(setup: &Setup, id: EntityId, snapshot: &mut RecordSnapshot) {
    let content = &mut snapshot.content;
    if content.has_transient_fields()
        && let Ok(mut defaults) = setup.record(id, &FieldMap::default())
        && let Ok(saved) = content.refit_saved(&mut defaults, setup.stamp)
    {
        *content = saved;
    }
}

fn answer(
    env: &mut Env<'_>,
    entity: EntityId,
    (leader, attempt): Claim,
    grant: Result<LockGrant, LockError>,
) {
    env.send_to_server(
        leader,
        ToObjectServer::Locking(LockMessage::Locked { attempt, entity, grant }),
    );
}

impl Transactions {
    pub fn handle_locking(&mut self, env: &mut Env<'_>, from: ProcessId, message: LockMessage) {
        match message {
            LockMessage::Lock { attempt, entity, is_last_work } => {
                self.lock(env, entity, (from, attempt), is_last_work)
            }
            LockMessage::Locked { attempt, entity, grant } => {
                self.note_locked(env, attempt, (from, entity), grant)
            }
            LockMessage::Prepared { attempt, entity, mut change } => {
                let queue = self.mark_ready(entity);
                if let Some(change) = change.as_mut().filter(|_| !queue.keeps_transient_fields()) {
                    forget_transient_fields(env.setup, entity, &mut change.snapshot);
                }
                queue.lock.note_prepared((from, attempt), change);
                self.pass_lock_on(env, entity);
            }
            LockMessage::Unlock { attempt, entity, after } => {
                self.unlock(env, entity, (from, attempt), after)
            }
        }
    }

    pub(super) fn give_up_lock(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
    ) -> Option<RecordSnapshot> {
        self.turn_waiters_away(env, id);
        self.queues[&id].lock.give_up()
    }

    /// They ask again, of whoever then has the record.
    pub(super) fn turn_waiters_away(&mut self, env: &mut Env<'_>, id: EntityId) {
        for claim in self.mark_ready(id).lock.take_waiting() {
            answer(env, id, claim, Err(LockError::Moving));
        }
    }

    fn lock(&mut self, env: &mut Env<'_>, id: EntityId, claim: Claim, is_last_work: bool) {
        if !(env.takes_work(id) || is_last_work && env.serves(id)) {
            answer(env, id, claim, Err(LockError::Moving));
        } else if self.mark_ready(id).lock.wait(claim) {
            self.pass_lock_on(env, id);
        } else {
            answer(
                env,
                id,
                claim,
                Err(LockError::Unavailable(format!("the record of {id} is too busy"))),
            );
        }
    }

    fn unlock(&mut self, env: &mut Env<'_>, id: EntityId, claim: Claim, after: RecordOutcome) {
        let queue = self.mark_ready(id);
        if let Some((revision_before, changes)) = queue.lock.unlock(claim, after) {
            if !queue.keeps_transient_fields()
                && let Some(snapshot) = queue.lock.snapshot_mut()
            {
                forget_transient_fields(env.setup, id, snapshot);
            }
            self.show_record(env, id);
            self.show_watchers(env, id, Some(revision_before), changes);
        }
        self.pass_lock_on(env, id);
    }

    pub(super) fn note_session_ended(&mut self, env: &mut Env<'_>, id: EntityId) {
        if let Some(snapshot) = self.queues[&id].lock.snapshot_mut() {
            forget_transient_fields(env.setup, id, snapshot);
            self.show_watchers(env, id, None, WatchedChanges::default());
        }
    }

    pub(super) fn pass_lock_on(&mut self, env: &mut Env<'_>, id: EntityId) {
        let RecordQueue { lock, session, subscribers, .. } = &mut self.queues[&id];
        if let Some((claim, snapshot, follows)) = lock.pass_on() {
            let term = env.cx.directory.shards.ownership_of(id).term;
            answer(env, id, claim, Ok(LockGrant { term, snapshot, follows }));
        } else if lock.is_unloaded()
            && (lock.is_awaited() || session.is_some() || !subscribers.is_empty())
        {
            lock.is_loading = true;
            env.ask_store(Request::LoadRecord(id));
        }
    }

    pub fn note_record_loaded(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        loaded: Result<Option<SavedRecord>, StoreError>,
    ) {
        self.mark_ready(id).lock.is_loading = false;
        if !env.serves(id) {
            return;
        }
        let lock_error = match loaded.map(|saved| snapshot_from(env, id, saved)) {
            _ if is_retired(env.setup, id) => LockError::Unavailable(RETIRED.into()),
            Ok(Ok(snapshot)) => {
                *self.queues[&id].lock.snapshot_mut() = Some(snapshot);
                self.show_record(env, id);
                self.show_watchers(env, id, None, WatchedChanges::default());
                return self.pass_lock_on(env, id);
            }
            Ok(Err(why)) => {
                tracing::error!(entity = %id, "{why}");
                LockError::Incompatible(why)
            }
            Err(error) => {
                tracing::error!(entity = %id, %error, "cannot load a record");
                self.unloaded.insert(id);
                LockError::Unavailable(STORE_FAILED.into())
            }
        };
        for claim in self.queues[&id].lock.take_waiting() {
            answer(env, id, claim, Err(lock_error.clone()));
        }
    }

    /// Tries again for the records that their players and watchers could not be shown.
    pub fn reload_records(&mut self, env: &mut Env<'_>) {
        for id in std::mem::take(&mut self.unloaded) {
            if self.queues.contains_key(&id) {
                self.pass_lock_on(env, id);
            }
        }
    }

    /// A dead leader may or may not have committed.
    pub fn break_dead_locks(&mut self, env: &mut Env<'_>) {
        let mut broken = Vec::new();
        for (&id, queue) in &self.queues {
            let dead = queue.lock.claims().filter(|&(leader, _)| env.cx.directory.is_dead(leader));
            broken.extend(dead.map(|claim| (id, claim)));
        }
        for (id, claim) in broken {
            self.unlock(env, id, claim, RecordOutcome::Unknown);
        }
    }
}
