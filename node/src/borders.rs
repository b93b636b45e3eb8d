//! A node's place in the layout: the ground that is its own, the neighbours whose bodies it mirrors,
//! and which of them are ready to take a body.

use worldmesh_aoi::{CellRange, Subscription};
use worldmesh_base::id::{LayoutVersion, ProcessId};
use worldmesh_base::table::Table;
use worldmesh_cluster::layout::{Claim, in_space};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToNode;
use worldmesh_game::world::World;
use worldmesh_map::movement::Pose;

/// Where a body stands, seen from the node that holds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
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

#[derive(Default)]
pub struct Borders {
    /// Both in order of space.
    regions: Vec<Claim>,
    remnants: Vec<Claim>,
    neighbours: Table<ProcessId, Neighbour>,
    serial: u64,
    /// The last layout for which the neighbours were told that this node is warm.
    announced: LayoutVersion,
    /// The regions and remnants that this node had then.
    warm_ground: [Vec<Claim>; 2],
    warm: Table<ProcessId, LayoutVersion>,
}

impl Borders {
    /// Subscribes wherever another node may hold a body that is within this node's border zone.
    pub fn follow(&mut self, cx: &mut Context, world: &World) {
        let directory = &cx.directory;
        let is_own = |claim: &&Claim| claim.node == cx.id;
        self.regions = directory.layout.claims().filter(is_own).copied().collect();
        self.remnants =
            directory.remnants.iter().map(|r| &r.claim).filter(is_own).copied().collect();
        self.remnants.sort_by_key(|claim| claim.space);
        self.neighbours.retain(|&node, _| !directory.is_dead(node));
        self.warm.retain(|&node, _| !directory.is_dead(node));

        let cells =
            |claim: &Claim, slack| world.cell_size.cells_in(claim.space, claim.rect.grown(slack));
        let mut wanted: Table<_, Vec<_>> =
            self.neighbours.keys().map(|&node| (node, Vec::new())).collect();
        for own in self.regions.iter().chain(&self.remnants) {
            let zone = cells(own, world.border_zone());
            for other in directory.claims_in(own.space).filter(|claim| claim.node != cx.id) {
                if zone.overlap(&cells(other, world.reach)).is_some() {
                    let ranges = wanted.entry(other.node).or_default();
                    if ranges.last() != Some(&zone) {
                        ranges.push(zone);
                    }
                }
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

    pub fn note_snapshot(&mut self, cx: &mut Context, from: ProcessId, serial: u64) {
        if let Some(neighbour) = self.neighbours.get_mut(&from) {
            neighbour.awaited.take_if(|awaited| *awaited == serial);
        }
        self.announce_if_warm(cx);
    }

    fn announce_if_warm(&mut self, cx: &mut Context) {
        let version = cx.directory.layout.version;
        if self.announced < version && !self.awaits_snapshot() {
            (self.announced, self.warm_ground) =
                (version, [self.regions.clone(), self.remnants.clone()]);
            self.neighbours.retain(|_, neighbour| !neighbour.ranges.is_empty());
            self.neighbours.keys().for_each(|&node| cx.send(node, ToNode::Warm(version)));
        }
    }

    pub fn awaits_snapshot(&self) -> bool {
        self.neighbours.values().any(|neighbour| neighbour.awaited.is_some())
    }

    /// Whether this node has the ghosts that a body there would see.
    pub fn is_warm_at(&self, pose: &Pose, world: &World) -> bool {
        self.warm_ground.iter().any(|claims| covers(claims, pose, world.reach))
    }

    pub fn note_warm(&mut self, node: ProcessId, version: LayoutVersion) {
        self.warm.insert(node, version);
    }

    pub fn is_warm(&self, node: ProcessId, version: LayoutVersion) -> bool {
        self.warm.get(&node).is_some_and(|&warm| warm >= version)
    }

    pub fn standing(&self, pose: &Pose, world: &World) -> Standing {
        let within = |claims, slack| covers(claims, pose, slack);
        if within(&self.regions, world.margin) {
            Standing::Home
        } else if within(&self.remnants, world.margin) {
            Standing::Migrating
        } else if within(&self.regions, world.leash) || within(&self.remnants, world.leash) {
            Standing::Crossed
        } else {
            Standing::OutOfReach
        }
    }

    /// Whether subscribers would miss the body if this node's remnants were dropped.
    pub fn is_stray(&self, pose: &Pose, world: &World) -> bool {
        !covers(&self.regions, pose, world.reach)
    }
}

#[inline]
fn covers(claims: &[Claim], pose: &Pose, slack: i32) -> bool {
    let claims = in_space(claims, pose.space, |claim| claim.space);
    claims.iter().any(|claim| claim.covers(pose.space, pose.point, slack))
}
