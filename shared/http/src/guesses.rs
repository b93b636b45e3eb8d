//! Limits guesses at an account's password, in a way that keeps its owner from being shut out.

use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use worldmesh_base::table::Set;

use crate::limits::{Limit, Limited};

/// All strange addresses together may try as many passwords as this many could alone.
const STRANGERS: u32 = 10;
/// Beyond it, the older half is forgotten.
const MAX_KNOWN: usize = 500_000;

/// An account goes by its folded name, so that all is the same for one that does not exist.
pub struct PasswordGuesses {
    by_address: Limit<(String, IpAddr)>,
    by_strangers: Limit<String>,
    /// The addresses from which each has signed in.
    known: Mutex<Set<(String, IpAddr)>>,
}

impl PasswordGuesses {
    pub fn per_minute(count: u32) -> Self {
        Self {
            by_address: Limit::per_minute(count),
            by_strangers: Limit::per_minute(count * STRANGERS),
            known: Mutex::default(),
        }
    }

    fn known(&self) -> MutexGuard<'_, Set<(String, IpAddr)>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn charge(&self, account: &str, address: IpAddr) -> Result<(), Limited> {
        let key = (account.into(), address);
        self.by_address.charge(&key)?;
        if self.known().contains(&key) { Ok(()) } else { self.by_strangers.charge(&key.0) }
    }

    pub fn note_right(&self, account: String, address: IpAddr) {
        let mut known = self.known();
        if known.len() == MAX_KNOWN {
            known.drain(..MAX_KNOWN / 2);
        }
        known.insert((account, address));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guessing_is_limited_from_one_address_and_from_many_and_the_owner_still_gets_in() {
        let guesses = PasswordGuesses::per_minute(2);
        let address = |last| IpAddr::from([192, 0, 2, last]);
        let tries = |last| (0..30).filter(|_| guesses.charge("ann", address(last)).is_ok()).count();
        guesses.note_right("ann".into(), address(200));
        assert_eq!([1, 2].map(tries), [2, 2]);
        assert_eq!((3..100).map(tries).sum::<usize>(), 16);
        assert_eq!(tries(200), 2);
    }
}
