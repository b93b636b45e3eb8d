//! Runs a record's hook on copies of the locked records, and works out what that has changed.

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_shared::fields::{Field, FieldMap, FieldsError, Fitted, Payload};
use worldmesh_shared::game::{
    Abort, Dealings, Failure, Game, Outcome, Random, RecordHooks, Setup, Transaction,
};
use worldmesh_shared::id::mix;
use worldmesh_shared::letter::Errand;
use worldmesh_shared::member::Context;
use worldmesh_shared::message::{Aftermath, AttemptId, Hitch, Sheet};
use worldmesh_shared::script::{RecordCall, RecordFields, Vm};
use worldmesh_store::{Commit, EntryParty, Party, SavedRecord};

use super::Job;
use super::attempt::{Attempt, Ending, Loan};
use crate::server::ObjectServer;

/// What is to follow a commit.
pub struct Draft {
    /// For each loan.
    pub aftermaths: Vec<Aftermath>,
    pub errands: Vec<Errand>,
}

impl<G: Game> ObjectServer<G> {
    pub(super) fn run_hook(&mut self, cx: &mut Context, id: AttemptId) {
        let ending = match self.call_hook(cx, id) {
            Ok(()) => return,
            Err(Snag::Failed(failure)) => Ending::Failed(failure),
            Err(Snag::Unfit(why)) => {
                tracing::error!(entity = %self.transactions.attempts[&id].entity, why, "a transaction cannot run");
                Ending::Hitch(Hitch::Incompatible(why))
            }
        };
        self.end(cx, id, ending);
    }

    fn call_hook(&mut self, cx: &mut Context, id: AttemptId) -> Result<(), Snag> {
        let (tick, setup, attempt) =
            (self.tick_at(cx), &*self.setup, &self.transactions.attempts[&id]);
        let (entity, cause) = (attempt.entity, attempt.job.cause(attempt.entity));
        let (mut own, mut revision, mut others) =
            (setup.record(&FieldMap::default())?, 0, Vec::new());
        for Loan { id, sheet, .. } in &attempt.locked {
            let record = setup.record(&sheet.content.fields)?;
            match *id == entity {
                true => (own, revision) = (record, sheet.revision),
                false => {
                    others.push((*id, (sheet.revision > 0 || !id.is_player()).then_some(record)))
                }
            }
        }
        if let Job::Chat(session, ask) = attempt.job.clone() {
            self.chat(cx, entity, session, &mut own, ask)
                .map_err(|why| Snag::Failed(Failure::Aborted(why.into())))?;
            self.end(cx, id, Ending::Done);
            return Ok(());
        }

        let mut dealings = Dealings {
            entity,
            origin: [
                entity.0,
                (cause.request.0 >> 64) as u64,
                cause.request.0 as u64,
                attempt.job.hook() as u64,
            ],
            tick,
            // Not from the request's id, which a client could choose for its luck.
            random: Random::seeded(mix([entity.0, revision, tick.0])),
            others,
            wanted: Vec::new(),
            mail: Vec::new(),
            errands: Vec::new(),
        };
        let mut input = None;
        let outcome = self.guard.run(&setup.pulse, (entity, attempt.job.hook()), || {
            let outcome = call(
                (setup, self.scripts.at(tick)),
                &attempt.job,
                &mut own,
                &mut dealings,
                &mut input,
            );
            if dealings.wanted.is_empty() { outcome } else { Ok(()) }
        });
        if !dealings.wanted.is_empty() {
            self.widen(cx, id, dealings.wanted);
            return Ok(());
        }

        let sender = if let Job::Mail(mail) = &attempt.job { Some(mail.from) } else { None };
        let mut commit = Commit {
            cause,
            tick,
            input,
            sender,
            consumes_mail: sender.is_some(),
            parties: Vec::new(),
            sent: Vec::new(),
        };
        let mut draft = Draft { aftermaths: Vec::new(), errands: Vec::new() };
        for loan in &attempt.locked {
            let other = dealings.others.iter().find(|(id, _)| *id == loan.id);
            let record =
                other.map_or(Some(&own), |(_, record)| record.as_ref()).filter(|_| outcome.is_ok());
            let (party, aftermath) = compare(attempt, loan, record, setup.world.rules.record)?;
            commit.parties.push(party);
            draft.aftermaths.push(aftermath);
        }
        match outcome {
            Ok(()) => (commit.sent, draft.errands) = (dealings.mail, dealings.errands),
            // The hook has read the mail, and does not want it.
            Err(Failure::Aborted(_)) if commit.consumes_mail && commit.input.is_some() => {}
            Err(failure) => return Err(Snag::Failed(failure)),
        }
        self.queue_commit(cx, id, commit, draft);
        Ok(())
    }
}

enum Snag {
    Failed(Failure),
    Unfit(String),
}

impl From<FieldsError> for Snag {
    fn from(error: FieldsError) -> Self {
        Self::Unfit(error.to_string())
    }
}

fn call<G: Game>(
    (setup, vm): (&Setup<G>, Option<&mut Vm>),
    job: &Job,
    record: &mut RecordFields<G>,
    dealings: &mut Dealings<G>,
    input: &mut Option<Payload>,
) -> Outcome {
    let transaction = &mut Transaction::new(setup, dealings);
    let (call, payload) = match job {
        Job::Login(_) => (RecordCall::Login, None),
        Job::Logout(_) => (RecordCall::Logout, None),
        Job::Request { command, .. } => (RecordCall::Command(command), Some(command)),
        Job::Mail(mail) => (RecordCall::Message(mail.from, &mail.message), Some(&mail.message)),
        Job::Chat(..) => unreachable!("chat is no transaction"),
    };
    let is_handled = vm.map_or(Ok(false), |vm| record.run_scripts(vm, transaction, call));
    if is_handled != Ok(false) {
        *input = payload.filter(|_| !is_handled.as_ref().is_err_and(Abort::is_unreadable)).cloned();
        return is_handled.map(drop);
    }
    let own = &mut record.own;
    match call {
        RecordCall::Login => own.login(transaction),
        RecordCall::Logout => own.logout(transaction),
        RecordCall::Command(command) => own.command(transaction, read(command, input)?),
        RecordCall::Message(from, message) => own.message(transaction, from, read(message, input)?),
    }
}

/// The audit log gets the value as the game understood it, and not whatever else a client put in.
fn read<T: Serialize + DeserializeOwned>(
    payload: &Payload,
    input: &mut Option<Payload>,
) -> Result<T, Abort> {
    let value = payload.decode().map_err(Abort::unreadable)?;
    *input = Some(Payload::encode(&value)?);
    Ok(value)
}

/// What the store and the owner are to do with a loan that the hook has left as `record`.
fn compare<G: Game>(
    attempt: &Attempt,
    loan: &Loan,
    record: Option<&RecordFields<G>>,
    declared: &[Field],
) -> Result<(Party, Aftermath), FieldsError> {
    let Sheet { revision, content: Fitted { fields: old, leftovers } } = &loan.sheet;
    let new = record.map_or_else(|| Ok(old.clone()), |record| FieldMap::encode(record))?;
    let is_durable =
        |name: &str| declared.iter().any(|field| field.is_durable && field.name == name);
    let mut pairs: Vec<_> = old.entries()?.into_iter().zip(new.entries()?).collect();
    pairs.retain(|(old, _)| is_durable(old.0));

    let is_first_login =
        *revision == 0 && loan.id == attempt.entity && matches!(attempt.job, Job::Login(_));
    let is_written = is_first_login || pairs.iter().any(|(old, new)| old != new);
    pairs.retain(|(old, new)| is_written && (old != new || *revision == 0));
    let before = pairs.iter().map(|&(old, _)| old).filter(|_| *revision > 0).collect();
    let logged = EntryParty {
        id: loan.id,
        object_server: loan.owner,
        before,
        after: pairs.iter().map(|&(_, new)| new).collect(),
    };

    let next = revision + u64::from(is_written);
    let write = is_written.then(|| new.to_save(declared, leftovers)).transpose()?;
    let write =
        write.map(|fields| SavedRecord { revision: next, version: G::SAVE_VERSION, fields });
    let aftermath = match is_written || new != *old {
        true => Aftermath::Changed(Sheet {
            revision: next,
            content: Fitted { fields: new, leftovers: leftovers.clone() },
        }),
        false => Aftermath::Unchanged,
    };
    Ok((Party { term: loan.term, revision: *revision, write, logged }, aftermath))
}
