//! Runs a record's hook on copies of the locked records, and works out what that has changed.

use worldmesh_base::id::{AttemptId, EntityId, EntityIdInternals};
use worldmesh_base::time::DELIVERY_TICKS;
use worldmesh_cluster::message::{LockError, RecordChange, RecordSnapshot};
use worldmesh_game::envelope::{
    Envelope, EnvelopeContent, Mail, MailState, Outgoing, Rejection, Sender,
};
use worldmesh_game::{
    Abort, AbortInternals, FittedSave, HookCall, HookFailure, OpenRecord, Outcome, PlayerCall,
    Random, RandomInternals, RecordFields, Refused, Setup, TransactionState, Writes,
};
use worldmesh_protocol::fields::{FieldMap, FieldsError, Payload};
use worldmesh_script::Vm;
use worldmesh_store::{Commit, EntryParty, Party, SavedRecord};

use super::answers::Ending;
use super::attempt::{Attempt, LockedRecord, Stage};
use super::showing::watched_changes;
use super::{Task, Transactions};
use crate::env::Env;
use crate::saves::{RETIRED, is_retired, refit};

/// A hook whose writes the store has refused so often fails with the last refusal, whatever it makes of that.
const MAX_VIOLATIONS: usize = 16;

/// What is to follow a commit.
pub struct CommitEffects {
    pub outgoing: Vec<Outgoing>,
    pub ending: Ending,
}

/// One run of a hook, and what it has left.
struct HookRun {
    own: RecordFields,
    state: TransactionState,
    input: Option<Payload>,
    outcome: Result<(), HookFailure>,
}

impl Transactions {
    pub(super) fn run_hook(&mut self, env: &mut Env<'_>, id: AttemptId) {
        if let Err(error) = self.try_hook(env, id) {
            let why = error.to_string();
            tracing::error!(entity = %self.attempts[&id].entity, why, "a transaction cannot run");
            self.end(env, id, Ending::LockError(LockError::Incompatible(why)));
        }
    }

    fn try_hook(&mut self, env: &mut Env<'_>, id: AttemptId) -> Result<(), FieldsError> {
        let attempt = &mut self.attempts[&id];
        attempt.stage = Stage::Running;
        let is_first_run = attempt.found.is_empty() && attempt.violations.is_empty();
        if is_first_run || attempt.moment.0 < env.cx.edition_from {
            attempt.moment = (env.tick(), env.cx.real_time());
        }
        if matches!(attempt.task, Task::Chat(..)) && !attempt.follows.is_empty() {
            attempt.stage = Stage::Waiting;
            return Ok(());
        }

        if attempt.parties.iter().any(|&party| is_retired(env.setup, party)) {
            self.end(env, id, Ending::unavailable(RETIRED));
            return Ok(());
        }
        for record in &mut attempt.locked {
            refit(env.setup, record.id, &mut record.snapshot.content)?;
        }

        let mut run = HookRun::new(env, attempt)?;
        if let Task::Chat(session, _, ask) = &attempt.task {
            // Whatever a script changes in this copy is dropped.
            let mut own = env.setup.record(
                attempt.entity,
                &attempt.locked[own_place(attempt)].snapshot.content.fields,
            )?;
            let (session, ask) = (*session, ask.clone());
            run.outcome = self.chat(env, session, &mut own, &mut run.state, ask);
        } else {
            run.call(env, attempt);
        }
        let attempt = &mut self.attempts[&id];
        attempt.found = std::mem::take(&mut run.state.found);
        if !run.state.wanted.is_empty() {
            self.widen(env, id, run.state.wanted);
        } else if run.state.wanted_lookups.is_empty() {
            let (commit, changes, effects) = run.conclude(env.setup, attempt)?;
            self.prepare(env, id, commit, changes, effects);
        } else if attempt.follows.is_empty() {
            self.fetch(env, id, run.state.wanted_lookups);
        } else {
            // The store does not have their rows yet.
            attempt.stage = Stage::Waiting;
        }
        Ok(())
    }
}

impl HookRun {
    fn new(env: &Env<'_>, attempt: &mut Attempt) -> Result<Self, FieldsError> {
        let setup = env.setup;
        let Attempt { entity, ref task, .. } = *attempt;
        let subject = task.subject(entity);
        let request = task.cause(entity).request.0;
        let origin = [entity.0, (request >> 64) as u64, request as u64, task.hook() as u64];
        let random = Random::seeded(attempt.seed).with_key(setup.random_key);
        let mut state = TransactionState::new(subject, origin, attempt.moment, random);
        state.caller = matches!(task, Task::Request { .. }).then_some(entity);
        state.found = std::mem::take(&mut attempt.found);
        state.violations.clone_from(&attempt.violations);
        state.unusable = env.unusable.unwrap_or_default().into();

        let mut own = None;
        for LockedRecord { id, snapshot, .. } in &attempt.locked {
            let fields = setup.record(*id, &snapshot.content.fields)?;
            if *id == subject {
                own = Some(fields);
            } else {
                state.others.push(OpenRecord {
                    id: *id,
                    fields,
                    exists: snapshot.revision > 0 || id.is_named(),
                });
            }
        }
        state.has_own_lock = own.is_some();
        Ok(Self {
            own: own.map_or_else(|| setup.record(subject, &FieldMap::default()), Ok)?,
            state,
            input: None,
            outcome: Ok(()),
        })
    }

    fn call(&mut self, env: &mut Env<'_>, attempt: &Attempt) {
        let Self { own, state, input, outcome } = self;
        let setup = env.setup;
        if let Err(refusal) = check_callable(setup, attempt) {
            *outcome = Err(HookFailure::Aborted(refusal.into()));
            return;
        }
        let hook_call = HookCall {
            mail: attempt.task.mail().map(|mail| mail.key),
            ..setup.world.rules.record_call(state.entity, attempt.task.hook())
        };
        *outcome = env.guard.run(&setup.monitor, hook_call, || {
            let outcome =
                call_hooks((setup, env.scripts.running()), &attempt.task, own, state, input);
            if state.wants_more() { Ok(()) } else { outcome }
        });
    }

    fn conclude(
        self,
        setup: &Setup,
        attempt: &Attempt,
    ) -> Result<(Commit, Vec<Option<RecordChange>>, CommitEffects), FieldsError> {
        let Self { own, state, input, outcome } = self;
        let mail = attempt.task.mail();
        let mut commit = Commit {
            cause: attempt.task.cause(attempt.entity),
            tick: state.tick,
            input,
            reply: None,
            sender: mail.map(|mail| mail.from),
            consumes_mail: false,
            rejection: None,
            parties: Vec::new(),
            sent: Vec::new(),
            writes: Writes::default(),
            follows: Vec::new(),
        };
        let mut effects = CommitEffects { outgoing: Vec::new(), ending: Ending::Done(None) };
        let mut contents =
            Vec::from_iter(attempt.locked.iter().map(|record| record.snapshot.content.clone()));
        let mut comes_to_be = vec![false; contents.len()];
        match (outcome, mail) {
            (Ok(()), _) => {
                for (place, LockedRecord { id, snapshot, .. }) in attempt.locked.iter().enumerate()
                {
                    let other = state.others.iter().find(|other| other.id == *id);
                    contents[place].fields =
                        FieldMap::encode(other.map_or(&own, |other| &other.fields))?;
                    let is_created = other.is_some_and(|other| other.exists && !id.is_named());
                    let is_logging_in = other.is_none() && matches!(attempt.task, Task::Login(_));
                    comes_to_be[place] = snapshot.revision == 0 && (is_created || is_logging_in);
                }
                FittedSave::follow_changes(&mut contents)?;
                commit.reply = state.reply.filter(|_| state.caller.is_some());
                commit.consumes_mail = mail.is_some();
                commit.sent = state.mail;
                commit.writes = state.writes;
                effects = CommitEffects {
                    outgoing: state.outgoing,
                    ending: Ending::Done(commit.reply.clone()),
                };
            }
            (Err(failure), Some(mail)) if Rejection::from(&failure).state == MailState::Refused => {
                refuse(mail, Rejection::from(&failure), &mut commit, &mut effects);
            }
            (Err(failure), _) => effects.ending = Ending::Failed(failure),
        }

        let mut changes = Vec::new();
        for ((record, content), comes_to_be) in attempt.locked.iter().zip(contents).zip(comes_to_be)
        {
            let must_write = comes_to_be || commit.writes.changes(record.id);
            let (party, snapshot) = compare(setup, record, content, must_write)?;
            commit.parties.push(party);
            let watched = || watched_changes(&setup.world.rules, record.id, &commit.writes);
            changes.push(snapshot.map(|snapshot| RecordChange { snapshot, watched: watched() }));
        }
        Ok((commit, changes, effects))
    }
}

fn own_place(attempt: &Attempt) -> usize {
    attempt.parties.binary_search(&attempt.entity).expect("a task's own record is locked")
}

/// Fails for a record that no one has created, so that neither a message nor a client can bring one into being.
fn check_callable(setup: &Setup, attempt: &Attempt) -> Result<(), Refused> {
    let rules = &setup.world.rules;
    if let Some(violation) = attempt.violations.get(MAX_VIOLATIONS) {
        return Err(rules.refusal_for(violation));
    }
    let subject = attempt.task.subject(attempt.entity);
    let Some(kind) = rules.record_kind(subject) else { return Ok(()) };
    let is_stored =
        attempt.locked.iter().any(|record| record.id == subject && record.snapshot.revision > 0);
    let exists = is_stored
        || match attempt.task {
            Task::Request { .. } => kind.public_records().any(|(_, id)| id == subject),
            _ => subject.is_named(),
        };
    if exists { Ok(()) } else { Err(Refused::NoRecord(subject)) }
}

fn call_hooks(
    (setup, mut vm): (&Setup, Option<&mut Vm>),
    task: &Task,
    record: &mut RecordFields,
    state: &mut TransactionState,
    input: &mut Option<Payload>,
) -> Outcome {
    let (call, payload) = task.call();
    state.want(setup, record.opens(call));
    if let Some(vm) = &mut vm {
        let named = vm.opens(record, setup, state, call)?;
        state.want(setup, named);
    }
    if state.wants_more() {
        return Ok(());
    }
    let is_handled = vm.map_or(Ok(false), |vm| vm.call_record(record, setup, state, call));
    if is_handled != Ok(false) {
        *input = payload.filter(|_| !is_handled.as_ref().is_err_and(Abort::is_unreadable)).cloned();
        is_handled?;
    } else {
        record.call(setup, state, call, input)?;
    }
    match task {
        Task::Login(_) => state.call_services(setup, PlayerCall::Enters).map(drop),
        Task::Logout(_) => state.call_services(setup, PlayerCall::Leaves).map(drop),
        _ => Ok(()),
    }
}

/// Keeps the mail with its reason, and tells its sender. An operator asks, and a refusal gets no answer.
fn refuse(mail: &Mail, rejection: Rejection, commit: &mut Commit, effects: &mut CommitEffects) {
    let message = mail.message.clone();
    let why = rejection.why.clone();
    match mail.sender {
        Sender::Record if mail.from != EntityId::OPERATOR => {
            commit.sent.push(Mail::refusal(mail.key, [mail.to, mail.from], message, why));
        }
        Sender::Body => {
            let due = commit.tick + DELIVERY_TICKS;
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
    commit.consumes_mail = true;
    commit.rejection = Some(rejection);
}

/// What the store is to do with a locked record that the hook has left as `content`, and its new snapshot, if it has one.
fn compare(
    setup: &Setup,
    record: &LockedRecord,
    content: FittedSave,
    must_write: bool,
) -> Result<(Party, Option<RecordSnapshot>), FieldsError> {
    let RecordSnapshot { revision, content: FittedSave { fields: old, .. } } = &record.snapshot;
    let declared = setup.world.rules.record_fields(record.id);
    let new = &content.fields;
    let is_durable =
        |name: &str| declared.iter().any(|field| field.is_durable && field.name == name);
    let mut pairs: Vec<_> = old.entries()?.into_iter().zip(new.entries()?).collect();
    pairs.retain(|(old, _)| is_durable(old.0));

    let is_written = must_write || pairs.iter().any(|(old, new)| old != new);
    pairs.retain(|(old, new)| is_written && (old != new || *revision == 0));
    let before = pairs.iter().map(|&(old, _)| old).filter(|_| *revision > 0).collect();
    let after = pairs.iter().map(|&(_, new)| new).collect();
    let logged = EntryParty { id: record.id, object_server: record.owner, before, after };

    let next = revision + u64::from(is_written);
    let write = is_written.then(|| content.to_save()).transpose()?;
    let write = write.map(|fields| SavedRecord {
        revision: next,
        version: setup.game.save_version,
        fields,
    });
    let snapshot = (is_written || new != old).then_some(RecordSnapshot { revision: next, content });
    Ok((Party { term: record.term, revision: *revision, write, logged }, snapshot))
}
