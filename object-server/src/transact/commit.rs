//! Commits in groups: all that gathers while the store is busy goes in its next write.

use worldmesh_base::id::AttemptId;
use worldmesh_cluster::message::{LockError, RecordOutcome};
use worldmesh_store::{Commit, CommitOutcome, Request, StoreError};

use super::Transactions;
use super::attempt::{Attempt, Ending};
use super::hook::CommitEffects;
use crate::env::{Effect, Env};
use crate::mail_search::announce_mail;

/// Keeps one group from holding the store's write lock for long.
const MAX_GROUP: usize = 1024;

impl Transactions {
    pub(super) fn queue_commit(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        commit: Commit,
        effects: CommitEffects,
    ) {
        self.attempts[&id].effects = Some(effects);
        if commit.has_effects() || commit.consumes_mail {
            self.queued.push((id, commit))
        } else {
            self.carry_out(env, id)
        }
    }

    pub fn start_group(&mut self, env: &mut Env<'_>) {
        if self.committing.is_empty() && !self.queued.is_empty() {
            let (attempts, commits) = self.queued.drain(..self.queued.len().min(MAX_GROUP)).unzip();
            self.committing = attempts;
            env.ask_store(Request::Commit(commits));
        }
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
        for (index, id) in std::mem::take(&mut self.committing).into_iter().enumerate() {
            let ending = match outcomes.get(index) {
                Some(CommitOutcome::Committed) => {
                    self.committed += u64::from(commits[index].has_effects());
                    self.carry_out(env, id);
                    continue;
                }
                Some(CommitOutcome::Duplicate(reply)) => {
                    self.end(env, id, Ending::Done(reply.clone()));
                    continue;
                }
                Some(CommitOutcome::Conflict) => {
                    Ending::LockError(LockError::Unavailable("a record has changed hands".into()))
                }
                None => Ending::Unknown,
            };
            let Attempt { entity, job, .. } = self.unlock_all(env, id, |_| RecordOutcome::Unknown);
            self.finish(env, entity, job, ending);
        }
    }

    fn carry_out(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let effects = self.attempts[&id].effects.take();
        let CommitEffects { mut outcomes, outgoing, reply } = effects.expect("the hook has run");
        let Attempt { entity, job, .. } = self.unlock_all(env, id, |index| {
            std::mem::replace(&mut outcomes[index], RecordOutcome::Unchanged)
        });
        self.finish(env, entity, job, Ending::Done(reply));
        for item in outgoing {
            env.emit(Effect::Outgoing(entity, item));
        }
    }
}
