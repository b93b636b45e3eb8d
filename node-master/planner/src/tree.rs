//! A space as a k-d tree. Its leaves are regions, so they always tile the space exactly.

use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{ProcessId, RegionId};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    X,
    Y,
}

impl Axis {
    pub fn of(self, point: Point) -> i32 {
        if self == Self::X { point.x } else { point.y }
    }

    pub fn span(self, rect: Rect) -> (i32, i32) {
        (self.of(rect.min), self.of(rect.max))
    }

    fn with(self, point: Point, at: i32) -> Point {
        if self == Self::X { Point { x: at, ..point } } else { Point { y: at, ..point } }
    }
}

/// The line on which the `axis` coordinate is `at`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct SplitLine {
    pub axis: Axis,
    pub at: i32,
}

impl SplitLine {
    /// The low side and the high side.
    pub fn divide(self, rect: Rect) -> [Rect; 2] {
        let Self { axis, at } = self;
        [
            Rect { max: axis.with(rect.max, at), ..rect },
            Rect { min: axis.with(rect.min, at), ..rect },
        ]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Leaf {
    pub id: RegionId,
    pub node: ProcessId,
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Tree {
    Leaf(Leaf),
    Cut(SplitLine, Box<[Tree; 2]>),
}

impl Tree {
    /// Visits each leaf that `area` touches, with the part of `area` that lies in it.
    pub fn visit(&self, area: Rect, visit: &mut impl FnMut(Leaf, Rect)) {
        let mut tree = self;
        loop {
            match tree {
                Self::Leaf(leaf) => return visit(*leaf, area),
                Self::Cut(line, sides) => {
                    let (low, high) = line.axis.span(area);
                    if low < line.at && line.at < high {
                        for (side, part) in sides.iter().zip(line.divide(area)) {
                            side.visit(part, visit);
                        }
                        return;
                    }
                    tree = &sides[usize::from(low >= line.at)];
                }
            }
        }
    }

    pub fn leaves(&self, bounds: Rect) -> Vec<(Leaf, Rect)> {
        let mut leaves = Vec::new();
        self.visit(bounds, &mut |leaf, rect| leaves.push((leaf, rect)));
        leaves
    }

    pub fn sum(&self, value: &impl Fn(Leaf) -> f64) -> f64 {
        match self {
            Self::Leaf(leaf) => value(*leaf),
            Self::Cut(_, sides) => sides.iter().map(|side| side.sum(value)).sum(),
        }
    }

    /// The most regions that lie side by side along `axis`.
    pub fn breadth(&self, axis: Axis) -> i32 {
        match self {
            Self::Leaf(_) => 1,
            Self::Cut(line, sides) if line.axis == axis => {
                sides[0].breadth(axis) + sides[1].breadth(axis)
            }
            Self::Cut(_, sides) => sides[0].breadth(axis).max(sides[1].breadth(axis)),
        }
    }

    pub fn replace(&mut self, id: RegionId, with: &Self) {
        match self {
            Self::Leaf(leaf) if leaf.id == id => *self = with.clone(),
            Self::Leaf(_) => {}
            Self::Cut(_, sides) => {
                for side in sides.iter_mut() {
                    side.replace(id, with);
                }
            }
        }
    }

    /// The tree without the leaves that fail `keep`. What lay beside each grows over its ground.
    pub fn retained(&self, keep: &mut impl FnMut(Leaf) -> bool) -> Option<Self> {
        match self {
            Self::Leaf(leaf) => keep(*leaf).then(|| self.clone()),
            Self::Cut(line, sides) => match (sides[0].retained(keep), sides[1].retained(keep)) {
                (Some(low), Some(high)) => Some(Self::Cut(*line, Box::new([low, high]))),
                (low, high) => low.or(high),
            },
        }
    }
}
