//! The owner's side of a transaction: loads a record's fields, and lends them to one attempt at a time.

use std::collections::VecDeque;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId};
use worldmesh_cluster::message::{
    LockError, LockMessage, RecordOutcome, RecordSnapshot, ToGateway, ToObjectServer,
};
use worldmesh_game::{FittedSave, Hook};
use worldmesh_protocol::fields::{Audience, FieldMap, pack};
use worldmesh_store::{Request, SavedRecord, StoreError};

use super::Transactions;
use crate::env::Env;
use crate::saves::{STORE_FAILED, snapshot_from};

/// Attempts that wait for one record. Further ones fail.
const MAX_WAITING: usize = 4096;

/// An attempt, and the object server that leads it.
type Claim = (ProcessId, AttemptId);

#[derive(Default)]
pub struct Lock {
    snapshot: Option<RecordSnapshot>,
    is_loading: bool,
    holder: Option<Claim>,
    waiting: VecDeque<Claim>,
}

impl Lock {
    pub fn is_free(&self) -> bool {
        self.holder.is_none() && self.waiting.is_empty() && !self.is_loading
    }

    /// Takes the last owner's copy, with the fields that are not stored.
    pub fn inherit(&mut self, snapshot: Option<RecordSnapshot>) {
        if self.is_free() && self.snapshot.is_none() {
            self.snapshot = snapshot;
        }
    }
}

impl Transactions {
    pub fn handle_locking(&mut self, env: &mut Env<'_>, from: ProcessId, message: LockMessage) {
        match message {
            LockMessage::Lock { attempt, entity, is_last_work } => {
                self.lock(env, entity, (from, attempt), is_last_work)
            }
            LockMessage::Locked { attempt, entity, snapshot } => {
                self.note_locked(env, attempt, (from, entity), snapshot)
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
        let lock = &mut self.mark_ready(id).lock;
        let waiting = std::mem::take(&mut lock.waiting);
        let snapshot = lock.snapshot.take();
        // What its holder makes of it is for the next owner to read from the store.
        let is_current = lock.holder.take().is_none();
        for claim in waiting {
            self.refuse_lock(env, id, claim, LockError::Moving);
        }
        snapshot.filter(|_| is_current)
    }

    fn lock(&mut self, env: &mut Env<'_>, id: EntityId, claim: Claim, is_last_work: bool) {
        if !(env.takes_work(id) || is_last_work && env.serves(id)) {
            return self.refuse_lock(env, id, claim, LockError::Moving);
        }
        let lock = &mut self.mark_ready(id).lock;
        if lock.waiting.len() == MAX_WAITING {
            let why = format!("the record of {id} is too busy");
            return self.refuse_lock(env, id, claim, LockError::Unavailable(why));
        }
        lock.waiting.push_back(claim);
        self.pass_lock_on(env, id);
    }

    pub(super) fn unlock(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        claim: Claim,
        after: RecordOutcome,
    ) {
        let lock = &mut self.mark_ready(id).lock;
        lock.waiting.retain(|&waiting| waiting != claim);
        if lock.holder.take_if(|holder| *holder == claim).is_some() {
            match after {
                RecordOutcome::Unchanged => {}
                RecordOutcome::Unknown => lock.snapshot = None,
                RecordOutcome::Changed(snapshot) => {
                    lock.snapshot = Some(snapshot);
                    self.show_record(env, id);
                }
            }
            self.forget_transient_fields(env, id);
            self.pass_lock_on(env, id);
        }
    }

    /// Without a session a record is soon forgotten, and how soon must make no difference.
    fn forget_transient_fields(&mut self, env: &Env<'_>, id: EntityId) {
        let queue = &mut self.queues[&id];
        let declared = env.setup.world.rules.record;
        let has_any = declared.iter().any(|field| !field.is_durable);
        let is_logging_in = queue.running == Some(Hook::Login)
            || queue.jobs.iter().any(|job| job.hook() == Hook::Login);
        if let Some(snapshot) = queue
            .lock
            .snapshot
            .as_mut()
            .filter(|_| has_any && queue.session.is_none() && !is_logging_in)
        {
            let durable =
                FittedSave { fields: snapshot.content.fields.clone(), ..FittedSave::default() }
                    .to_save(declared);
            let fields = durable.and_then(|durable| FieldMap::encode(&env.setup.record(&durable)?));
            if let Ok(fields) = fields {
                snapshot.content.fields = fields;
            }
        }
    }

    pub(super) fn pass_lock_on(&mut self, env: &mut Env<'_>, id: EntityId) {
        let queue = &mut self.queues[&id];
        let lock = &mut queue.lock;
        match &lock.snapshot {
            _ if lock.holder.is_some() || lock.is_loading => {}
            Some(snapshot) => {
                lock.holder = lock.waiting.pop_front();
                if let Some((leader, attempt)) = lock.holder {
                    let snapshot =
                        Ok((env.cx.directory.shards.ownership_of(id).term, snapshot.clone()));
                    env.send_to_server(
                        leader,
                        ToObjectServer::Locking(LockMessage::Locked {
                            attempt,
                            entity: id,
                            snapshot,
                        }),
                    );
                }
            }
            None if lock.waiting.is_empty() && queue.session.is_none() => {}
            None => {
                lock.is_loading = true;
                env.ask_store(Request::LoadRecord(id));
            }
        }
    }

    pub fn note_record_loaded(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        loaded: Result<Option<SavedRecord>, StoreError>,
    ) {
        if !env.serves(id) {
            self.mark_ready(id).lock.is_loading = false;
            return;
        }
        let snapshot = match loaded {
            Ok(saved) => snapshot_from(env, id, saved).map_err(LockError::Incompatible),
            Err(error) => {
                tracing::error!(entity = %id, %error, "cannot load a record");
                Err(LockError::Unavailable(STORE_FAILED.into()))
            }
        };
        let lock = &mut self.mark_ready(id).lock;
        lock.is_loading = false;
        match snapshot {
            Ok(snapshot) => {
                lock.snapshot = Some(snapshot);
                self.show_record(env, id);
                self.pass_lock_on(env, id);
            }
            Err(lock_error) => {
                if let LockError::Incompatible(why) = &lock_error {
                    tracing::error!(entity = %id, "{why}");
                }
                let waiting = std::mem::take(&mut lock.waiting);
                if matches!(lock_error, LockError::Unavailable(_)) {
                    self.unloaded.insert(id);
                }
                for claim in waiting {
                    self.refuse_lock(env, id, claim, lock_error.clone());
                }
            }
        }
    }

    fn refuse_lock(
        &mut self,
        env: &mut Env<'_>,
        entity: EntityId,
        (leader, attempt): Claim,
        lock_error: LockError,
    ) {
        env.send_to_server(
            leader,
            ToObjectServer::Locking(LockMessage::Locked {
                attempt,
                entity,
                snapshot: Err(lock_error),
            }),
        );
    }

    /// Tries again for the records that their players could not be shown.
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
            let claims = queue.lock.waiting.iter().chain(&queue.lock.holder);
            broken.extend(
                claims
                    .filter(|(leader, _)| env.cx.directory.is_dead(*leader))
                    .map(|&claim| (id, claim)),
            );
        }
        for (id, claim) in broken {
            self.unlock(env, id, claim, RecordOutcome::Unknown);
        }
    }

    /// Sends a player's client the fields that it may see. The gateway passes on those that changed.
    pub(super) fn show_record(&self, env: &mut Env<'_>, id: EntityId) {
        let queue = &self.queues[&id];
        let visible = Audience::Owner.sees(env.setup.world.rules.record);
        if let (Some(session), Some(snapshot), 1..) = (queue.session, &queue.lock.snapshot, visible)
        {
            match env
                .setup
                .record(&snapshot.content.fields)
                .and_then(|record| pack(&record, &env.setup.world.rules.record_numbers, visible))
            {
                Ok(packed) => env.cx.send(
                    session.gateway,
                    ToGateway::RecordFields { client: session.client, packed },
                ),
                Err(error) => tracing::error!(entity = %id, %error, "cannot show a record"),
            }
        }
    }
}
