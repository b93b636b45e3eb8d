//! A login server's core: it takes requests to enter to the master, and brings back the verdicts.

use std::time::Duration;

use worldmesh_base::id::{AccountId, EntityId, ProcessId, QueryId};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{Census, EntryAnswer, EntryRequest, MAX_QUEUE, QUEUE_PATIENCE};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::{Context, RoleLogic};
use worldmesh_cluster::message::{ToLogin, ToMaster};
use worldmesh_cluster::report::{LoginReport, Report};
use worldmesh_protocol::CloseReason;

const CENSUS_LIFETIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct LoginCore {
    /// When each account that waits first asked, and last.
    waiting: Table<AccountId, (Time, Time)>,
    /// Questions that the master has yet to answer, with when each was put.
    asked: Table<QueryId, (AccountId, Time)>,
    last_query: QueryId,
    answers: Vec<(QueryId, EntryAnswer)>,
    report: LoginReport,
    census: Option<(Census, Time)>,
    bans: Vec<(AccountId, String)>,
}

impl LoginCore {
    /// The answer comes from [`Self::poll_entry_answers`], unless the master dies.
    pub fn request_entry(&mut self, cx: &mut Context, mut entry_request: EntryRequest) -> QueryId {
        self.last_query.0 += 1;
        if self.waiting.len().max(self.asked.len()) > MAX_QUEUE
            && !self.waiting.contains_key(&entry_request.account)
        {
            self.answers.push((self.last_query, EntryAnswer::Refused("the queue is full".into())));
            return self.last_query;
        }
        let (since, last) = self.waiting.entry(entry_request.account).or_insert((cx.now, cx.now));
        entry_request.since = *since;
        *last = cx.now;
        self.asked.insert(self.last_query, (entry_request.account, cx.now));
        cx.send(cx.master, ToMaster::EntryRequest(self.last_query, entry_request));
        self.last_query
    }

    pub fn expel(
        &mut self,
        cx: &mut Context,
        player: EntityId,
        reason: CloseReason,
        detail: String,
    ) {
        cx.send(cx.master, ToMaster::Expel { player, reason, detail });
    }

    /// `None` while the master does not answer.
    pub fn census(&self, now: Time) -> Option<Census> {
        self.census.filter(|&(_, heard)| now - heard < CENSUS_LIFETIME).map(|(census, _)| census)
    }

    /// Each account with the reason.
    pub fn poll_bans(&mut self) -> Vec<(AccountId, String)> {
        std::mem::take(&mut self.bans)
    }

    pub fn poll_entry_answers(&mut self) -> Vec<(QueryId, EntryAnswer)> {
        std::mem::take(&mut self.answers)
    }
}

impl RoleLogic for LoginCore {
    type Message = ToLogin;

    fn check_invariants(&self) {
        assert!(self.asked.keys().all(|query| query.0 <= self.last_query.0));
        assert!(
            self.waiting.values().all(|(since, last)| since <= last),
            "an account has asked before it came"
        );
    }

    fn handle_message(&mut self, cx: &mut Context, _: ProcessId, message: ToLogin) {
        match message {
            ToLogin::Verdict(query, verdict) => {
                if let (Some((account, _)), EntryAnswer::Seated { .. }) =
                    (self.asked.swap_remove(&query), &verdict)
                {
                    self.waiting.swap_remove(&account);
                    self.report.tickets += 1;
                }
                self.answers.push((query, verdict));
            }
            ToLogin::Census(census) => self.census = Some((census, cx.now)),
            ToLogin::Banned(account, reason) => self.bans.push((account, reason)),
        }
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
