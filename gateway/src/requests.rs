//! A client's requests that have yet to be answered. Each gets exactly one answer within a bound: the
//! gateway itself says that the outcome is unknown when the object server has died or takes too long.

use std::time::Duration;

use worldmesh_base::id::RequestId;
use worldmesh_base::time::Time;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Requests that have timed out, and that the object server may still be working on. With this many,
/// further ones are refused.
const MAX_OVERDUE: usize = 64;

#[derive(Default)]
pub struct OpenRequests {
    /// The oldest first, each with when it times out. One that has is kept, so that its late answer is
    /// not taken for that of a repeat.
    sent: Vec<(RequestId, Option<Time>)>,
}

impl OpenRequests {
    /// False if there is no room for it.
    pub fn open(&mut self, request: RequestId, now: Time) -> bool {
        let has_room = self.sent.iter().filter(|(_, due)| due.is_none()).count() < MAX_OVERDUE;
        self.sent.extend(has_room.then_some((request, Some(now + TIMEOUT))));
        has_room
    }

    /// Whether the client waits for that answer.
    pub fn close(&mut self, request: RequestId) -> bool {
        let place = self.sent.iter().position(|&(sent, _)| sent == request);
        place.is_some_and(|place| self.sent.remove(place).1.is_some())
    }

    pub fn take_overdue(&mut self, now: Time) -> Vec<RequestId> {
        let overdue = |(request, due): &mut (_, Option<Time>)| {
            due.take_if(|due| now >= *due).map(|_| *request)
        };
        self.sent.iter_mut().filter_map(overdue).collect()
    }

    /// The record has a new owner, which will hear only of those that `is_unsent`.
    pub fn take_lost(&mut self, is_unsent: impl Fn(RequestId) -> bool) -> Vec<RequestId> {
        let lost = self.sent.extract_if(.., |(request, _)| !is_unsent(*request));
        lost.filter_map(|(request, due)| due.map(|_| request)).collect()
    }
}
