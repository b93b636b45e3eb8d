//! A node's place in the layout: the ground that is its own, the neighbours whose bodies it mirrors,
//! and which of them are ready to take a body.

use std::collections::BTreeMap;

use worldmesh_aoi::{CellRange, Subscription};
use worldmesh_base::id::{LayoutVersion, ProcessId, SpaceId};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::Claim;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToNode;
use worldmesh_game::world::World;
use worldmesh_map::movement::Pose;

/// Where a body stands, seen from the node that holds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BorderPosition {
    /// In one of the node's regions, or less than the margin past its edge.
    Home,
    /// The layout has moved from under it. It can wait its turn.
    Migrating,
    /// It has walked past the margin.
    Crossed,
    /// It stands where no one subscribes at this node, so it must go at once.
    OutOfReach,
}

#[derive(Default)]
struct Neighbour {
    ranges: Vec<CellRange>,
    /// The serial of the subscription whose snapshot has yet to come.
    awaited: Option<u64>,
}

/// What a node has of one space.
#[derive(Default, Clone)]
struct SpaceBorders {
    regions: Vec<Claim>,
    remnants: Vec<Claim>,
}

#[derive(Default)]
pub struct Borders {
    ground: Table<SpaceId, SpaceBorders>,
    /// The cells that it needs of other nodes, in the spaces that it shares with any.
    zones: BTreeMap<SpaceId, Vec<(ProcessId, CellRange)>>,
    neighbours: Table<ProcessId, Neighbour>,
    serial: u64,
    /// The last layout for which the neighbours were told that this node is warm.
    announced: LayoutVersion,
    /// The ground that this node had then, and the spaces in which that has changed since.
    warm_ground: Table<SpaceId, SpaceBorders>,
    cold_spaces: Set<SpaceId>,
    warm: Table<ProcessId, LayoutVersion>,
}

impl Borders {
    pub fn forget_the_dead(&mut self, directory: &Directory) {
        self.neighbours.retain(|&node, _| !directory.is_dead(node));
        self.warm.retain(|&node, _| !directory.is_dead(node));
    }

    /// Subscribes wherever another node may hold a body that is within this node's border zone.
    pub fn follow(&mut self, cx: &mut Context, world: &World, changed: &[SpaceId]) {
        for &space in changed {
            self.follow_space(cx, world, space);
        }
        let mut wanted: Table<_, Vec<_>> =
            self.neighbours.keys().map(|&node| (node, Vec::new())).collect();
        for &(node, zone) in self.zones.values().flatten() {
            let ranges = wanted.entry(node).or_default();
            if ranges.last() != Some(&zone) {
                ranges.push(zone);
            }
        }
        for (node, ranges) in wanted {
            let neighbour = self.neighbours.entry(node).or_default();
            if neighbour.ranges != ranges {
                self.serial += 1;
                *neighbour = Neighbour { ranges: ranges.clone(), awaited: Some(self.serial) };
                let subscription =
                    Subscription { serial: self.serial, ranges, ..Default::default() };
                cx.send(node, ToNode::Subscribe(subscription));
            }
        }
        self.announce_if_warm(cx);
    }

    fn follow_space(&mut self, cx: &Context, world: &World, space: SpaceId) {
        self.ground.swap_remove(&space);
        self.zones.remove(&space);
        self.cold_spaces.insert(space);
        let Some(layout) = cx.layout.space(space) else { return };
        let is_own = |claim: &Claim| claim.node == cx.id;
        let ground = SpaceBorders {
            regions: layout.regions.iter().map(|it| it.claim).filter(is_own).collect(),
            remnants: layout.remnants.iter().map(|it| it.claim).filter(is_own).collect(),
        };
        let cells = |claim: &Claim, slack| world.cell_size.cells_in(space, claim.rect.grown(slack));
        for own in ground.regions.iter().chain(&ground.remnants) {
            let zone = cells(own, world.border_zone());
            for other in cx.layout.claims_in(space).filter(|claim| !is_own(claim)) {
                if zone.overlap(&cells(other, world.reach)).is_some() {
                    self.zones.entry(space).or_default().push((other.node, zone));
                }
            }
        }
        if !ground.regions.is_empty() || !ground.remnants.is_empty() {
            self.ground.insert(space, ground);
        }
    }

    pub fn note_snapshot(&mut self, cx: &mut Context, from: ProcessId, serial: u64) {
        if let Some(neighbour) = self.neighbours.get_mut(&from) {
            neighbour.awaited.take_if(|awaited| *awaited == serial);
        }
        self.announce_if_warm(cx);
    }

    fn announce_if_warm(&mut self, cx: &mut Context) {
        let version = cx.layout.version;
        if self.announced < version && !self.awaits_snapshot() {
            self.announced = version;
            for space in self.cold_spaces.drain(..) {
                match self.ground.get(&space) {
                    Some(ground) => self.warm_ground.insert(space, ground.clone()),
                    None => self.warm_ground.swap_remove(&space),
                };
            }
            self.neighbours.retain(|_, neighbour| !neighbour.ranges.is_empty());
            for &node in self.neighbours.keys() {
                cx.send(node, ToNode::Warm(version));
            }
        }
    }

    pub fn awaits_snapshot(&self) -> bool {
        self.neighbours.values().any(|neighbour| neighbour.awaited.is_some())
    }

    /// Whether this node has the ghosts that a body there would see.
    pub fn is_warm_at(&self, pose: &Pose, world: &World) -> bool {
        let Some(ground) = self.warm_ground.get(&pose.space) else { return false };
        covers(&ground.regions, pose, world.reach) || covers(&ground.remnants, pose, world.reach)
    }

    pub fn note_warm(&mut self, node: ProcessId, version: LayoutVersion) {
        self.warm.insert(node, version);
    }

    pub fn is_warm(&self, node: ProcessId, version: LayoutVersion) -> bool {
        self.warm.get(&node).is_some_and(|&warm| warm >= version)
    }

    pub fn standing(&self, pose: &Pose, world: &World) -> BorderPosition {
        let Some(SpaceBorders { regions, remnants }) = self.ground.get(&pose.space) else {
            return BorderPosition::OutOfReach;
        };
        let within = |claims, slack| covers(claims, pose, slack);
        if within(regions, world.margin) {
            BorderPosition::Home
        } else if within(remnants, world.margin) {
            BorderPosition::Migrating
        } else if within(regions, world.leash) || within(remnants, world.leash) {
            BorderPosition::Crossed
        } else {
            BorderPosition::OutOfReach
        }
    }

    /// Whether subscribers would miss the body if this node's remnants were dropped.
    pub fn is_stray(&self, pose: &Pose, world: &World) -> bool {
        self.ground
            .get(&pose.space)
            .is_none_or(|ground| !covers(&ground.regions, pose, world.reach))
    }
}

#[inline]
fn covers(claims: &[Claim], pose: &Pose, slack: i32) -> bool {
    claims.iter().any(|claim| claim.covers(pose.space, pose.point, slack))
}
