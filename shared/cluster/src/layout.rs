//! Which node holds which part of the world. The regions of a space tile it exactly.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{LayoutVersion, ProcessId, RegionId, SpaceId};

/// A rectangle of a space, and a node that may hold bodies in it.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Claim {
    pub space: SpaceId,
    pub rect: Rect,
    pub node: ProcessId,
}

impl Claim {
    /// Whether the place lies in the rectangle, or at most `slack` grains outside it.
    #[inline]
    pub fn covers(&self, space: SpaceId, point: Point, slack: i32) -> bool {
        self.space == space && self.rect.grown(slack).contains(point)
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Region {
    pub id: RegionId,
    pub claim: Claim,
}

#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Layout {
    pub version: LayoutVersion,
    /// In order of space.
    pub regions: Vec<Region>,
}

impl Layout {
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.regions.iter().map(|region| &region.claim)
    }

    pub fn claims_in(&self, space: SpaceId) -> impl Iterator<Item = &Claim> {
        in_space(&self.regions, space, |region| region.claim.space)
            .iter()
            .map(|region| &region.claim)
    }

    pub fn node_at(&self, space: SpaceId, point: Point) -> Option<ProcessId> {
        self.claims_in(space).find(|claim| claim.covers(space, point, 0)).map(|claim| claim.node)
    }
}

/// Ground that a node has lost, where it may still hold bodies. Subscribers go on listening to it
/// there until it has drained.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Remnant {
    pub claim: Claim,
    pub since: LayoutVersion,
}

/// Those of `items`, which are in order of space, that lie in `space`.
#[inline]
pub fn in_space<T>(items: &[T], space: SpaceId, space_of: impl Fn(&T) -> SpaceId) -> &[T] {
    let items = &items[items.partition_point(|item| space_of(item) < space)..];
    &items[..items.partition_point(|item| space_of(item) == space)]
}
