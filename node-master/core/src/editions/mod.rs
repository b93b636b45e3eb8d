//! The latest edition, those before it, and their rows in the store. `switch.rs` brings the next one in, and `builds.rs` decides
//! when builds call for one.

mod builds;
mod switch;

use std::collections::{BTreeSet, VecDeque};

use worldmesh_admin_api as api;
use worldmesh_cluster::edition::{EditionMark, PackedEdition};
use worldmesh_store::{LeaseWon, SavedCluster};

use crate::saved::{asset, json};
pub use builds::Builds;
pub use switch::{Switch, Verdict};

/// The names of the assets in the store. A map's is followed by its hash.
const TEXT: &str = "edition";
const HISTORY: &str = "editions";
const MAP: &str = "map/";

const MAX_HISTORY: usize = 100;
const MAX_CHANGES: usize = 200;

#[derive(Default)]
pub struct Editions {
    pub mark: EditionMark,
    packed: PackedEdition,
    history: VecDeque<api::Edition>,
    is_unstored: bool,
    /// The maps that the store is sure to have, and those that it may have.
    stored_maps: BTreeSet<u64>,
    written_maps: BTreeSet<u64>,
}

/// The edition that the last master has stored.
pub fn stored_edition(lease_won: &LeaseWon) -> Option<PackedEdition> {
    let assets = &lease_won.saved.assets;
    let maps =
        assets.iter().filter_map(|(name, text)| Some((hash_in(name)?, text.as_str().into())));
    Some(PackedEdition { text: assets.get(TEXT)?.as_str().into(), maps: maps.collect() })
}

fn hash_in(name: &str) -> Option<u64> {
    name.strip_prefix(MAP)?.parse().ok()
}

impl Editions {
    pub fn stored(lease_won: &LeaseWon) -> Self {
        let packed = stored_edition(lease_won).unwrap_or_default();
        let maps = BTreeSet::from_iter(packed.maps.keys().copied());
        let history = asset(lease_won, HISTORY).unwrap_or_default();
        Self { packed, history, stored_maps: maps.clone(), written_maps: maps, ..Self::default() }
    }

    pub fn packed(&self) -> &PackedEdition {
        &self.packed
    }

    pub fn history(&self) -> Vec<api::Edition> {
        self.history.iter().cloned().collect()
    }

    pub fn add(&mut self, mark: EditionMark, packed: PackedEdition, mut entry: api::Edition) {
        if entry.cause == api::EditionCause::Start {
            self.history.clear();
        } else if self.history.len() == MAX_HISTORY {
            self.history.pop_front();
        }
        if entry.changes.len() > MAX_CHANGES {
            let more = entry.changes.split_off(MAX_CHANGES - 1).len();
            entry.changes.push(format!("and {more} more"));
        }
        self.history.push_back(entry);
        self.mark = mark;
        self.packed = packed;
        self.is_unstored = true;
    }

    /// Adds what the store lacks to a write.
    pub fn write(&mut self, saved: &mut SavedCluster) {
        if !std::mem::take(&mut self.is_unstored) {
            return;
        }
        saved.assets.insert(TEXT.into(), self.packed.text.to_string());
        saved.assets.insert(HISTORY.into(), json(&self.history));
        let maps = &self.packed.maps;
        for (&hash, text) in maps.iter().filter(|(hash, _)| !self.stored_maps.contains(hash)) {
            saved.assets.insert(format!("{MAP}{hash}"), text.to_string());
            self.written_maps.insert(hash);
        }
        let unneeded = self.written_maps.iter().filter(|hash| !maps.contains_key(hash));
        saved.dropped_assets.extend(unneeded.map(|hash| format!("{MAP}{hash}")));
        self.stored_maps = maps.keys().copied().collect();
    }

    /// The last write may or may not have committed.
    pub fn note_failure(&mut self) {
        self.is_unstored = true;
        self.stored_maps.clear();
    }
}
