//! Where the load lies, whichever nodes carry it. Within a patch it is taken to be even.

use std::collections::VecDeque;

use worldmesh_shared::geometry::Rect;
use worldmesh_shared::id::SpaceId;

use super::tree::{Axis, Line};

#[derive(Debug, Clone, Copy)]
pub struct Patch {
    pub space: SpaceId,
    pub rect: Rect,
    pub load: f64,
}

impl Patch {
    /// The load in `part`, which lies within the patch.
    pub fn load_in(&self, part: Rect) -> f64 {
        self.load * part.area() / self.rect.area()
    }
}

#[derive(Debug, Default, Clone)]
pub struct LoadMap(pub Vec<Patch>);

impl LoadMap {
    /// Load in proportion to area, for an open world too quiet to measure.
    pub fn even(rect: Rect) -> Self {
        Self(vec![Patch { space: SpaceId::WORLD, rect, load: 1.0 }])
    }

    pub fn mean(maps: &VecDeque<Self>) -> Self {
        let share = |patch: &Patch| Patch { load: patch.load / maps.len() as f64, ..*patch };
        Self(maps.iter().flat_map(|map| &map.0).map(share).collect())
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|patch| patch.load).sum()
    }

    /// Lines and rectangles mean something only within one space.
    pub fn in_space(&self, space: SpaceId) -> Self {
        Self(self.0.iter().filter(|patch| patch.space == space).copied().collect())
    }

    pub fn within(&self, rect: Rect) -> Self {
        let clip = |patch: &Patch| {
            patch.rect.overlap(rect).map(|rect| Patch { rect, load: patch.load_in(rect), ..*patch })
        };
        Self(self.0.iter().filter_map(clip).collect())
    }

    pub fn below(&self, Line { axis, at }: Line) -> f64 {
        let share =
            |(low, high): (i32, i32)| (f64::from(at) - f64::from(low)) / f64::from(high - low);
        self.0.iter().map(|patch| patch.load * share(axis.span(patch.rect)).clamp(0.0, 1.0)).sum()
    }

    /// The load within `width` of the line, on either side.
    pub fn along(&self, line: Line, width: i32) -> f64 {
        self.below(Line { at: line.at + width, ..line })
            - self.below(Line { at: line.at - width, ..line })
    }

    /// The lowest and the highest line from `low` to `high` that have `target` below them, or come
    /// nearest to it. They differ where there is empty ground to choose from.
    pub fn lines_for(&self, axis: Axis, (low, high): (i32, i32), target: f64) -> (i32, i32) {
        let first_reaching = |load: f64| {
            let (mut low, mut high) = (low, high);
            while low < high {
                let at = low + (high - low) / 2;
                if self.below(Line { axis, at }) >= load { high = at } else { low = at + 1 }
            }
            low
        };
        let slack = self.total() * 1e-9;
        (first_reaching(target - slack), first_reaching(target + slack))
    }
}
