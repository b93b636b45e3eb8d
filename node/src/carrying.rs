//! Bodies that are attached to others.
//!
//! A passenger is held by whichever node holds its carrier, and takes its pose from the carrier once
//! every body has run. The two are handed over in the same tick, and wait for each other on arrival.

use worldmesh_aoi::Mirror;
use worldmesh_base::geometry::{Point, squared};
use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::table::Table;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::Destination;
use worldmesh_game::body_state::{Attachment, CarrierSearch};
use worldmesh_game::world::World;
use worldmesh_map::movement::Pose;
use worldmesh_map::{Spot, SpotInternals};

use crate::bodies::Bodies;
use crate::borders::{BorderPosition, Borders};
use crate::local_body::LocalBody;
use crate::tick_output::TickOutput;

/// A passenger that cannot find its carrier for this long comes loose.
const MAX_LOST_TICKS: u8 = 10;

const RUNS_HERE: &str = "a passenger runs on this node";

/// By carrier.
pub type CarriedBodies = Table<EntityId, Vec<EntityId>>;

enum Ride {
    With(EntityId),
    /// The carrier is on that node.
    Chase(ProcessId),
    Lost,
    Loose,
}

/// Returns each carrier's passengers, and those that must go after theirs.
pub fn carry_passengers(
    cx: &Context,
    world: &World,
    bodies: &mut Bodies,
    mirror: &Mirror,
    borders: &Borders,
    after: &mut TickOutput,
) -> (CarriedBodies, Vec<(EntityId, Destination)>) {
    let mut convoys = CarriedBodies::default();
    let mut chasing = Vec::new();
    let passengers = std::mem::take(&mut after.passengers);
    for (&id, &before) in &passengers {
        let cannot_carry =
            |carrier| after.leaving.contains_key(&carrier) || passengers.contains_key(&carrier);
        let ride = carry(world, bodies, mirror, cx, id, cannot_carry);
        let leader = if let Ride::With(carrier) = ride { carrier } else { id };
        let standing = borders.standing(&bodies.running()[&leader].state.pose, world);
        match ride {
            Ride::With(carrier) => convoys.entry(carrier).or_default().push(id),
            Ride::Chase(node) => chasing.push((id, Destination::Node(node))),
            Ride::Loose if standing != BorderPosition::Home => after.away.push((id, standing)),
            Ride::Loose | Ride::Lost => {}
        }
        let (running, publisher) = bodies.running_and_publisher();
        after.report(&mut running[&id], before.as_ref(), standing, publisher, world);
    }
    (convoys, chasing)
}

fn carry(
    world: &World,
    bodies: &mut Bodies,
    mirror: &Mirror,
    cx: &Context,
    id: EntityId,
    cannot_carry: impl Fn(EntityId) -> bool,
) -> Ride {
    let Some(mut attachment) = bodies.running()[&id].state.settings.attachment else {
        return Ride::Loose;
    };
    let is_due = bodies.running()[&id].state.tick + 1 >= attachment.from;
    let ride = match bodies.running().get(&attachment.carrier) {
        // Until then the two may be on different nodes, where this would not be known yet.
        Some(_) if cannot_carry(attachment.carrier) && !is_due => Ride::Lost,
        Some(_) if cannot_carry(attachment.carrier) => Ride::Loose,
        None if is_due && mirror.has_despawned(attachment.carrier) => Ride::Loose,
        Some(carrier) => {
            if carrier.has_teleported || bodies.running()[&id].state.is_carried() {
                let pose = carrier.state.pose;
                let has_teleported = carrier.has_teleported;
                follow(
                    (world, cx),
                    bodies.get_mut(id).expect(RUNS_HERE),
                    attachment,
                    pose,
                    has_teleported,
                );
            }
            Ride::With(attachment.carrier)
        }
        None => match whereabouts(bodies, mirror, attachment.carrier)
            .filter(|&node| node != cx.id && !cx.directory.is_dead(node))
        {
            _ if attachment.search == CarrierSearch::Lost(MAX_LOST_TICKS) => Ride::Loose,
            Some(node) => Ride::Chase(node),
            None => Ride::Lost,
        },
    };
    attachment.search = match (&ride, attachment.search) {
        (Ride::With(_), _) => CarrierSearch::Found,
        (_, CarrierSearch::Found) => CarrierSearch::Lost(1),
        (_, CarrierSearch::Lost(ticks)) => CarrierSearch::Lost(ticks + 1),
    };
    bodies.get_mut(id).expect(RUNS_HERE).state.settings.attachment =
        (!matches!(ride, Ride::Loose)).then_some(attachment);
    ride
}

fn whereabouts(bodies: &Bodies, mirror: &Mirror, carrier: EntityId) -> Option<ProcessId> {
    match bodies.frozen().get(&carrier) {
        Some(frozen) => frozen.next_node(),
        None => mirror.source_of(carrier),
    }
}

fn follow(
    (world, cx): (&World, &Context),
    held: &mut LocalBody,
    attachment: Attachment,
    carrier: Pose,
    has_teleported: bool,
) {
    let [x, y] = attachment.offset;
    let seat = Point { x: carrier.point.x.saturating_add(x), y: carrier.point.y.saturating_add(y) };
    let pose = held.state.pose;
    let is_far = pose.space != carrier.space
        || pose.point.distance_squared(seat) > squared(world.reach.saturating_mul(2));
    if has_teleported || is_far {
        world.relocate(&mut held.state, carrier.space, Spot::from(seat).seen_from(carrier.z));
        held.has_teleported = true;
    }
    // A wall between the two draws the passenger in.
    let seat = world.space(carrier.space).bounds.clamp(seat);
    let view = world.map_view(carrier.space, cx);
    let reached =
        view.map(|view| view.walk_line(carrier.footing(), seat).unwrap_or(carrier.footing()));
    let point = reached.map_or(seat, |it| it.point);
    let z = reached
        .filter(|_| view.is_some_and(|view| view.map.is_level()))
        .map_or(held.state.pose.z, |it| it.z);
    let is_aiming = held.state.steering.as_ref().is_some_and(|steering| steering.aim.is_some());
    let yaw = if is_aiming { pose.yaw } else { carrier.yaw };
    held.state.pose = Pose { point, z, velocity: carrier.velocity, yaw, ..held.state.pose };
    held.changed_since_look |= held.state.pose != pose;
}
