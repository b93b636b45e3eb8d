//! Single changes that an operator asks for, and pins. A pinned region keeps its rectangle, and its node for as
//! long as that holds any ground.

use worldmesh_base::geometry::units;
use worldmesh_base::id::{ProcessId, RegionId};
use worldmesh_cluster::layout::Region;

use super::tree::{Leaf, SplitLine, Tree};
use super::{Change, MAX_REGIONS_PER_NODE, Partition, Terms};

impl Partition {
    pub fn is_pinned(&self, region: RegionId) -> bool {
        self.pins.contains(&region)
    }

    pub(super) fn pinned(&self) -> Vec<Region> {
        if self.pins.is_empty() {
            Vec::new()
        } else {
            self.regions().filter(|region| self.is_pinned(region.id)).collect()
        }
    }

    pub fn pin(&mut self, region: RegionId, pins: bool) -> Option<Change> {
        let was_pinned = self.is_pinned(region);
        self.pins =
            self.pinned().iter().map(|pinned| pinned.id).filter(|&id| id != region).collect();
        self.pins.extend(pins.then_some(region));
        (was_pinned != pins).then_some(Change::Pin(region, pins))
    }

    pub fn hand_over(&mut self, region: &Region, to: ProcessId) -> Option<Change> {
        self.replace(region, &Tree::Leaf(Leaf { id: region.id, node: to }));
        (to != region.claim.node).then_some(Change::Move {
            region: region.id,
            from: region.claim.node,
            to,
        })
    }

    /// `node` gets the high side.
    pub fn split(
        &mut self,
        region: &Region,
        line: SplitLine,
        node: ProcessId,
        terms: &Terms<'_>,
    ) -> Result<Change, String> {
        let (low, high) = line.axis.span(region.claim.rect);
        let lowest = low + terms.min_side();
        let highest = high - terms.min_side();
        if lowest > highest {
            return Err(format!("region {} is too narrow to be cut along that `axis`", region.id));
        } else if !(lowest..=highest).contains(&line.at) {
            return Err(format!("`at` must be from {} to {}", units(lowest), units(highest)));
        } else if self.chosen_regions() >= MAX_REGIONS_PER_NODE * terms.nodes.len() {
            return Err(format!(
                "there may be at most {MAX_REGIONS_PER_NODE} regions for each node"
            ));
        }
        let nodes = [region.claim.node, node];
        let sides = nodes.map(|node| {
            self.last_region.0 += 1;
            Tree::Leaf(Leaf { id: self.last_region, node })
        });
        self.replace(region, &Tree::Cut(line, sides.into()));
        Ok(Change::Split { region: region.id, nodes: nodes.into() })
    }

    /// It changes nothing if it fails.
    pub fn merge(&mut self, region: &Region) -> Result<Change, String> {
        let mut merged = self.clone();
        let id = region.id;
        for land in merged.lands.iter_mut().filter(|land| land.space == region.claim.space) {
            let rest = land.tree.retained(&mut |leaf| leaf.id != id);
            land.tree = rest.ok_or_else(|| format!("region {id} is all of its space"))?;
        }
        if merged.pinned() != self.pinned() {
            return Err(format!("the ground of region {id} would go to a pinned region"));
        }
        *self = merged;
        Ok(Change::Merge(vec![id]))
    }
}
