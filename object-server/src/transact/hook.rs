//! Runs a record's hook on copies of the locked records, and works out what that has changed.

use worldmesh_base::id::{AttemptId, EntityId};
use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_cluster::message::{LockError, RecordOutcome, RecordSnapshot};
use worldmesh_game::envelope::{
    Envelope, EnvelopeContent, Mail, MailState, Outgoing, Rejection, Sender,
};
use worldmesh_game::{
    Abort, AbortInternals, FittedSave, HookCall, HookFailure, Outcome, Random, RandomInternals,
    RecordCall, RecordFields, Setup, TransactionState,
};
use worldmesh_protocol::fields::{Field, FieldMap, FieldsError, Payload};
use worldmesh_script::Vm;
use worldmesh_store::{Commit, EntryParty, Party, SavedRecord};

use super::attempt::{Attempt, Ending, LockedRecord};
use super::{Job, Transactions};
use crate::env::Env;

/// What is to follow a commit.
pub struct CommitEffects {
    /// The outcome for each locked record.
    pub outcomes: Vec<RecordOutcome>,
    pub outgoing: Vec<Outgoing>,
    pub reply: Option<Payload>,
}

impl Transactions {
    pub(super) fn run_hook(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let ending = match self.call_hook(env, id) {
            Ok(()) => return,
            Err(TransactionError::Failed(failure)) => Ending::Failed(failure),
            Err(TransactionError::Unfit(why)) => {
                tracing::error!(entity = %self.attempts[&id].entity, why, "a transaction cannot run");
                Ending::LockError(LockError::Incompatible(why))
            }
        };
        self.end(env, id, ending);
    }

    fn call_hook(&mut self, env: &mut Env<'_>, id: AttemptId) -> Result<(), TransactionError> {
        let tick = env.tick();
        let setup = env.setup;
        let attempt = &self.attempts[&id];
        let entity = attempt.entity;
        let cause = attempt.job.cause(attempt.entity);
        let mut own = setup.record(&FieldMap::default())?;
        let mut others = Vec::new();
        for LockedRecord { id, snapshot, .. } in &attempt.locked {
            let record = setup.record(&snapshot.content.fields)?;
            if *id == entity {
                own = record
            } else {
                others.push((*id, (snapshot.revision > 0 || !id.is_player()).then_some(record)))
            }
        }
        if let Job::Chat(session, ask) = attempt.job.clone() {
            self.chat(env, entity, session, &mut own, ask).map_err(TransactionError::Failed)?;
            self.end(env, id, Ending::Done(None));
            return Ok(());
        }

        let mut call_state = TransactionState {
            entity,
            origin: [
                entity.0,
                (cause.request.0 >> 64) as u64,
                cause.request.0 as u64,
                attempt.job.hook() as u64,
            ],
            tick,
            random: Random::seeded(attempt.seed).with_key(setup.random_key),
            others,
            wanted: Vec::new(),
            mail: Vec::new(),
            outgoing: Vec::new(),
            reply: None,
        };
        let mut input = None;
        let mail = if let Job::Mail(mail) = &attempt.job { Some(mail) } else { None };
        let hook_call = HookCall {
            mail: mail.map(|mail| mail.key),
            ..HookCall::of_record(entity, attempt.job.hook())
        };
        let outcome = env.guard.run(&setup.monitor, hook_call, || {
            let outcome = call(
                (setup, env.scripts.at(tick)),
                &attempt.job,
                &mut own,
                &mut call_state,
                &mut input,
            );
            if call_state.wanted.is_empty() { outcome } else { Ok(()) }
        });
        if !call_state.wanted.is_empty() {
            self.widen(env, id, call_state.wanted);
            return Ok(());
        }

        let reply = call_state.reply.take().filter(|_| matches!(attempt.job, Job::Request { .. }));
        let mut commit = Commit {
            cause,
            tick,
            input,
            reply: reply.clone(),
            sender: mail.map(|mail| mail.from),
            consumes_mail: mail.is_some(),
            rejection: None,
            parties: Vec::new(),
            sent: Vec::new(),
        };
        let mut effects = CommitEffects { outcomes: Vec::new(), outgoing: Vec::new(), reply };
        match (&outcome, mail) {
            (Ok(()), _) => (commit.sent, effects.outgoing) = (call_state.mail, call_state.outgoing),
            (Err(failure), Some(mail)) if Rejection::from(failure).state == MailState::Refused => {
                refuse(mail, Rejection::from(failure), tick, &mut commit, &mut effects);
            }
            (Err(failure), _) => return Err(TransactionError::Failed(failure.clone())),
        }
        let declared = setup.world.rules.record;
        let mut contents = Vec::new();
        for LockedRecord { id, snapshot, .. } in &attempt.locked {
            let other = call_state.others.iter().find(|(other, _)| other == id);
            let mut content = snapshot.content.clone();
            if let Some(record) =
                other.map_or(Some(&own), |(_, it)| it.as_ref()).filter(|_| outcome.is_ok())
            {
                content.fields = FieldMap::encode(record)?;
            }
            contents.push(content);
        }
        FittedSave::follow_changes(&mut contents, declared)?;
        for (locked_record, content) in attempt.locked.iter().zip(contents) {
            let (party, aftermath) = compare(setup, attempt, locked_record, content, declared)?;
            commit.parties.push(party);
            effects.outcomes.push(aftermath);
        }
        self.queue_commit(env, id, commit, effects);
        Ok(())
    }
}

/// Keeps the mail with its reason, and tells its sender. An operator asks, and a refusal gets no answer.
fn refuse(
    mail: &Mail,
    rejection: Rejection,
    tick: Tick,
    commit: &mut Commit,
    effects: &mut CommitEffects,
) {
    let message = mail.message.clone();
    let why = rejection.why.clone();
    match mail.sender {
        Sender::Record if mail.from != EntityId::OPERATOR => {
            commit.sent.push(Mail::refusal(mail.key, [mail.to, mail.from], message, why));
        }
        Sender::Body => {
            let due = tick + DELIVERY_TICKS;
            let content = EnvelopeContent::Refused(message, why);
            effects.outgoing.push(Outgoing::Send(Envelope {
                from: mail.to,
                to: mail.from,
                due,
                content,
            }));
        }
        Sender::Record | Sender::Refusal(_) => {}
    }
    commit.rejection = Some(rejection);
}

enum TransactionError {
    Failed(HookFailure),
    Unfit(String),
}

impl From<FieldsError> for TransactionError {
    fn from(error: FieldsError) -> Self {
        Self::Unfit(error.to_string())
    }
}

fn call(
    (setup, vm): (&Setup, Option<&mut Vm>),
    job: &Job,
    record: &mut RecordFields,
    call_state: &mut TransactionState,
    input: &mut Option<Payload>,
) -> Outcome {
    let (call, payload) = match job {
        Job::Login(_) => (RecordCall::Login, None),
        Job::Logout(_) => (RecordCall::Logout, None),
        Job::Request { command, .. } => (RecordCall::Command(command), Some(command)),
        Job::Mail(Mail { from, sender: Sender::Refusal(why), message, .. }) => {
            (RecordCall::Refused(*from, message, why), Some(message))
        }
        Job::Mail(mail) => (RecordCall::Message(mail.from, &mail.message), Some(&mail.message)),
        Job::Chat(..) => unreachable!("chat is no transaction"),
    };
    let is_handled = vm.map_or(Ok(false), |vm| vm.call_record(record, setup, call_state, call));
    if is_handled != Ok(false) {
        *input = payload.filter(|_| !is_handled.as_ref().is_err_and(Abort::is_unreadable)).cloned();
        return is_handled.map(drop);
    }
    record.call(setup, call_state, call, input)
}

/// What the store and the owner are to do with a locked record that the hook has left as `content`.
fn compare(
    setup: &Setup,
    attempt: &Attempt,
    locked_record: &LockedRecord,
    content: FittedSave,
    declared: &[Field],
) -> Result<(Party, RecordOutcome), FieldsError> {
    let RecordSnapshot { revision, content: FittedSave { fields: old, .. } } =
        &locked_record.snapshot;
    let new = &content.fields;
    let is_durable =
        |name: &str| declared.iter().any(|field| field.is_durable && field.name == name);
    let mut pairs: Vec<_> = old.entries()?.into_iter().zip(new.entries()?).collect();
    pairs.retain(|(old, _)| is_durable(old.0));

    let is_first_login = *revision == 0
        && locked_record.id == attempt.entity
        && matches!(attempt.job, Job::Login(_));
    let is_written = is_first_login || pairs.iter().any(|(old, new)| old != new);
    pairs.retain(|(old, new)| is_written && (old != new || *revision == 0));
    let before = pairs.iter().map(|&(old, _)| old).filter(|_| *revision > 0).collect();
    let logged = EntryParty {
        id: locked_record.id,
        object_server: locked_record.owner,
        before,
        after: pairs.iter().map(|&(_, new)| new).collect(),
    };

    let next = revision + u64::from(is_written);
    let write = is_written.then(|| content.to_save(declared)).transpose()?;
    let write = write.map(|fields| SavedRecord {
        revision: next,
        version: setup.game.save_version,
        fields,
    });
    let aftermath = if is_written || new != old {
        RecordOutcome::Changed(RecordSnapshot { revision: next, content })
    } else {
        RecordOutcome::Unchanged
    };
    Ok((Party { term: locked_record.term, revision: *revision, write, logged }, aftermath))
}
