//! Decides which bodies go to another node in a tick, and to which.

use worldmesh_base::id::{EntityId, Term};
use worldmesh_base::table::Set;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::Destination;
use worldmesh_cluster::shard::ShardMap;
use worldmesh_game::Setup;
use worldmesh_game::world::World;

use crate::bodies::Bodies;
use crate::borders::{BorderPosition, Borders};
use crate::carrying::CarriedBodies;

/// A handoff that has taken this long shows that its object server or its target cannot be reached.
const STALL_TICKS: u64 = 8;

#[derive(Default)]
pub struct Handoffs {
    /// How many bodies may still migrate in this tick.
    migration_credit: f32,
    /// The terms whose owners have had this node's takeover report, and are still taking over.
    awaited: Vec<Term>,
}

impl Handoffs {
    pub fn follow_shards(&mut self, shards: &ShardMap, before: &ShardMap) {
        self.awaited.extend(shards.successions::<()>(before).keys().map(|&(_, term)| term));
        self.awaited
            .retain(|&term| shards.ownerships.iter().any(|ownership| ownership.term == term));
    }

    pub fn note_serving(&mut self, term: Term) {
        self.awaited.retain(|&awaited| awaited != term);
    }

    /// Whether the entity's object server can be expected to pass a body on.
    fn is_served(&self, cx: &Context, id: EntityId) -> bool {
        let ownership = cx.directory.shards.ownership_of(id);
        ownership.server().is_some() && !self.awaited.contains(&ownership.term)
    }

    /// Earns the migrations of so many ticks.
    pub fn earn_credit(&mut self, setup: &Setup, ticks: u64) {
        let per_second = setup.config.balance.migrations_per_second as f32;
        let per_tick = per_second / f32::from(setup.world.rate().hz);
        self.migration_credit = self.migration_credit.fract() + per_tick * ticks as f32;
    }

    /// Starts a handoff for each body that is away from home and may go, and for its passengers.
    pub fn hand_over(
        &mut self,
        cx: &mut Context,
        world: &World,
        bodies: &mut Bodies,
        borders: &Borders,
        away: &[(EntityId, BorderPosition)],
        convoys: &CarriedBodies,
    ) {
        let stalled =
            bodies.frozen().iter().filter(|(_, frozen)| bodies.tick() - frozen.since > STALL_TICKS);
        let stalled: Set<_> =
            stalled.map(|(&id, frozen)| (cx.directory.shards.owner_of(id), frozen.to)).collect();
        for &(id, standing) in away {
            let Some(pose) = bodies.running().get(&id).map(|held| held.state.pose) else {
                continue;
            };
            let layout = &cx.layout;
            let Some(target) = layout.node_at(pose.space, pose.point) else {
                if cx.layout.is_closed(pose.space) {
                    evict(cx, world, bodies, id);
                }
                continue;
            };
            let is_ready = borders.is_warm(target, layout.version)
                && self.is_served(cx, id)
                && !stalled
                    .contains(&(cx.directory.shards.owner_of(id), Destination::Node(target)));
            match standing {
                BorderPosition::OutOfReach => {}
                BorderPosition::Crossed if is_ready => {}
                BorderPosition::Migrating if is_ready && self.migration_credit >= 1.0 => {
                    self.migration_credit -= 1.0;
                }
                _ => continue,
            }
            let passengers = convoys.get(&id).map_or(&[][..], Vec::as_slice);
            for &member in passengers.iter().chain([&id]) {
                if let Some(held) = bodies.get_mut(member) {
                    held.state.convoy = if member == id { passengers.into() } else { [id].into() };
                }
                bodies.release(cx, member, Destination::Node(target));
            }
        }
    }
}

/// The body's space has closed. A player is there only if it was on its way in at the time.
fn evict(cx: &mut Context, world: &World, bodies: &mut Bodies, id: EntityId) {
    let state = &mut bodies.get_mut(id).expect("it runs here").state;
    if state.steering.is_none() {
        return bodies.release(cx, id, Destination::Nowhere);
    }
    let (space, spot) = state.lasting_place();
    world.relocate(state, space, spot);
    let node = cx.layout.node_at(space, state.pose.point).unwrap_or(cx.id);
    bodies.release(cx, id, Destination::Node(node));
}
