//! Where a client believes each body in its view to be.
//!
//! In a crowd, most bodies are told seldom. The player then walks up to where one stood a second ago, and would
//! see it there at their elbow. So those are found, and told ahead of their turn.

use worldmesh_protocol::Alias;

use crate::prefetch_list::PrefetchList;
use crate::spots::{Spot, Spots};

/// All beliefs are gone through once in so many ticks. Between, only those that could have come near.
pub const SURVEY_TICKS: u64 = 8;
/// About so many bodies cease to be among a crowd's nearest in a tick.
const USUAL_ADDITIONS: usize = 8;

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
    /// The beat from which the next survey is due. A gateway that is behind skips beats.
    next_survey: u64,
}

impl BelievedPositions {
    pub fn prefetch_close(&self, list: &mut PrefetchList) {
        list.add(&self.close_aliases[..]);
        self.close_spots.prefetch(0..self.close_aliases.len() + USUAL_ADDITIONS, list);
    }

    pub fn is_survey_due(&self, beat: u64) -> bool {
        beat >= self.next_survey
    }

    /// `radius` is in quanta.
    pub fn survey(&mut self, beat: u64, centre: Spot, radius: u16) {
        self.next_survey = (beat + 1).next_multiple_of(SURVEY_TICKS);
        self.close_aliases.clear();
        self.by_alias.find_within(centre, radius, |alias| self.close_aliases.push(alias as u16));
        self.close_spots
            .replace_with(&self.close_aliases, |&alias| self.by_alias.get(alias.into()));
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

    /// Notes where the suspect is believed to be by now.
    #[inline]
    pub fn look_again(&mut self, Suspect { alias, place }: Suspect) {
        self.close_spots.set(place.into(), self.by_alias.get(alias.0.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gateway_that_runs_only_every_other_tick_still_surveys_and_so_forgets() {
        let mut believed = BelievedPositions::default();
        for beat in (1..1000).step_by(2) {
            if believed.is_survey_due(beat) {
                believed.survey(beat, Spot::default(), 10);
            }
            believed.add_close(Alias(3), Spot::default());
            assert!(believed.close_aliases.len() <= SURVEY_TICKS as usize);
        }
    }
}
