//! Gives each player of one team a role.

use super::{Applicant, bits};
use crate::lobby::settings::{MAX_ROLES, MAX_TEAM_SIZE};

/// A team as it is filled. Those who play several roles change among them to make room for others.
#[derive(Debug, Clone)]
pub struct Lineup {
    free: [u8; MAX_ROLES],
    size: usize,
    /// For each player: the roles that they will play, and the one that they have.
    willing: [u8; MAX_TEAM_SIZE],
    given: [u8; MAX_TEAM_SIZE],
}

impl Lineup {
    /// An empty team with so many places in each role.
    pub fn new(places: [u8; MAX_ROLES]) -> Self {
        Self { free: places, size: 0, willing: [0; MAX_TEAM_SIZE], given: [0; MAX_TEAM_SIZE] }
    }

    /// Adds all of them, or else none. False if they do not fit.
    pub fn add(&mut self, members: &[Applicant]) -> bool {
        self.add_roles(members.iter().map(|member| member.roles))
    }

    pub(super) fn add_roles(&mut self, members: impl IntoIterator<Item = u8>) -> bool {
        let before = self.size;
        for roles in members {
            let role = (self.size < MAX_TEAM_SIZE).then(|| self.claim(roles, &mut 0)).flatten();
            let Some(role) = role else {
                self.truncate(before);
                return false;
            };
            self.willing[self.size] = roles;
            self.given[self.size] = role;
            self.size += 1;
        }
        true
    }

    /// Each player's role, by its place among the mode's, in the order in which they were added.
    pub fn roles(&self) -> impl Iterator<Item = usize> {
        self.given[..self.size].iter().map(|&role| role.into())
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Takes out those who were added last.
    pub(super) fn truncate(&mut self, size: usize) {
        for &role in &self.given[size..self.size] {
            self.free[usize::from(role)] += 1;
        }
        self.size = size;
    }

    /// Takes a place in one of those roles, if need be by moving its holder to another. `tried` are known to be full.
    fn claim(&mut self, roles: u8, tried: &mut u8) -> Option<u8> {
        let untried = roles & !*tried;
        if let Some(role) = bits(untried.into()).find(|&role| self.free[role] > 0) {
            self.free[role] -= 1;
            return Some(role as u8);
        }
        if untried == 0 {
            return None;
        }
        *tried |= untried;
        for holder in 0..self.size {
            let role = self.given[holder];
            if untried & 1 << role != 0
                && let Some(other) = self.claim(self.willing[holder], tried)
            {
                self.given[holder] = other;
                return Some(role);
            }
        }
        None
    }
}
