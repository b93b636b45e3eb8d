//! Where a client believes each body in its view to be.
//!
//! In a crowd, most bodies are told seldom. The player then walks up to where one stood a second ago, and would
//! see it there at their elbow. So those are found, and told ahead of their turn.

use worldmesh_base::cache::prefetch;
use worldmesh_protocol::Alias;

use crate::spots::{Spot, Spots};

/// All beliefs are gone through once in so many ticks. Between, only those that could have come near.
pub const SURVEY_TICKS: u64 = 8;

/// A body that was believed near when it was last looked at.
#[derive(Clone, Copy)]
pub struct Suspect {
    pub alias: Alias,
    /// Among those that could have come near.
    place: u16,
}

#[derive(Default)]
pub struct BelievedPositions {
    pub by_alias: Spots,
    /// Those that could have come near.
    close_aliases: Vec<u16>,
    close_spots: Spots,
}

impl BelievedPositions {
    pub fn prefetch_close(&self) {
        prefetch(&self.close_aliases[..]);
        self.close_spots.prefetch(0..self.close_aliases.len());
    }

    /// `radius` is in quanta.
    pub fn survey(&mut self, centre: Spot, radius: u16) {
        self.close_aliases.clear();
        self.by_alias.find_within(centre, radius, |alias| self.close_aliases.push(alias as u16));
        self.close_spots.pick(&self.by_alias, &self.close_aliases);
    }

    /// For a body that has just ceased to be sent at every tick.
    pub fn add_close(&mut self, alias: Alias, spot: Spot) {
        self.close_spots.make_room(self.close_aliases.len());
        self.close_spots.set(self.close_aliases.len(), spot);
        self.close_aliases.push(alias.0);
    }

    /// For one that is sent at every tick. It is not found again before the next survey.
    pub fn clear_suspect(&mut self, suspect: Suspect, centre: Spot) {
        self.close_spots.set(suspect.place.into(), centre.opposite());
    }

    /// Adds those that were believed within `radius` to `found`.
    pub fn find_suspects(&self, centre: Spot, radius: u16, found: &mut Vec<Suspect>) {
        self.close_spots.find_within(centre, radius, |place| {
            let alias = self.close_aliases.get(place);
            found.extend(alias.map(|&alias| Suspect { alias: Alias(alias), place: place as u16 }));
        });
    }

    /// Where the suspect is believed to be by now.
    #[inline]
    pub fn look_again(&mut self, Suspect { alias, place }: Suspect) -> Spot {
        let spot = self.by_alias.get(alias.0.into());
        self.close_spots.set(place.into(), spot);
        spot
    }
}
