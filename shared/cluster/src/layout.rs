//! Which node holds which part of the world. The regions of a space tile it exactly.

use std::collections::BTreeMap;

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{LayoutVersion, ProcessId, RegionId, SpaceId};
use worldmesh_base::serial::{Serial, SpaceIdInternals};
use worldmesh_map::DoorSetting;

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

/// One open space's part of the layout.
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
pub struct SpaceLayout {
    /// The layout's version when this part last changed.
    pub version: LayoutVersion,
    /// It is empty while no node is up.
    pub regions: Vec<Region>,
    pub remnants: Vec<Remnant>,
    /// What the journey that opened it has given it, as MessagePack.
    pub parameters: Vec<u8>,
    /// Journeys with this key share it.
    pub key: Option<u64>,
    /// Those that hooks have opened or closed.
    pub doors: Vec<DoorSetting>,
}

/// The open spaces, each cut into regions. It changes a space at a time, so no change costs more for others being open.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Layout {
    pub version: LayoutVersion,
    /// The latest instance or copy to have opened.
    last_space: Serial,
    spaces: BTreeMap<SpaceId, SpaceLayout>,
}

/// What makes one layout into the next.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct LayoutChange {
    pub version: LayoutVersion,
    pub last_space: Serial,
    /// With `None` for a space that has closed.
    pub spaces: Vec<(SpaceId, Option<SpaceLayout>)>,
}

/// The spaces that a new layout has touched.
#[derive(Debug, Default)]
pub struct LayoutNews {
    /// All of them, with those that have opened or closed.
    pub changed: Vec<SpaceId>,
    pub opened: Vec<SpaceId>,
    pub closed: Vec<SpaceId>,
}

impl Layout {
    /// The open ones, in order of id.
    pub fn spaces(&self) -> impl Iterator<Item = SpaceId> {
        self.spaces.keys().copied()
    }

    pub fn space(&self, space: SpaceId) -> Option<&SpaceLayout> {
        self.spaces.get(&space)
    }

    /// A space that this layout has yet to hear of is not closed.
    pub fn is_closed(&self, space: SpaceId) -> bool {
        !space.is_lasting()
            && self.last_space.has_passed(space.serial())
            && !self.spaces.contains_key(&space)
    }

    /// In order of space.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.spaces.values().flat_map(|space| &space.regions)
    }

    pub fn regions_in(&self, space: SpaceId) -> &[Region] {
        self.space(space).map_or(&[], |space| &space.regions)
    }

    /// Every place in the space where a node holds, or may still hold, bodies.
    pub fn claims_in(&self, space: SpaceId) -> impl Iterator<Item = &Claim> {
        let remnants = self.space(space).into_iter().flat_map(|space| &space.remnants);
        self.regions_in(space)
            .iter()
            .map(|region| &region.claim)
            .chain(remnants.map(|remnant| &remnant.claim))
    }

    pub fn node_at(&self, space: SpaceId, point: Point) -> Option<ProcessId> {
        let mut claims = self.regions_in(space).iter().map(|region| region.claim);
        claims.find(|claim| claim.covers(space, point, 0)).map(|claim| claim.node)
    }

    pub fn apply(&mut self, change: LayoutChange) -> LayoutNews {
        self.version = change.version;
        self.last_space = change.last_space;
        let mut news = LayoutNews::default();
        for (id, space) in change.spaces {
            news.changed.push(id);
            match space {
                Some(space) => {
                    if self.spaces.insert(id, space).is_none() {
                        news.opened.push(id);
                    }
                }
                None => {
                    if self.spaces.remove(&id).is_some() {
                        news.closed.push(id);
                    }
                }
            }
        }
        news
    }

    /// The change that makes this layout into `next`.
    pub fn change_to(&self, next: Self) -> LayoutChange {
        let closed = self.spaces().filter(|id| !next.spaces.contains_key(id));
        let mut spaces = Vec::from_iter(closed.map(|id| (id, None)));
        for (id, space) in next.spaces {
            if self.space(id) != Some(&space) {
                spaces.push((id, Some(space)));
            }
        }
        LayoutChange { version: next.version, last_space: next.last_space, spaces }
    }
}
