//! Bodies that are attached to others.
//!
//! A passenger is held by whichever node holds its carrier, and takes its pose from the carrier once
//! every body has run. The two are handed over in the same tick, and wait for each other on arrival.

use worldmesh_base::geometry::{Point, squared};
use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_cluster::member::Context;
use worldmesh_game::body_state::Attachment;
use worldmesh_map::movement::Pose;

use crate::node::Node;

/// A passenger that cannot find its carrier for this long comes loose.
const MAX_LOST_TICKS: u8 = 10;

pub enum Ride {
    With(EntityId),
    /// The carrier is on that node.
    Chase(ProcessId),
    Lost,
    Loose,
}

impl Node {
    pub(crate) fn carry(
        &mut self,
        cx: &Context,
        id: EntityId,
        cannot_carry: impl Fn(EntityId) -> bool,
    ) -> Ride {
        let Some(mut attachment) = self.bodies[&id].state.stance.attachment else {
            return Ride::Loose;
        };
        let is_due = self.bodies[&id].state.tick + 1 >= attachment.from;
        let ride = match self.bodies.get(&attachment.carrier) {
            // Until then the two may be on different nodes, where this would not be known yet.
            Some(_) if cannot_carry(attachment.carrier) && !is_due => Ride::Lost,
            Some(_) if cannot_carry(attachment.carrier) => Ride::Loose,
            None if is_due && self.mirror.has_despawned(attachment.carrier) => Ride::Loose,
            Some(carrier) => {
                if carrier.has_teleported || self.bodies[&id].state.is_carried() {
                    self.follow(id, attachment, carrier.state.pose, carrier.has_teleported);
                }
                Ride::With(attachment.carrier)
            }
            None => match self
                .whereabouts(attachment.carrier)
                .filter(|&node| node != cx.id && !cx.directory.is_dead(node))
            {
                _ if attachment.lost_ticks == MAX_LOST_TICKS => Ride::Loose,
                Some(node) => Ride::Chase(node),
                None => Ride::Lost,
            },
        };
        attachment.lost_ticks =
            if let Ride::With(_) = ride { 0 } else { attachment.lost_ticks + 1 };
        self.bodies[&id].state.stance.attachment =
            (!matches!(ride, Ride::Loose)).then_some(attachment);
        ride
    }

    fn whereabouts(&self, carrier: EntityId) -> Option<ProcessId> {
        match self.frozen.get(&carrier) {
            Some(frozen) => frozen.next_node(),
            None => self.mirror.source_of(carrier),
        }
    }

    fn follow(
        &mut self,
        id: EntityId,
        attachment: Attachment,
        carrier: Pose,
        has_teleported: bool,
    ) {
        let (world, held) = (&self.setup.world, &mut self.bodies[&id]);
        let [x, y] = attachment.offset;
        let seat =
            Point { x: carrier.point.x.saturating_add(x), y: carrier.point.y.saturating_add(y) };
        let pose = held.state.pose;
        let is_far = pose.space != carrier.space
            || pose.point.distance_squared(seat) > squared(world.reach.saturating_mul(2));
        if has_teleported || is_far {
            world.relocate(&mut held.state, carrier.space, seat);
            held.has_teleported = true;
        }
        // A wall between the two draws the passenger in.
        let seat = world.space(carrier.space).bounds.clamp(seat);
        let is_seated =
            world.terrain(carrier.space).is_none_or(|it| it.is_clear(carrier.point, seat));
        let point = if is_seated { seat } else { carrier.point };
        held.state.pose =
            Pose { point, velocity: carrier.velocity, yaw: carrier.yaw, ..held.state.pose };
        held.changed_since_look |= held.state.pose != pose;
    }
}
