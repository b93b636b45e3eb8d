//! What a transaction leaves to happen later: timers and jobs.

use serde::Serialize;
use worldmesh_base::id::{EntityId, RequestId, RequestIdInternals};
use worldmesh_protocol::fields::Payload;

use super::{Holding, NewJob, NewTimer, Transaction};
use crate::outcome::encode;
use crate::{Due, Game, RecordHooks, Refused, Setup, TransactionState};

const MAX_NAME_BYTES: usize = 128;

impl TransactionState {
    /// One that none of the transaction's mail has.
    fn next_key(&mut self) -> RequestId {
        self.ids_drawn += 1;
        RequestId::derived(&[&self.origin[..], &[self.ids_drawn]].concat(), 0)
    }

    /// Without a time and a message, it cancels the timer.
    pub fn set_timer(
        &mut self,
        setup: &Setup,
        record: EntityId,
        name: &str,
        timer: Option<(Due, Payload)>,
    ) -> Result<(), Refused> {
        self.hold(setup, record)?;
        self.check_room_to_write()?;
        if name.len() > MAX_NAME_BYTES {
            return Err(Refused::TooMany {
                what: "bytes in a timer's name".into(),
                limit: MAX_NAME_BYTES as u64,
            });
        }
        let mut new = None;
        if let Some((due, message)) = timer {
            self.check_holding(setup, record, Holding::Timers, name.as_bytes())?;
            let (due, schedule) = due.first(self.now)?;
            new = Some(NewTimer { key: self.next_key(), due, schedule, message });
        }
        self.writes.timers.insert((record, name.into()), new);
        Ok(())
    }

    pub fn start_job(&mut self, setup: &Setup, name: &str, input: Payload) -> Result<(), Refused> {
        let name = setup.world.rules.job_named(name)?.name.clone();
        self.hold(setup, self.entity)?;
        self.check_room_to_write()?;
        let key = self.next_key();
        self.check_holding(setup, self.entity, Holding::Jobs, &key.0.to_be_bytes())?;
        self.writes.jobs.push(NewJob { key, owner: self.entity, name, input });
        Ok(())
    }
}

/// Timers and jobs. Both are stored with the commit, and outlast any crash or stop.
impl<G: Game> Transaction<'_, G> {
    /// Has a record of the kind `K` send itself this message when it is due. It opens the record, and replaces its timer
    /// of that name. A timer that is given the schedule that it has keeps its next time.
    ///
    /// A time that passes while the cluster is stopped fires once when it starts, however often it has come round.
    pub fn set_timer<K: RecordHooks<G>>(
        &mut self,
        record: EntityId,
        name: &str,
        due: Due,
        message: K::Message,
    ) -> Result<(), Refused> {
        self.setup.check_kind::<G, K>(record)?;
        self.state.set_timer(
            self.setup,
            record,
            name,
            Some((due, self.setup.message(Some(record), &message)?)),
        )
    }

    /// Sees to it that the record's timer of that name does not fire, even if it is overdue. It opens the record.
    pub fn cancel_timer(&mut self, record: EntityId, name: &str) -> Result<(), Refused> {
        self.state.set_timer(self.setup, record, name, None)
    }

    /// Has the [`crate::Job`] of that name run with this input, once the transaction has committed.
    pub fn start_job(&mut self, name: &str, input: impl Serialize) -> Result<(), Refused> {
        self.state.start_job(self.setup, name, encode(&input)?)
    }
}
