//! Where the load lies, whichever nodes carry it. Within a patch it is taken to be even.

use std::collections::VecDeque;

use worldmesh_base::geometry::Rect;
use worldmesh_base::id::SpaceId;
use worldmesh_cluster::layout::Claim;

use super::tree::{Axis, SplitLine};

const MEAN_PATCHES: usize = 8192;

#[derive(Debug, Clone, Copy)]
pub struct Patch {
    pub space: SpaceId,
    pub rect: Rect,
    pub load: f64,
}

impl Patch {
    #[inline(always)]
    fn clipped(&self, rect: Rect) -> Option<Self> {
        self.rect.overlap(rect).map(|rect| Self { rect, load: self.load_in(rect), ..*self })
    }

    /// The load in `part`, which lies within the patch.
    pub fn load_in(&self, part: Rect) -> f64 {
        if part == self.rect { self.load } else { self.load * part.area() / self.rect.area() }
    }
}

#[derive(Debug, Default, Clone)]
pub struct LoadMap(pub Vec<Patch>);

impl LoadMap {
    /// Load in proportion to area, for an open world too quiet to measure.
    pub fn even(rect: Rect) -> Self {
        Self(vec![Patch { space: SpaceId::WORLD, rect, load: 1.0 }])
    }

    /// In a large cluster, only of as many as make a map that is quick to plan by. The latest is among them.
    pub fn mean(maps: &VecDeque<Self>) -> Self {
        let patches: usize = maps.iter().map(|map| map.0.len()).sum();
        let chosen = maps.iter().rev().step_by(patches.div_ceil(MEAN_PATCHES).max(1));
        let count = chosen.len() as f64;
        Self(
            chosen
                .flat_map(|map| &map.0)
                .map(|patch| Patch { load: patch.load / count, ..*patch })
                .collect(),
        )
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|patch| patch.load).sum()
    }

    /// Lines and rectangles mean something only within one space.
    pub fn in_space(&self, space: SpaceId) -> Self {
        Self(self.0.iter().filter(|patch| patch.space == space).copied().collect())
    }

    /// The same as [`Self::in_space`] and then [`Self::within`].
    pub fn within_claim(&self, Claim { space, rect, .. }: Claim) -> Self {
        self.clip(rect, |patch| patch.space == space)
    }

    pub fn within(&self, rect: Rect) -> Self {
        self.clip(rect, |_| true)
    }

    fn clip(&self, rect: Rect, is_wanted: impl Fn(&Patch) -> bool) -> Self {
        let mut patches = Vec::new();
        for patch in &self.0 {
            if is_wanted(patch)
                && let Some(clipped) = patch.clipped(rect)
            {
                patches.push(clipped);
            }
        }
        Self(patches)
    }

    pub fn below(&self, SplitLine { axis, at }: SplitLine) -> f64 {
        self.0.iter().map(|patch| patch.load * share_below(axis.span(patch.rect), at)).sum()
    }

    /// The load within `width` of the line, on either side.
    pub fn along(&self, line: SplitLine, width: i32) -> f64 {
        self.below(SplitLine { at: line.at + width, ..line })
            - self.below(SplitLine { at: line.at - width, ..line })
    }

    /// The lowest and the highest line from `low` to `high` that have `target` below them, or come
    /// nearest to it. They differ where there is empty ground to choose from.
    pub fn lines_for(&self, axis: Axis, (low, high): (i32, i32), target: f64) -> (i32, i32) {
        let ramp = |patch: &Patch| (axis.span(patch.rect), patch.load);
        let first_reaching = |load: f64| {
            // Each step leaves fewer patches in doubt, and only those are looked at again.
            let (mut low, mut high) = (low, high);
            let mut passed = 0.0;
            let mut in_doubt = Vec::from_iter(self.0.iter().map(ramp));
            while low < high {
                let at = low + (high - low) / 2;
                let below = passed
                    + in_doubt
                        .iter()
                        .map(|&(span, load)| load * share_below(span, at))
                        .sum::<f64>();
                if below >= load {
                    high = at
                } else {
                    low = at + 1
                }
                in_doubt.retain(|&((from, to), load)| {
                    passed += if to <= low { load } else { 0.0 };
                    low < to && from < high
                });
            }
            low
        };
        let slack = self.total() * 1e-9;
        (first_reaching(target - slack), first_reaching(target + slack))
    }
}

#[inline]
fn share_below((low, high): (i32, i32), at: i32) -> f64 {
    ((f64::from(at) - f64::from(low)) / f64::from(high - low)).clamp(0.0, 1.0)
}
