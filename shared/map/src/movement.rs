//! Where a body is, and the one pure function that moves it. Nodes run it, and a client can run it
//! to predict.

use std::f32::consts::TAU;

use glam::Vec2;
use worldmesh_base::geometry::{GRAINS_PER_UNIT, Point, Rect};
use worldmesh_base::id::SpaceId;
use worldmesh_base::time::TickRate;

use crate::Footing;

/// What bodies walk on: tiles, or a navmesh.
pub trait Surface {
    /// Where a step ends.
    fn step(&self, from: Footing, to: Point) -> Footing;
}

#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Pose {
    pub space: SpaceId,
    pub point: Point,
    pub z: i32,
    /// Grains a tick.
    pub velocity: [i16; 2],
    /// 65,536 to a full turn, from the x axis towards the y axis.
    pub yaw: u16,
    /// 256 to a full turn, upwards.
    pub pitch: i8,
    /// Changes with each jump: a teleport, a journey or a restore. It is a count and not a flag, so that a reader who skips ticks still notices.
    pub teleports: u8,
}

impl Pose {
    pub fn at(point: Point) -> Self {
        Self { point, ..Self::default() }
    }

    pub fn is_moving(&self) -> bool {
        self.velocity != [0, 0]
    }

    pub fn standing(space: SpaceId, Footing { point, z }: Footing) -> Self {
        Self { space, point, z, ..Self::default() }
    }

    #[inline]
    pub fn footing(&self) -> Footing {
        Footing { point: self.point, z: self.z }
    }

    pub fn teleport(&mut self, to: Footing) {
        Footing { point: self.point, z: self.z } = to;
        self.velocity = [0, 0];
        self.teleports = self.teleports.wrapping_add(1);
    }

    pub fn face(&mut self, direction: Vec2) {
        self.yaw = (direction.to_angle() / TAU * 65536.0) as i32 as u16;
    }

    #[inline]
    pub fn yaw_radians(&self) -> f32 {
        f32::from(self.yaw) / 65536.0 * TAU
    }
}

/// Movement that the game has imposed on a body, such as a knockback, a dash or a root.
///
/// Each of its ticks takes the place of one of a player's steps. If that step has not come, the push goes on, and
/// the step is owed: it moves nothing when it does come. So a body ends in the same place however late its steps
/// are, and a client that has heard of a push predicts all the rest of it.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Push {
    /// How far it moves the body in each tick, in grains.
    pub stride: [i16; 2],
    /// It is 0 for a body that is not being pushed.
    pub ticks_left: u16,
    /// Its ticks that have passed without a step.
    pub steps_owed: u8,
}

/// What becomes of one of a player's steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepUse {
    Walks,
    /// The body moves by the push's stride instead.
    IsPushed,
    /// The push has moved the body for this step already.
    IsOwed,
}

impl Push {
    /// As `ticks_left`: it lasts until the game ends it.
    pub const ENDLESS: u16 = u16::MAX;
    /// A client has room for no more inputs.
    const MAX_OWED: u8 = 64;

    /// Whether the player's next step will not be theirs to steer.
    pub fn holds_steps(&self) -> bool {
        self.ticks_left > 0 || self.steps_owed > 0
    }

    /// For each of a player's steps.
    pub fn take_step(&mut self) -> StepUse {
        if self.steps_owed > 0 {
            self.steps_owed -= 1;
            StepUse::IsOwed
        } else if self.ticks_left > 0 {
            self.count_tick();
            StepUse::IsPushed
        } else {
            StepUse::Walks
        }
    }

    /// Forgets a push whose ticks are over. Returns whether there was one that moved the body.
    #[inline]
    pub fn finish(&mut self) -> bool {
        let has_ended = self.ticks_left == 0 && self.stride != [0, 0];
        // Written only then, since a wider read of a value just written stalls the processor.
        if has_ended {
            self.stride = [0, 0];
        }
        has_ended
    }

    /// For a tick in which no step has moved the body. Returns whether the push does.
    #[inline]
    pub fn take_tick(&mut self, is_player: bool) -> bool {
        let moves = self.ticks_left > 0;
        if moves {
            self.count_tick();
            self.steps_owed = (self.steps_owed + u8::from(is_player)).min(Self::MAX_OWED);
        }
        moves
    }

    fn count_tick(&mut self) {
        self.ticks_left -= u16::from(self.ticks_left != Self::ENDLESS);
    }
}

/// The rules of movement in one space.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Movement {
    pub bounds: Rect,
    pub rate: TickRate,
    /// Units a second.
    pub top_speed: f32,
}

impl Movement {
    /// The longest step, in grains.
    pub fn top_stride(&self) -> i32 {
        (self.top_speed * self.grains_per_speed()).ceil() as i32
    }

    /// The same rules for a body that is no faster than `speed`.
    #[inline]
    pub fn at_speed(self, speed: f32) -> Self {
        Self { top_speed: speed.min(self.top_speed), ..self }
    }

    /// Sets the velocity from units a second, and turns to face that way.
    pub fn steer(&self, pose: &mut Pose, velocity: Vec2) {
        let stride = self.exact_stride(velocity);
        pose.velocity = [stride.x as i16, stride.y as i16];
        if pose.is_moving() {
            pose.face(stride);
        }
    }

    /// The grains that a velocity in units a second covers in a tick.
    pub fn stride(&self, velocity: Vec2) -> [i16; 2] {
        self.exact_stride(velocity).to_array().map(|part| part as i16)
    }

    /// The velocity is cut to the top speed, and one that is not finite means standing still.
    fn exact_stride(&self, velocity: Vec2) -> Vec2 {
        let longest = velocity.abs().max_element();
        let velocity = if !velocity.is_finite() {
            Vec2::ZERO
        } else if longest > self.top_speed {
            // Scaled down first, since the length of a huge vector overflows.
            velocity / longest * self.top_speed
        } else {
            velocity
        };
        velocity.clamp_length_max(self.top_speed) * self.grains_per_speed()
    }

    /// Takes one step. A wall, or the edge of the world, stops whatever part of the velocity meets it.
    pub fn advance(&self, pose: &mut Pose, floor: Option<&impl Surface>) {
        let (from, [dx, dy]) = (pose.point, pose.velocity.map(i32::from));
        let to = Point { x: from.x.saturating_add(dx), y: from.y.saturating_add(dy) };
        let to = self.bounds.clamp(to);
        match floor.filter(|_| to != from) {
            Some(floor) => {
                Footing { point: pose.point, z: pose.z } = floor.step(pose.footing(), to)
            }
            None => pose.point = to,
        }
        pose.velocity = [(pose.point.x - from.x) as i16, (pose.point.y - from.y) as i16];
    }

    /// The velocity in units a second.
    pub fn velocity_of(&self, pose: &Pose) -> Vec2 {
        Vec2::from(pose.velocity.map(f32::from)) / self.grains_per_speed()
    }

    fn grains_per_speed(&self) -> f32 {
        GRAINS_PER_UNIT as f32 / f32::from(self.rate.hz)
    }
}

#[cfg(test)]
mod tests {
    use worldmesh_base::geometry::squared;

    use super::*;

    fn one_step(from: Point, velocity: Vec2) -> (Movement, Pose) {
        let bounds = Rect::from_units([-10.0, -10.0, 10.0, 10.0]);
        let movement = Movement { bounds, rate: TickRate { hz: 20 }, top_speed: 8.0 };
        let mut pose = Pose::at(from);
        movement.steer(&mut pose, velocity);
        movement.advance(&mut pose, None::<&crate::Terrain>);
        (movement, pose)
    }

    #[test]
    fn a_velocity_that_is_not_finite_moves_nothing() {
        for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            assert_eq!(one_step(Point::default(), Vec2::new(bad, 1.0)).1, Pose::default());
        }
    }

    #[test]
    fn a_huge_velocity_is_cut_to_the_top_speed_and_keeps_its_direction() {
        for huge in [9.0, 1e9, f32::MAX] {
            let (movement, pose) = one_step(Point::default(), Vec2::new(huge, -huge));
            assert_eq!(pose.point, Point { x: 72, y: -72 });
            assert!(
                pose.point.distance_squared(Point::default()) <= squared(movement.top_stride())
            );
        }
    }

    #[test]
    fn the_edge_of_the_world_stops_a_body() {
        let corner = Point { x: 2559, y: -2560 };
        let (_, pose) = one_step(corner, Vec2::new(3.0, -3.0));
        assert_eq!(pose.point, corner);
        assert!(!pose.is_moving());
    }
}
