//! Commits in groups: all that gathers while the store is busy goes in its next write.

use worldmesh_base::id::AttemptId;
use worldmesh_base::table::Table;
use worldmesh_cluster::message::{LockMessage, RecordChange, RecordOutcome};
use worldmesh_game::envelope::{Envelope, EnvelopeContent};
use worldmesh_store::{Commit, CommitOutcome, Request, StoreError};

use super::Transactions;
use super::answers::Ending;
use super::attempt::Stage;
use super::hook::CommitEffects;
use crate::due::announce_due;
use crate::env::{Effect, Env};
use crate::mail_search::announce_mail;

/// Keeps one group from holding the store's write lock for long. Rows, timers, jobs and watchers count too.
const MAX_GROUP: usize = 1024;

impl Transactions {
    /// `changes` has one for each locked record.
    pub(super) fn prepare(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        commit: Commit,
        changes: Vec<Option<RecordChange>>,
        effects: CommitEffects,
    ) {
        let attempt = &mut self.attempts[&id];
        attempt.stage = Stage::Prepared(effects);
        // Even a refusal may rest on what has yet to be committed.
        let needs_store =
            commit.has_effects() || commit.consumes_mail || !attempt.follows.is_empty();
        let records = Vec::from_iter(attempt.locked.iter().map(|record| (record.owner, record.id)));
        if needs_store && attempt.task.may_overlap() {
            let entity = attempt.entity;
            let queue = self.mark_ready(entity);
            queue.running = None;
            queue.overlapped.push_back(id);
        }
        for ((owner, entity), change) in records.into_iter().zip(changes) {
            if needs_store || change.is_some() {
                self.tell_owner(env, owner, LockMessage::Prepared { attempt: id, entity, change });
            }
        }
        if needs_store { self.queued.push((id, commit)) } else { self.carry_out(env, id) }
    }

    pub fn start_group(&mut self, env: &mut Env<'_>) {
        if !self.committing.is_empty() || self.queued.is_empty() {
            return;
        }
        let mut size = 0;
        let fitting = self.queued.iter().take_while(|(_, commit)| {
            let has_room = size < MAX_GROUP;
            size += 1 + commit.writes.count();
            has_room
        });
        let mut group = Table::<AttemptId, Commit>::default();
        for (id, mut commit) in self.queued.drain(..fitting.count()) {
            let place_of =
                |earlier| group.get_index_of(earlier).expect("those of earlier groups have ended");
            commit.follows = self.attempts[&id].follows.iter().map(place_of).collect();
            group.insert(id, commit);
        }
        let (attempts, commits) = group.into_iter().unzip();
        self.committing = attempts;
        env.ask_store(Request::Commit(commits));
    }

    pub fn finish_group(
        &mut self,
        env: &mut Env<'_>,
        commits: Vec<Commit>,
        outcomes: Result<Vec<CommitOutcome>, StoreError>,
    ) {
        let outcomes = outcomes
            .inspect_err(|error| tracing::error!(%error, "cannot commit"))
            .unwrap_or_default();
        // Also after a failure, since that may have committed.
        announce_mail(env, commits.iter().flat_map(|commit| &commit.sent));
        announce_due(env, commits.iter().flat_map(|commit| commit.writes.due_times()));
        let mut outcomes = outcomes.into_iter();
        for (id, commit) in std::mem::take(&mut self.committing).into_iter().zip(commits) {
            match outcomes.next() {
                Some(CommitOutcome::Committed) => {
                    self.committed += u64::from(commit.has_effects());
                    announce_watchers(env, &commit);
                    self.carry_out(env, id);
                }
                Some(CommitOutcome::Duplicate(reply)) => self.end(env, id, Ending::Done(reply)),
                Some(CommitOutcome::Refused(violation)) => {
                    self.attempts[&id].violations.push(violation);
                    self.retry(env, id);
                }
                Some(CommitOutcome::Void) => self.retry(env, id),
                Some(CommitOutcome::Conflict) => self.note_conflict(env, id),
                None => {
                    announce_watchers(env, &commit);
                    self.finish(env, id, RecordOutcome::Unknown, Ending::Unknown);
                }
            }
        }
        self.settle_followers(env);
    }

    fn carry_out(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let attempt = &mut self.attempts[&id];
        let entity = attempt.entity;
        let Stage::Prepared(CommitEffects { outgoing, ending }) =
            std::mem::replace(&mut attempt.stage, Stage::Running)
        else {
            unreachable!("the hook has run")
        };
        self.finish(env, id, RecordOutcome::AsPrepared, ending);
        for item in outgoing {
            env.emit(Effect::Outgoing(entity, item));
        }
    }

    /// Some prepared attempts have ended. Those that follow a failed one start again, and so do their own followers.
    pub(super) fn settle_followers(&mut self, env: &mut Env<'_>) {
        let unprepared = self.attempts.iter().filter(|(_, attempt)| {
            !attempt.follows.is_empty() && !matches!(attempt.stage, Stage::Prepared(_))
        });
        let followers = self.queued.iter().map(|&(id, _)| id).chain(unprepared.map(|(&id, _)| id));
        let mut unblocked = Vec::new();
        for id in Vec::from_iter(followers) {
            let Some(attempt) = self.attempts.get_mut(&id) else { continue };
            let mut follows = std::mem::take(&mut attempt.follows);
            if follows.iter().any(|earlier| self.failed.contains_key(earlier)) {
                self.retry(env, id);
                continue;
            }
            follows.retain(|earlier| self.attempts.contains_key(earlier));
            let attempt = &mut self.attempts[&id];
            unblocked.extend(
                (follows.is_empty() && matches!(attempt.stage, Stage::Waiting)).then_some(id),
            );
            attempt.follows = follows;
        }
        self.queued.retain(|(id, _)| self.attempts.contains_key(id));
        for id in unblocked {
            self.run_hook(env, id);
        }
    }
}

/// Tells each new watcher's gateway, by way of the player's object server.
fn announce_watchers(env: &mut Env<'_>, commit: &Commit) {
    for (&(from, to), _) in commit.writes.watches.iter().filter(|&(_, &watches)| watches) {
        let party = commit
            .parties
            .iter()
            .find(|party| party.logged.id == from)
            .expect("a watched record is locked");
        let content = EnvelopeContent::Watchable(party.revision + 1);
        env.emit(Effect::Send(Envelope { from, to, due: commit.tick, content }));
    }
}
