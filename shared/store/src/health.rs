//! How the store is treating one server's requests, for the master to know.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_base::time::Time;

use crate::{Reply, Request};

/// A failure is reported for this long, which outlasts the wait before a retry.
const MEMORY: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub struct StoreHealth {
    /// When each unanswered request was made, but for queries. Replies come in order.
    asked: VecDeque<Time>,
    failure: Option<(Time, String)>,
}

impl StoreHealth {
    pub fn note_requests(&mut self, now: Time, requests: &[Request]) {
        let count = requests.iter().filter(|request| !request.is_query()).count();
        self.asked.extend(std::iter::repeat_n(now, count));
    }

    pub fn note_reply(&mut self, now: Time, reply: &Reply) {
        if !reply.is_for_query() {
            self.asked.pop_front();
        }
        // A read may fail for one damaged row, which is no reason to keep everyone out.
        if let Some(error) = reply.write_error() {
            self.failure = Some((now, error.to_string()));
        }
    }

    pub fn wait(&self, now: Time) -> Duration {
        self.asked.front().map_or(Duration::ZERO, |&asked| now - asked)
    }

    pub fn error(&self, now: Time) -> Option<String> {
        self.failure.as_ref().filter(|(at, _)| now - *at < MEMORY).map(|(_, error)| error.clone())
    }
}
