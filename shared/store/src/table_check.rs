//! Has the store bring the game's tables up to this build and this edition.
//!
//! It does that before an object server takes over any shard, and before that agrees to a patch. The rows of a table that a patch has
//! changed are rewritten later, a few at a time, by whoever owns the first shard.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::shard::Shard;
use worldmesh_game::Setup;
use worldmesh_game::tables::RowKey;

use crate::{Request, Rewritten, SharedSetup, StoreError, UnfitTable};

const RETRY_DELAY: Duration = Duration::from_millis(500);
const REWRITING_SHARD: Shard = Shard(0);

pub struct TableCheck {
    running: Conformance,
    next: Option<Conformance>,
    /// The patched tables whose rows are not known to be rewritten, and how far that has come in the first.
    unrewritten: VecDeque<u64>,
    rewritten_up_to: RowKey,
    /// The tables and the indexes that hooks are refused.
    unusable: Vec<u64>,
    /// The setup for which a request is at the store.
    asked_for: Option<Arc<Setup>>,
    not_before: Time,
}

struct Conformance {
    setup: Arc<Setup>,
    /// Absent until the store has answered.
    unfit: Option<Vec<UnfitTable>>,
}

impl Conformance {
    fn new(setup: Arc<Setup>) -> Self {
        Self { unfit: setup.world.rules.tables.is_empty().then(Vec::new), setup }
    }
}

impl TableCheck {
    pub fn new(setup: Arc<Setup>) -> Self {
        let mut check = Self {
            running: Conformance::new(setup),
            next: None,
            unrewritten: VecDeque::new(),
            rewritten_up_to: RowKey(Vec::new()),
            unusable: Vec::new(),
            asked_for: None,
            not_before: Time(0),
        };
        check.start_rewriting(|_| true);
        check
    }

    /// Absent until the store's tables have been checked against the game's.
    pub fn unusable(&self) -> Option<&[u64]> {
        self.running.unfit.is_some().then_some(&self.unusable)
    }

    pub fn is_indexing(&self) -> bool {
        !self.unrewritten.is_empty()
    }

    pub fn prepare(&mut self, next: Arc<Setup>) {
        self.next = Some(Conformance::new(next));
    }

    /// A table that did not fit before may stay so, but no patch may change it.
    pub fn poll_prepared(&self) -> Option<Result<(), String>> {
        let next = self.next.as_ref()?;
        let shape = |it: &Conformance, id| it.setup.world.rules.table(id).map(|table| table.shape);
        let mut unfit = self.running.unfit.as_ref()?.iter().chain(next.unfit.as_ref()?);
        let is_changed = |table: &&UnfitTable| {
            shape(next, table.id).is_some_and(|new| Some(new) != shape(&self.running, table.id))
        };
        let refusal = "the stored rows of a table do not fit it; its log says how";
        Some(unfit.find(is_changed).map_or(Ok(()), |_| Err(refusal.into())))
    }

    pub fn switch(&mut self) {
        let next = self.next.take().expect("the edition has been prepared");
        let before = std::mem::replace(&mut self.running, next).setup;
        let setup = self.running.setup.clone();
        let unfinished = std::mem::take(&mut self.unrewritten);
        let shape = |setup: &Setup, id| setup.world.rules.table(id).map(|table| table.shape);
        self.start_rewriting(|id| {
            unfinished.contains(&id) || shape(&before, id) != shape(&setup, id)
        });
    }

    fn start_rewriting(&mut self, is_due: impl Fn(u64) -> bool) {
        let patched =
            self.running.setup.world.rules.tables.iter().filter(|table| table.is_patched());
        self.unrewritten = patched.map(|table| table.id()).filter(|&id| is_due(id)).collect();
        self.rewritten_up_to.0.clear();
        self.list_unusable();
    }

    fn list_unusable(&mut self) {
        let world = &self.running.setup.world;
        let unrewritten = self.unrewritten.iter().filter_map(|&id| world.rules.table(id));
        self.unusable = unrewritten.flat_map(|table| table.late_indexes(&world.catalog)).collect();
        self.unusable.extend(self.running.unfit.iter().flatten().map(|table| table.id));
    }

    pub fn poll_request(&mut self, cx: &Context) -> Option<Request> {
        if self.asked_for.is_some() || cx.now < self.not_before {
            return None;
        }
        let unchecked = [&self.running].into_iter().chain(&self.next).find(|it| it.unfit.is_none());
        if let Some(Conformance { setup, .. }) = unchecked {
            return Some(Request::ConformTables(SharedSetup(
                self.asked_for.insert(setup.clone()).clone(),
            )));
        }
        // Until then, a commit of the edition before could still write a row.
        let is_settled = cx.directory.edition.is_settled_at(self.running.setup.edition());
        let &table = self.unrewritten.front().filter(|_| is_settled)?;
        let ownership = cx.directory.shards.ownership(REWRITING_SHARD);
        let fence = (ownership.owner == Some(cx.id)).then_some((REWRITING_SHARD, ownership.term));
        let setup = SharedSetup(self.asked_for.insert(self.running.setup.clone()).clone());
        Some(Request::RewriteRows(setup, table, self.rewritten_up_to.clone(), fence))
    }

    pub fn note_conformed(&mut self, now: Time, outcome: Result<Vec<UnfitTable>, StoreError>) {
        let Some((setup, unfit)) = self.take_answer(now, outcome) else { return };
        for table in &unfit {
            tracing::error!("{}", table.why);
        }
        if Arc::ptr_eq(&self.running.setup, &setup) {
            self.running.unfit = Some(unfit);
        } else if let Some(next) = self.next.as_mut().filter(|it| Arc::ptr_eq(&it.setup, &setup)) {
            next.unfit = Some(unfit);
        }
        self.list_unusable();
    }

    pub fn note_rewritten(&mut self, now: Time, outcome: Result<Rewritten, StoreError>) {
        let answer = self.take_answer(now, outcome);
        match answer.filter(|(setup, _)| Arc::ptr_eq(setup, &self.running.setup)).map(|(_, it)| it)
        {
            Some(Rewritten::All) => {
                self.unrewritten.pop_front();
                self.rewritten_up_to.0.clear();
                self.list_unusable();
            }
            Some(Rewritten::UpTo(key)) => self.rewritten_up_to = key,
            Some(Rewritten::ByAnother) => self.not_before = now + RETRY_DELAY,
            // A hook may yet replace or delete that row. The other tables go first.
            Some(Rewritten::Unfit(table)) => {
                tracing::error!("{}", table.why);
                self.unrewritten.rotate_left(1);
                self.rewritten_up_to.0.clear();
                self.not_before = now + 20 * RETRY_DELAY;
            }
            None => {}
        }
    }

    fn take_answer<T>(
        &mut self,
        now: Time,
        outcome: Result<T, StoreError>,
    ) -> Option<(Arc<Setup>, T)> {
        let setup = self.asked_for.take().expect("the store answers only what it was asked");
        if let Err(error) = &outcome {
            tracing::error!(%error, "cannot check the game's tables; will retry");
            self.not_before = now + RETRY_DELAY;
        }
        Some((setup, outcome.ok()?))
    }
}
