//! The memory that a view is about to read, in the order in which its addresses become known.

use worldmesh_protocol::{Alias, BlockEntry, Update};
use worldmesh_view_state::encoded::EncodedBodies;
use worldmesh_view_state::prefetch_list::PrefetchList;

use super::View;
use super::lap::LAP_STEPS;
use super::looking::Nearest;
use super::surroundings::Neighbour;
use crate::visibility::VisibilityRules;

impl View {
    /// What every tick reads.
    pub(super) fn prefetch_tick(
        &self,
        beat: u64,
        encoded: &EncodedBodies,
        list: &mut PrefetchList,
    ) {
        self.known.prefetch_page_numbers(list);
        if self.near.is_empty() || beat >= self.gathers_until && self.unknown_count(encoded) > 0 {
            self.known.prefetch_presence(list);
        }
        list.add(&self.near[..]);
        if let Some(slot) = self.own_slot {
            encoded.prefetch_id(slot, list);
        }
        if self.believed.is_survey_due(beat) {
            self.believed.by_alias.prefetch_search(list);
        }
        self.believed.prefetch_close(list);
        self.sent_log.prefetch(!self.has_mostly_movers, list);
    }

    pub(super) fn prefetch_nearest(&self, nearest: &Nearest, list: &mut PrefetchList) {
        let Nearest { newcomers, receding, former, suspects, .. } = nearest;
        for newcomer in newcomers {
            self.known.prefetch_slot(newcomer.slot, list);
        }
        for near in former.iter().chain(receding) {
            self.believed.by_alias.prefetch_place(near.alias.0.into(), list);
        }
        for suspect in suspects {
            self.prefetch_alias(suspect.alias, list);
            self.believed.by_alias.prefetch_place(suspect.alias.0.into(), list);
        }
    }

    /// What can only be found through the memory that [`Self::prefetch_nearest`] has loaded.
    pub(super) fn prefetch_newcomers(
        &self,
        nearest: &Nearest,
        encoded: &EncodedBodies,
        list: &mut PrefetchList,
    ) {
        for &Neighbour { slot, .. } in &nearest.newcomers {
            match self.known.alias_of(slot) {
                Some(alias) => self.prefetch_alias(alias, list),
                None => encoded.prefetch_id(slot, list),
            }
        }
    }

    pub(super) fn prefetch_lap(&self, visibility_rules: &VisibilityRules, list: &mut PrefetchList) {
        let near_bytes = self.near.len() * Update::USUAL_BYTES;
        let lap_bytes = visibility_rules.bytes_per_tick.saturating_sub(near_bytes);
        let steps = (lap_bytes / BlockEntry::LONG_BYTES).min(LAP_STEPS);
        let aliases = self.lap_cursor..self.lap_cursor + steps;
        self.movers.prefetch(aliases.clone(), list);
        if !self.has_mostly_movers {
            self.known.prefetch_run(aliases.clone(), list);
        }
        self.believed.by_alias.prefetch(aliases, list);
    }

    #[inline(always)]
    fn prefetch_alias(&self, alias: Alias, list: &mut PrefetchList) {
        self.movers.prefetch_alias(alias, list);
        if !self.has_mostly_movers {
            self.known.prefetch_alias(alias, list);
        }
    }
}
