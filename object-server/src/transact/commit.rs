//! Commits in groups: all that gathers while the store is busy goes in its next write.

use worldmesh_base::id::AttemptId;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Aftermath, Hitch};
use worldmesh_store::{Commit, Request, StoreError, Verdict};

use super::attempt::{Attempt, Ending};
use super::hook::Draft;
use crate::server::ObjectServer;

/// Keeps one group from holding the store's write lock for long.
const MAX_GROUP: usize = 1024;

impl ObjectServer {
    pub(super) fn queue_commit(
        &mut self,
        cx: &mut Context,
        id: AttemptId,
        commit: Commit,
        draft: Draft,
    ) {
        self.transactions.attempts[&id].draft = Some(draft);
        match commit.has_effects() || commit.consumes_mail {
            true => self.transactions.queued.push((id, commit)),
            false => self.carry_out(cx, id),
        }
    }

    pub(crate) fn start_group(&mut self) {
        let transactions = &mut self.transactions;
        if transactions.committing.is_empty() && !transactions.queued.is_empty() {
            let commits;
            (transactions.committing, commits) =
                transactions.queued.drain(..transactions.queued.len().min(MAX_GROUP)).unzip();
            self.requests.push(Request::Commit(commits));
        }
    }

    pub(crate) fn finish_group(
        &mut self,
        cx: &mut Context,
        commits: Vec<Commit>,
        verdicts: Result<Vec<Verdict>, StoreError>,
    ) {
        let verdicts = verdicts
            .inspect_err(|error| tracing::error!(%error, "cannot commit"))
            .unwrap_or_default();
        // Also after a failure, since that may have committed.
        self.announce_mail(cx, commits.iter().flat_map(|commit| &commit.sent));
        for (index, id) in std::mem::take(&mut self.transactions.committing).into_iter().enumerate()
        {
            let ending = match verdicts.get(index) {
                Some(Verdict::Committed) => {
                    self.transactions.committed += u64::from(commits[index].has_effects());
                    self.carry_out(cx, id);
                    continue;
                }
                Some(Verdict::Duplicate) => {
                    self.end(cx, id, Ending::Done);
                    continue;
                }
                Some(Verdict::Conflict) => {
                    Ending::Hitch(Hitch::Unavailable("a record has changed hands".into()))
                }
                None => Ending::Unknown,
            };
            let Attempt { entity, job, .. } = self.unlock_all(cx, id, |_| Aftermath::Unknown);
            self.finish(cx, entity, job, ending);
        }
    }

    fn carry_out(&mut self, cx: &mut Context, id: AttemptId) {
        let draft = self.transactions.attempts[&id].draft.take();
        let Draft { mut aftermaths, errands } = draft.expect("the hook has run");
        let Attempt { entity, job, .. } = self.unlock_all(cx, id, |index| {
            std::mem::replace(&mut aftermaths[index], Aftermath::Unchanged)
        });
        self.finish(cx, entity, job, Ending::Done);
        errands.into_iter().for_each(|errand| self.run_errand(cx, entity, errand));
    }
}
