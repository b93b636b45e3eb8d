//! Those who wait for room in the world, in the order in which they first asked.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_base::id::AccountId;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{MAX_QUEUE, QUEUE_PATIENCE};

/// The wait is estimated from so many of the last who were let in.
const PACE_SAMPLES: usize = 32;

#[derive(Default)]
pub struct EntryQueue {
    /// Sorted.
    line: VecDeque<(Time, AccountId)>,
    /// When each first asked, and last.
    asked: Table<AccountId, (Time, Time)>,
    let_in: VecDeque<Time>,
}

impl EntryQueue {
    pub fn len(&self) -> usize {
        self.line.len()
    }

    /// Returns how many are ahead, or `None` if the queue is full.
    pub fn join(&mut self, account: AccountId, since: Time, now: Time) -> Option<usize> {
        if self.len() == MAX_QUEUE && !self.asked.contains_key(&account) {
            return None;
        }
        let asked = self.asked.entry(account).or_insert((since, now));
        asked.1 = now;
        let entry = (asked.0, account);
        Some(self.line.binary_search(&entry).unwrap_or_else(|place| {
            self.line.insert(place, entry);
            place
        }))
    }

    pub fn let_in(&mut self, account: AccountId, now: Time) {
        let Some((since, _)) = self.asked.swap_remove(&account) else { return };
        if let Ok(place) = self.line.binary_search(&(since, account)) {
            self.line.remove(place);
        }
        if self.line.is_empty() {
            return self.let_in.clear();
        }
        self.let_in.push_back(now);
        self.let_in.drain(..self.let_in.len().saturating_sub(PACE_SAMPLES));
    }

    pub fn drop_the_silent(&mut self, now: Time) {
        let before = self.asked.len();
        self.asked.retain(|_, (_, last)| now - *last < QUEUE_PATIENCE);
        if self.asked.len() < before {
            self.line.retain(|(_, account)| self.asked.contains_key(account));
        }
    }

    /// At the pace at which the queue has lately moved, if it has.
    pub fn wait_for(&self, ahead: usize, now: Time) -> Option<Duration> {
        let pace = (now - *self.let_in.front()?) / self.let_in.len() as u32;
        Some(pace * (ahead as u32 + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second(second: u64) -> Time {
        Time(second * 1_000_000)
    }

    #[test]
    fn the_order_is_that_of_first_asking_and_the_silent_lose_their_place() {
        let mut queue = EntryQueue::default();
        let ask = |queue: &mut EntryQueue, account, since, now| {
            queue.join(AccountId(account), second(since), second(now))
        };
        assert_eq!(
            [(1, 5), (2, 6), (3, 4), (2, 1)].map(|(id, since)| ask(&mut queue, id, since, 6)),
            [0, 1, 0, 2].map(Some)
        );
        ask(&mut queue, 2, 6, 20);
        queue.drop_the_silent(second(30));
        assert_eq!((ask(&mut queue, 2, 30, 30), ask(&mut queue, 1, 30, 30)), (Some(0), Some(1)));
    }

    #[test]
    fn the_wait_follows_the_pace_of_the_queue() {
        let mut queue = EntryQueue::default();
        for id in 0..20 {
            queue.join(AccountId(id), second(0), second(0));
        }
        assert_eq!(queue.wait_for(9, second(0)), None);
        for id in 0..5 {
            queue.let_in(AccountId(id), second(2 * id));
        }
        assert_eq!(queue.wait_for(9, second(10)), Some(Duration::from_secs(20)));
    }
}
