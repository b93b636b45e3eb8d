//! The owner's side of a transaction: loads a record's fields, and lends them to one attempt at a time.

use std::collections::VecDeque;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Aftermath, Hitch, Locking, Sheet, ToGateway, ToObjectServer};
use worldmesh_game::Fitted;
use worldmesh_protocol::fields::{Audience, FieldMap, pack};
use worldmesh_store::{Request, SavedRecord, StoreError};

use crate::saves::STORE_FAILED;
use crate::server::ObjectServer;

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

impl ObjectServer {
    pub(crate) fn handle_locking(&mut self, cx: &mut Context, from: ProcessId, message: Locking) {
        match message {
            Locking::Lock { attempt, entity, is_last_work } => {
                self.lock(cx, entity, (from, attempt), is_last_work)
            }
            Locking::Locked { attempt, entity, sheet } => {
                self.note_locked(cx, attempt, (from, entity), sheet)
            }
            Locking::Unlock { attempt, entity, after } => {
                self.unlock(cx, entity, (from, attempt), after)
            }
        }
    }

    pub(super) fn give_up_lock(&mut self, cx: &mut Context, id: EntityId) -> Option<Sheet> {
        let lock = &mut self.transactions.stir(id).lock;
        let (waiting, sheet) = (std::mem::take(&mut lock.waiting), lock.sheet.take());
        // What its holder makes of it is for the next owner to read from the store.
        let is_current = lock.holder.take().is_none();
        waiting.into_iter().for_each(|claim| self.refuse_lock(cx, id, claim, Hitch::Moving));
        sheet.filter(|_| is_current)
    }

    fn lock(&mut self, cx: &mut Context, id: EntityId, claim: Claim, is_last_work: bool) {
        if !(self.takes_work(cx, id) || is_last_work && self.serves(cx, id)) {
            return self.refuse_lock(cx, id, claim, Hitch::Moving);
        }
        let lock = &mut self.transactions.stir(id).lock;
        if lock.waiting.len() == MAX_WAITING {
            let why = format!("the record of {id} is too busy");
            return self.refuse_lock(cx, id, claim, Hitch::Unavailable(why));
        }
        lock.waiting.push_back(claim);
        self.pass_lock_on(cx, id);
    }

    pub(super) fn unlock(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        claim: Claim,
        after: Aftermath,
    ) {
        let lock = &mut self.transactions.stir(id).lock;
        lock.waiting.retain(|&waiting| waiting != claim);
        if lock.holder.take_if(|holder| *holder == claim).is_some() {
            match after {
                Aftermath::Unchanged => {}
                Aftermath::Unknown => lock.sheet = None,
                Aftermath::Changed(sheet) => {
                    lock.sheet = Some(sheet);
                    self.show_record(cx, id);
                }
            }
            self.forget_transient_fields(id);
            self.pass_lock_on(cx, id);
        }
    }

    /// Without a session a record is soon forgotten, and how soon must make no difference.
    fn forget_transient_fields(&mut self, id: EntityId) {
        let desk = &mut self.transactions.desks[&id];
        let declared = self.setup.world.rules.record;
        let has_any = declared.iter().any(|field| !field.is_durable);
        let is_logging_in = self.records.get(&id).is_some_and(|record| record.session().is_some());
        if let Some(sheet) =
            desk.lock.sheet.as_mut().filter(|_| has_any && desk.session.is_none() && !is_logging_in)
        {
            let durable = Fitted { fields: sheet.content.fields.clone(), ..Fitted::default() }
                .to_save(declared);
            let fields =
                durable.and_then(|durable| FieldMap::encode(&self.setup.record(&durable)?));
            fields.into_iter().for_each(|fields| sheet.content.fields = fields);
        }
    }

    pub(super) fn pass_lock_on(&mut self, cx: &mut Context, id: EntityId) {
        let desk = &mut self.transactions.desks[&id];
        let lock = &mut desk.lock;
        match &lock.sheet {
            _ if lock.holder.is_some() || lock.is_loading => {}
            Some(sheet) => {
                lock.holder = lock.waiting.pop_front();
                if let Some((leader, attempt)) = lock.holder {
                    let sheet = Ok((cx.directory.shards.tenure_of(id).term, sheet.clone()));
                    self.send_to_server(
                        cx,
                        leader,
                        ToObjectServer::Locking(Locking::Locked { attempt, entity: id, sheet }),
                    );
                }
            }
            None if lock.waiting.is_empty() && desk.session.is_none() => {}
            None => {
                lock.is_loading = true;
                self.requests.push(Request::LoadRecord(id));
            }
        }
    }

    pub(crate) fn note_record_loaded(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        loaded: Result<Option<SavedRecord>, StoreError>,
    ) {
        if !self.serves(cx, id) {
            self.transactions.stir(id).lock.is_loading = false;
            return;
        }
        let sheet = match loaded {
            Ok(saved) => self.sheet_from(id, saved).map_err(Hitch::Incompatible),
            Err(error) => {
                tracing::error!(entity = %id, %error, "cannot load a record");
                Err(Hitch::Unavailable(STORE_FAILED.into()))
            }
        };
        let lock = &mut self.transactions.stir(id).lock;
        lock.is_loading = false;
        match sheet {
            Ok(sheet) => {
                lock.sheet = Some(sheet);
                self.show_record(cx, id);
                self.pass_lock_on(cx, id);
            }
            Err(hitch) => {
                if let Hitch::Incompatible(why) = &hitch {
                    tracing::error!(entity = %id, "{why}");
                }
                let waiting = std::mem::take(&mut lock.waiting);
                if matches!(hitch, Hitch::Unavailable(_)) {
                    self.transactions.unloaded.insert(id);
                }
                waiting
                    .into_iter()
                    .for_each(|claim| self.refuse_lock(cx, id, claim, hitch.clone()));
            }
        }
    }

    fn refuse_lock(
        &mut self,
        cx: &mut Context,
        entity: EntityId,
        (leader, attempt): Claim,
        hitch: Hitch,
    ) {
        self.send_to_server(
            cx,
            leader,
            ToObjectServer::Locking(Locking::Locked { attempt, entity, sheet: Err(hitch) }),
        );
    }

    /// Tries again for the records that their players could not be shown.
    pub(crate) fn reload_records(&mut self, cx: &mut Context) {
        for id in std::mem::take(&mut self.transactions.unloaded) {
            if self.transactions.desks.contains_key(&id) {
                self.pass_lock_on(cx, id);
            }
        }
    }

    /// A dead leader may or may not have committed.
    pub(crate) fn break_dead_locks(&mut self, cx: &mut Context) {
        let mut broken = Vec::new();
        for (&id, desk) in &self.transactions.desks {
            let claims = desk.lock.waiting.iter().chain(&desk.lock.holder);
            broken.extend(
                claims
                    .filter(|(leader, _)| cx.directory.is_dead(*leader))
                    .map(|&claim| (id, claim)),
            );
        }
        broken.into_iter().for_each(|(id, claim)| self.unlock(cx, id, claim, Aftermath::Unknown));
    }

    /// Sends a player's client the fields that it may see. The gateway passes on those that changed.
    pub(super) fn show_record(&self, cx: &mut Context, id: EntityId) {
        let (desk, visible) =
            (&self.transactions.desks[&id], Audience::Owner.sees(self.setup.world.rules.record));
        if let (Some(session), Some(sheet), 1..) = (desk.session, &desk.lock.sheet, visible) {
            match self.setup.record(&sheet.content.fields).and_then(|record| pack(&record, visible))
            {
                Ok(packed) => cx.send(
                    session.gateway,
                    ToGateway::RecordFields { client: session.client, packed },
                ),
                Err(error) => tracing::error!(entity = %id, %error, "cannot show a record"),
            }
        }
    }
}
