//! What the bodies' ticks leave for their node to do.

use worldmesh_aoi::Sighting;
use worldmesh_base::id::{EntityId, Epoch, ProcessId};
use worldmesh_base::table::Table;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Destination, OwnBody, OwnFields, ToGateway};
use worldmesh_game::body_state::BodyState;
use worldmesh_game::envelope::{Envelope, EnvelopeContent, Outgoing};
use worldmesh_game::world::World;
use worldmesh_game::{Behaviour, HookEffects};
use worldmesh_map::PathRequest;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Gait;
use worldmesh_protocol::fields::{FieldsError, pack};

use crate::borders::BorderPosition;
use crate::checkpoints::CheckpointTurn;
use crate::local_body::LocalBody;
use crate::publisher::Publisher;

#[derive(Default)]
pub struct TickOutput {
    pace: u8,
    checkpoint_turn: CheckpointTurn,
    pub spawns: Vec<(BodyState, Box<dyn Behaviour>)>,
    pub leaving: Table<EntityId, Destination>,
    /// Each with how it was shown before the tick.
    pub passengers: Table<EntityId, Option<Sighting>>,
    pub away: Vec<(EntityId, BorderPosition)>,
    /// Teleports, each with whether the body is handed off and whether it was shown before. They are
    /// published with the next tick, since that is the soonest that a distant node could.
    pub leaps: Vec<(Sighting, bool, bool)>,
    pub checkpoints: Vec<EntityId>,
    /// Those that wait for a path.
    pub questions: Vec<(EntityId, PathRequest)>,
    pub faults: Vec<(EntityId, FieldsError)>,
    /// Messages for bodies, each with its sender's epoch, and all else that bodies ask for.
    pub messages: Vec<(Epoch, Envelope)>,
    pub outgoing: Vec<(EntityId, Outgoing)>,
    own_bodies: Table<ProcessId, (Vec<OwnFields>, Vec<OwnBody>)>,
}

impl TickOutput {
    pub fn new(pace: u8, checkpoint_turn: CheckpointTurn) -> Self {
        Self { pace, checkpoint_turn, ..Self::default() }
    }

    /// Takes what the hooks of a body that stood at `pose` have asked for.
    #[inline]
    pub fn collect(
        &mut self,
        held: &LocalBody,
        pose: Pose,
        effects: &mut HookEffects,
        publisher: &mut Publisher,
        world: &World,
    ) {
        if effects.spawns.is_empty() && effects.outgoing.is_empty() && effects.events.is_empty() {
            return;
        }
        effects.room -= effects.spawns.len();
        for (id, kind, behaviour, spot) in effects.spawns.drain(..) {
            let pose = world.first_pose(pose.space, spot);
            self.spawns.push((BodyState::new(id, kind, pose, held.state.tick), behaviour));
        }
        for item in effects.outgoing.drain(..) {
            match item {
                Outgoing::Send(
                    envelope @ Envelope {
                        content: EnvelopeContent::Message(_) | EnvelopeContent::Refused(..),
                        ..
                    },
                ) => self.messages.push((held.epoch, envelope)),
                item => self.outgoing.push((held.state.id, item)),
            }
        }
        publisher.announce(effects.events.drain(..));
    }

    /// Tells subscribers and its own client what has become of a body that was shown as `before`.
    #[inline(always)]
    pub fn report(
        &mut self,
        held: &mut LocalBody,
        before: Option<&Sighting>,
        standing: BorderPosition,
        publisher: &mut Publisher,
        world: &World,
    ) {
        let id = held.state.id;
        let handed_off = standing == BorderPosition::OutOfReach;
        let has_new_fields = held.unpublished & world.kind(held.state.kind).public_fields != 0;
        let has_at_most_moved = |before: &&Sighting| {
            before.masks == held.state.settings.masks
                && !(has_new_fields || handed_off || held.has_teleported)
        };
        if held.is_shown(world) {
            if let Some(before) = before.filter(has_at_most_moved) {
                if before.pose != held.state.pose {
                    publisher.shift(held.sighting(), &mut held.entry_index);
                }
            } else if let Some(shown) = self.show(held, before, handed_off)
                && (before != Some(&shown) || has_new_fields)
            {
                publisher.place(shown, handed_off && !held.has_teleported, &mut held.entry_index);
                if let Err(error) = held.publish_fields(publisher, world) {
                    return self.faults.push((id, error));
                }
            }
        }
        if held.state.steering.is_some()
            && let Err(error) = self.tell_client(held, world)
        {
            return self.faults.push((id, error));
        }
        let has_lain_down = std::mem::take(&mut held.has_lain_down);
        let is_due = || {
            has_lain_down
                || held.state.settings.sleep.is_none() && self.checkpoint_turn.includes(id)
        };
        if held.is_durable(world) && is_due() || held.state.mailbox.needs_checkpoint() {
            self.checkpoints.push(id);
        }
        if let Some(question) = held.state.route.as_ref().and_then(|route| route.question()) {
            self.questions.push((id, question));
        }
    }

    /// How the body is shown in this tick. One that has teleported stays where it was until the next.
    fn show(
        &mut self,
        held: &LocalBody,
        before: Option<&Sighting>,
        handed_off: bool,
    ) -> Option<Sighting> {
        let now = held.sighting();
        if !held.has_teleported {
            return Some(now);
        }
        self.leaps.push((now, handed_off, before.is_some()));
        let before = *before?;
        // What was hidden there stays so.
        Some(if before.masks.is_concealed() {
            before
        } else {
            Sighting { pose: before.pose, ..now }
        })
    }

    fn tell_client(&mut self, held: &mut LocalBody, world: &World) -> Result<(), FieldsError> {
        let BodyState {
            steering: Some(ref steering), kind, incarnation, tick, pose, settings, ..
        } = held.state
        else {
            return Ok(());
        };
        let client = steering.session.client;
        let epoch = held.epoch;
        let untold = std::mem::take(&mut held.untold);
        let (fields, bodies) = self.own_bodies.entry(steering.session.gateway).or_default();
        let changed = untold & world.kind(kind).own_fields;
        if changed != 0 || untold == u64::MAX {
            fields.push(OwnFields {
                client,
                epoch,
                kind,
                packed: pack(held.behaviour.fields(), &world.kind(kind).field_numbers, changed)?,
            });
        }
        bodies.push(OwnBody {
            client,
            epoch,
            incarnation,
            tick,
            pose,
            gait: Gait {
                speed: world.movement_of(&held.state).top_speed,
                is_carried: held.state.is_carried(),
                is_concealed: settings.masks.is_concealed(),
                push: settings.push,
            },
            inputs: steering.inputs,
            backlog: steering.buffer.backlog(held.waiting_steps()),
            view_radius: settings.radii.view,
            masks: settings.masks,
            rectangles: settings.rectangles,
            pace: self.pace,
        });
        Ok(())
    }

    pub fn send_own_bodies(&mut self, cx: &mut Context) {
        for (gateway, (fields, bodies)) in self.own_bodies.drain(..) {
            if !fields.is_empty() {
                cx.send(gateway, ToGateway::OwnFields(fields));
            }
            cx.send(gateway, ToGateway::OwnBodies(bodies));
        }
    }
}
