//! Shows the player's inputs at once. Each snapshot says where the body stood after some input, and the
//! rest are played again from there. If that ends somewhere else, the prediction was wrong.

use worldmesh_base::geometry::Point;
use worldmesh_base::id::SpaceId;
use worldmesh_map::movement::{Movement, Pose};
use worldmesh_protocol::input::Input;

use super::Session;
use crate::{Event, Me};

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Prediction {
    space: SpaceId,
    point: Point,
}

impl Prediction {
    pub fn at(me: &Me) -> Self {
        Self { space: me.space, point: me.position }
    }
}

impl Session {
    /// Where the body will stand after the pending inputs, if each step is taken at its speed. Draw the
    /// player here.
    pub fn predicted_position(&self) -> Point {
        self.predicted.point
    }

    pub(super) fn predict(&self, from: Prediction, input: &Input) -> Prediction {
        let speed = if self.me.is_carried { 0.0 } else { self.me.speed };
        let bounds = self.world.space(from.space).bounds;
        let mut pose = Pose::at(from.point);
        match *input {
            Input::Teleport(to) => {
                Prediction { space: SpaceId::WORLD, point: self.world.bounds.clamp(to) }
            }
            Input::Step(step) => {
                let movement = Movement { bounds, ..self.movement }.at_speed(speed);
                movement.steer(&mut pose, step.direction() * speed);
                movement.advance(&mut pose, self.floor_of(from.space));
                Prediction { point: pose.point, ..from }
            }
            Input::Command(_) | Input::Withdrawn => from,
        }
    }

    /// `before` is the body as the last snapshot had it, if there was one.
    pub(super) fn reconcile(&mut self, before: Option<Me>) {
        let now =
            self.pending.iter().fold(Prediction::at(&self.me), |from, it| self.predict(from, it));
        let was = std::mem::replace(&mut self.predicted, now);
        if let Some(before) = before.filter(|_| was != now) {
            let is_teleport = before.teleports != self.me.teleports;
            self.emit(Event::Corrected { by: was.point.offset_to(now.point), is_teleport });
        }
    }
}
