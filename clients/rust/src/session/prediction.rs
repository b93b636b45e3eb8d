//! Shows the player's inputs at once. Each snapshot says where the body stood after some input, and the
//! rest are played again from there. If that ends somewhere else, the prediction was wrong.

use worldmesh_base::geometry::{Point, Rect, units};
use worldmesh_base::id::SpaceId;
use worldmesh_map::Footing;
use worldmesh_map::movement::{Movement, Pose, Push, StepUse};
use worldmesh_protocol::Ground;
use worldmesh_protocol::input::{Input, Step};

use super::Session;
use crate::floors::KnownMap;
use crate::{Event, Me};

const WIDEST_WORLD: Rect =
    Rect { min: Point { x: -1 << 30, y: -1 << 30 }, max: Point { x: 1 << 30, y: 1 << 30 } };

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Prediction {
    space: SpaceId,
    point: Point,
    z: i32,
    push: Push,
}

impl Session {
    /// Where the body will stand after the pending inputs, if each step is taken at its speed. Draw the
    /// player here.
    pub fn predicted_position(&self) -> Point {
        self.predicted.point
    }

    /// Its height there, in units.
    pub fn predicted_z(&self) -> f32 {
        units(self.predicted.z) as f32
    }

    pub(super) fn predict(&self, mut from: Prediction, input: &Input) -> Prediction {
        let step = match *input {
            Input::Step(step) => step,
            Input::Teleport(to) => {
                let point = self.world.bounds.clamp(to);
                return Prediction { space: SpaceId::WORLD, point, ..from };
            }
            Input::Command(_) | Input::Withdrawn => return from,
        };
        let space = self.world.space(from.space);
        let movement = Movement { bounds: space.bounds, ..self.movement }.at_speed(self.me.speed);
        // No gateway puts a body outside its space, or that far out, but a step from there would be endless.
        let is_sane = space.bounds.contains(from.point) && WIDEST_WORLD.contains(from.point);
        let velocity = match from.push.take_step() {
            _ if self.me.is_carried || space.ground == Ground::Unknown || !is_sane => return from,
            StepUse::IsOwed => return from,
            StepUse::IsPushed => from.push.stride,
            StepUse::Walks => movement.stride(step.direction() * self.me.speed),
        };
        let mut pose = Pose { velocity, z: from.z, ..Pose::at(from.point) };
        movement.advance(&mut pose, self.floors.of(from.space));
        Prediction { point: pose.point, z: pose.z, ..from }
    }

    /// Whether the step would walk in a part of a level that has yet to come.
    pub(super) fn lacks_floor_for(&self, step: Step) -> bool {
        let Prediction { space, point, z, .. } = self.predicted;
        if self.world.space(space).ground != Ground::Mesh || self.me.is_carried {
            return false;
        }
        let Some(KnownMap::Level(mesh)) = self.floors.of(space) else { return true };
        let [x, y] = self.movement.at_speed(self.me.speed).stride(step.direction() * self.me.speed);
        let to = Point { x: point.x.saturating_add(x.into()), y: point.y.saturating_add(y.into()) };
        !WIDEST_WORLD.contains(point) || !mesh.knows_step(Footing { point, z }, to)
    }

    /// Takes in a new [`Me`]. `before` is the one before it, if there was one.
    pub(super) fn reconcile(&mut self, before: Option<Me>) {
        let me = self.me;
        let applied = me.inputs.last.saturating_sub(before.map_or(0, |before| before.inputs.last));
        self.pending.drain(..self.pending.len().min(applied as usize));
        let mut now =
            Prediction { space: me.space, point: me.position, z: self.own_z, push: me.push };
        for pending in &self.pending {
            now = self.predict(now, &pending.input);
        }

        // A player who stands still sends no steps, so the session sends those that a push is owed.
        let mut idle = Step::default();
        if let Some(aim) = self.last_step.aim() {
            idle = idle.with_aim(aim);
        }
        while now.push.steps_owed > 0 && self.add_input(Input::Step(idle)).is_ok() {
            now.push.take_step();
        }

        let was = std::mem::replace(&mut self.predicted, now);
        let Some(before) = before else { return };
        let is_teleport = before.teleports != me.teleports;
        let is_predicted = self.world.space(me.space).ground != Ground::Unknown;
        if (was.space, was.point) != (now.space, now.point) && (is_predicted || is_teleport) {
            self.emit(Event::Corrected { by: was.point.offset_to(now.point), is_teleport });
        }
    }
}
