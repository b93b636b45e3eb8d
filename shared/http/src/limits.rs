//! Rate limits, by address and by account.

use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};

/// Keys that have not yet earned all their allowance back. With more, everyone is refused until some have.
const MAX_KEYS: usize = 500_000;
const CHECKS_PER_PRUNING: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limited {
    /// With how long to wait.
    TooFrequent(Duration),
    TooManyKeys,
}

pub struct Limit<K: Hash + Eq + Clone> {
    limiter: DefaultKeyedRateLimiter<K>,
    checks: AtomicUsize,
}

impl<K: Hash + Eq + Clone> Limit<K> {
    /// A minute's worth may come at once.
    pub fn per_minute(count: u32) -> Self {
        Self::new(Quota::per_minute(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN)))
    }

    /// An hour's worth may come at once.
    pub fn per_hour(count: u32) -> Self {
        Self::new(Quota::per_hour(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN)))
    }

    fn new(quota: Quota) -> Self {
        Self { limiter: DefaultKeyedRateLimiter::keyed(quota), checks: AtomicUsize::new(0) }
    }

    pub fn charge(&self, key: &K) -> Result<(), Limited> {
        if self.checks.fetch_add(1, Ordering::Relaxed).is_multiple_of(CHECKS_PER_PRUNING) {
            self.limiter.retain_recent();
        }
        if self.limiter.len() > MAX_KEYS {
            return Err(Limited::TooManyKeys);
        }
        let now = self.limiter.clock().now();
        self.limiter.check_key(key).map_err(|until| Limited::TooFrequent(until.wait_time_from(now)))
    }
}
