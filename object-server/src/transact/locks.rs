//! The owner's side of a transaction: loads a record's fields, and lends them to one attempt at a time.

use std::collections::VecDeque;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId};
use worldmesh_cluster::message::{Aftermath, Hitch, Locking, Sheet, ToGateway, ToObjectServer};
use worldmesh_game::{Fitted, Hook};
use worldmesh_protocol::fields::{Audience, FieldMap, pack};
use worldmesh_store::{Request, SavedRecord, StoreError};

use super::Transactions;
use crate::env::Env;
use crate::saves::{STORE_FAILED, sheet_from};

/// Attempts that wait for one record. Further ones fail.
const MAX_WAITING: usize = 4096;

/// An attempt, and the object server that leads it.
type Claim = (ProcessId, AttemptId);

#[derive(Default)]
pub struct Lock {
    sheet: Option<Sheet>,
    is_loading: bool,
    holder: Option<Claim>,
    waiting: VecDeque<Claim>,
}

impl Lock {
    pub fn is_free(&self) -> bool {
        self.holder.is_none() && self.waiting.is_empty() && !self.is_loading
    }

    /// Takes the last owner's copy, with the fields that are not stored.
    pub fn inherit(&mut self, sheet: Option<Sheet>) {
        if self.is_free() && self.sheet.is_none() {
            self.sheet = sheet;
        }
    }
}

impl Transactions {
    pub fn handle_locking(&mut self, env: &mut Env<'_>, from: ProcessId, message: Locking) {
        match message {
            Locking::Lock { attempt, entity, is_last_work } => {
                self.lock(env, entity, (from, attempt), is_last_work)
            }
            Locking::Locked { attempt, entity, sheet } => {
                self.note_locked(env, attempt, (from, entity), sheet)
            }
            Locking::Unlock { attempt, entity, after } => {
                self.unlock(env, entity, (from, attempt), after)
            }
        }
    }

    pub(super) fn give_up_lock(&mut self, env: &mut Env<'_>, id: EntityId) -> Option<Sheet> {
        let lock = &mut self.stir(id).lock;
        let (waiting, sheet) = (std::mem::take(&mut lock.waiting), lock.sheet.take());
        // What its holder makes of it is for the next owner to read from the store.
        let is_current = lock.holder.take().is_none();
        waiting.into_iter().for_each(|claim| self.refuse_lock(env, id, claim, Hitch::Moving));
        sheet.filter(|_| is_current)
    }

    fn lock(&mut self, env: &mut Env<'_>, id: EntityId, claim: Claim, is_last_work: bool) {
        if !(env.takes_work(id) || is_last_work && env.serves(id)) {
            return self.refuse_lock(env, id, claim, Hitch::Moving);
        }
        let lock = &mut self.stir(id).lock;
        if lock.waiting.len() == MAX_WAITING {
            let why = format!("the record of {id} is too busy");
            return self.refuse_lock(env, id, claim, Hitch::Unavailable(why));
        }
        lock.waiting.push_back(claim);
        self.pass_lock_on(env, id);
    }

    pub(super) fn unlock(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        claim: Claim,
        after: Aftermath,
    ) {
        let lock = &mut self.stir(id).lock;
        lock.waiting.retain(|&waiting| waiting != claim);
        if lock.holder.take_if(|holder| *holder == claim).is_some() {
            match after {
                Aftermath::Unchanged => {}
                Aftermath::Unknown => lock.sheet = None,
                Aftermath::Changed(sheet) => {
                    lock.sheet = Some(sheet);
                    self.show_record(env, id);
                }
            }
            self.forget_transient_fields(env, id);
            self.pass_lock_on(env, id);
        }
    }

    /// Without a session a record is soon forgotten, and how soon must make no difference.
    fn forget_transient_fields(&mut self, env: &Env<'_>, id: EntityId) {
        let desk = &mut self.desks[&id];
        let declared = env.setup.world.rules.record;
        let has_any = declared.iter().any(|field| !field.is_durable);
        let is_logging_in = desk.running == Some(Hook::Login)
            || desk.jobs.iter().any(|job| job.hook() == Hook::Login);
        if let Some(sheet) =
            desk.lock.sheet.as_mut().filter(|_| has_any && desk.session.is_none() && !is_logging_in)
        {
            let durable = Fitted { fields: sheet.content.fields.clone(), ..Fitted::default() }
                .to_save(declared);
            let fields = durable.and_then(|durable| FieldMap::encode(&env.setup.record(&durable)?));
            fields.into_iter().for_each(|fields| sheet.content.fields = fields);
        }
    }

    pub(super) fn pass_lock_on(&mut self, env: &mut Env<'_>, id: EntityId) {
        let desk = &mut self.desks[&id];
        let lock = &mut desk.lock;
        match &lock.sheet {
            _ if lock.holder.is_some() || lock.is_loading => {}
            Some(sheet) => {
                lock.holder = lock.waiting.pop_front();
                if let Some((leader, attempt)) = lock.holder {
                    let sheet = Ok((env.cx.directory.shards.tenure_of(id).term, sheet.clone()));
                    env.send_to_server(
                        leader,
                        ToObjectServer::Locking(Locking::Locked { attempt, entity: id, sheet }),
                    );
                }
            }
            None if lock.waiting.is_empty() && desk.session.is_none() => {}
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
            self.stir(id).lock.is_loading = false;
            return;
        }
        let sheet = match loaded {
            Ok(saved) => sheet_from(env, id, saved).map_err(Hitch::Incompatible),
            Err(error) => {
                tracing::error!(entity = %id, %error, "cannot load a record");
                Err(Hitch::Unavailable(STORE_FAILED.into()))
            }
        };
        let lock = &mut self.stir(id).lock;
        lock.is_loading = false;
        match sheet {
            Ok(sheet) => {
                lock.sheet = Some(sheet);
                self.show_record(env, id);
                self.pass_lock_on(env, id);
            }
            Err(hitch) => {
                if let Hitch::Incompatible(why) = &hitch {
                    tracing::error!(entity = %id, "{why}");
                }
                let waiting = std::mem::take(&mut lock.waiting);
                if matches!(hitch, Hitch::Unavailable(_)) {
                    self.unloaded.insert(id);
                }
                waiting
                    .into_iter()
                    .for_each(|claim| self.refuse_lock(env, id, claim, hitch.clone()));
            }
        }
    }

    fn refuse_lock(
        &mut self,
        env: &mut Env<'_>,
        entity: EntityId,
        (leader, attempt): Claim,
        hitch: Hitch,
    ) {
        env.send_to_server(
            leader,
            ToObjectServer::Locking(Locking::Locked { attempt, entity, sheet: Err(hitch) }),
        );
    }

    /// Tries again for the records that their players could not be shown.
    pub fn reload_records(&mut self, env: &mut Env<'_>) {
        for id in std::mem::take(&mut self.unloaded) {
            if self.desks.contains_key(&id) {
                self.pass_lock_on(env, id);
            }
        }
    }

    /// A dead leader may or may not have committed.
    pub fn break_dead_locks(&mut self, env: &mut Env<'_>) {
        let mut broken = Vec::new();
        for (&id, desk) in &self.desks {
            let claims = desk.lock.waiting.iter().chain(&desk.lock.holder);
            broken.extend(
                claims
                    .filter(|(leader, _)| env.cx.directory.is_dead(*leader))
                    .map(|&claim| (id, claim)),
            );
        }
        broken.into_iter().for_each(|(id, claim)| self.unlock(env, id, claim, Aftermath::Unknown));
    }

    /// Sends a player's client the fields that it may see. The gateway passes on those that changed.
    pub(super) fn show_record(&self, env: &mut Env<'_>, id: EntityId) {
        let (desk, visible) =
            (&self.desks[&id], Audience::Owner.sees(env.setup.world.rules.record));
        if let (Some(session), Some(sheet), 1..) = (desk.session, &desk.lock.sheet, visible) {
            match env.setup.record(&sheet.content.fields).and_then(|record| pack(&record, visible))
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
