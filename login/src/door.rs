//! A login server's core: it takes requests to enter to the master, and brings back the verdicts.

use worldmesh_base::id::{AccountId, EntityId, ProcessId, QueryId};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{Knock, MAX_QUEUE, QUEUE_PATIENCE, Verdict};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::{Context, Duty};
use worldmesh_cluster::message::{ToLogin, ToMaster};
use worldmesh_cluster::report::{LoginReport, Report};

#[derive(Default)]
pub struct Door {
    /// When each account that waits first asked, and last.
    waiting: Table<AccountId, (Time, Time)>,
    /// Questions that the master has yet to answer, with when each was put.
    asked: Table<QueryId, (AccountId, Time)>,
    last_query: QueryId,
    verdicts: Vec<(QueryId, Verdict)>,
    report: LoginReport,
}

impl Door {
    /// The verdict comes from [`Self::poll_verdicts`], unless the master dies.
    pub fn knock(&mut self, cx: &mut Context, mut knock: Knock) -> QueryId {
        self.last_query.0 += 1;
        if self.waiting.len().max(self.asked.len()) > MAX_QUEUE
            && !self.waiting.contains_key(&knock.account)
        {
            self.verdicts.push((self.last_query, Verdict::Refused("the queue is full".into())));
            return self.last_query;
        }
        let (since, last) = self.waiting.entry(knock.account).or_insert((cx.now, cx.now));
        (knock.since, *last) = (*since, cx.now);
        self.asked.insert(self.last_query, (knock.account, cx.now));
        cx.send(cx.master, ToMaster::Knock(self.last_query, knock));
        self.last_query
    }

    pub fn note_deleted(&mut self, cx: &mut Context, player: EntityId) {
        cx.send(cx.master, ToMaster::Deleted(player));
    }

    pub fn poll_verdicts(&mut self) -> Vec<(QueryId, Verdict)> {
        std::mem::take(&mut self.verdicts)
    }
}

impl Duty for Door {
    type Message = ToLogin;

    fn handle_message(&mut self, _: &mut Context, _: ProcessId, message: ToLogin) {
        let ToLogin::Verdict(query, verdict) = message;
        if let (Some((account, _)), Verdict::Seated { .. }) =
            (self.asked.swap_remove(&query), &verdict)
        {
            self.waiting.swap_remove(&account);
            self.report.tickets += 1;
        }
        self.verdicts.push((query, verdict));
    }

    fn handle_directory(&mut self, _: &mut Context, _: &Directory) {}

    fn handle_timeout(&mut self, _: &mut Context) {}

    fn handle_stop(&mut self, _: &mut Context) {}

    fn poll_timeout(&self) -> Time {
        Time::NEVER
    }

    fn poll_report(&mut self, cx: &Context) -> Report {
        self.waiting.retain(|_, (_, last)| cx.now - *last < QUEUE_PATIENCE);
        self.asked.retain(|_, (_, at)| cx.now - *at < QUEUE_PATIENCE);
        Report::Login(self.report)
    }

    fn has_saved(&self) -> bool {
        true
    }
}
