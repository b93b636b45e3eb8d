//! What a client may ask of its body, and the body's account of what it has applied.

use std::f32::consts::TAU;

use glam::Vec2;
use smallvec::SmallVec;
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{digest, scramble};
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Pose;

use crate::fields::Payload;

/// A body that has fallen behind its inputs catches up this many in one tick.
pub const MAX_INPUTS_PER_TICK: u32 = 2;
/// Commands take no step's place, up to this many in a tick. More wait.
pub const MAX_COMMANDS_PER_TICK: u32 = 4;
/// A client may be this many inputs ahead of its body. Beyond it, the client library refuses more
/// and the gateway ignores them until they are sent again.
pub const MAX_PENDING_INPUTS: usize = 64;

/// One thing that a player asks of their body.
#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum Input {
    /// One tick's movement.
    Step(Step),
    /// To a point in the open world. Only for clients whose ticket allows it.
    Teleport(Point),
    /// A datagram only marks its place among the steps, and leaves it empty. The stream brings it.
    Command(Payload),
    /// Takes the place of a command that must not be sent again.
    Withdrawn,
}

impl Input {
    /// Whether it takes one of the body's ticks.
    pub fn is_move(&self) -> bool {
        matches!(self, Self::Step(_) | Self::Teleport(_))
    }
}

/// An input, with the tick that the player was looking at as they gave it.
#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct TimedInput {
    pub input: Input,
    pub seen: SeenTick,
}

/// The low 16 bits of a tick.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct SeenTick(pub u16);

impl SeenTick {
    /// How many ticks before `now` it is. One that is after `now` counts as `now`.
    pub fn age_at(self, now: Tick) -> u16 {
        (now.0 as u16).wrapping_sub(self.0).cast_signed().max(0).cast_unsigned()
    }
}

/// The steps that have reached a body, and that it has yet to take.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Backlog {
    pub waiting: u8,
    /// Those of them that it neither needs against jitter nor may catch up on. The client skips so many.
    pub surplus: u8,
}

/// Inputs in their order. As many as are usually under way take no allocation.
pub type InputList = SmallVec<[TimedInput; 3]>;

/// Where a player is looking.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Aim {
    /// Both have 65,536 to a turn.
    pub(crate) yaw: u16,
    pub(crate) pitch: i16,
}

impl Aim {
    const TURN: f32 = 65536.0;
    const STRAIGHT_UP: i16 = 1 << 14;

    /// Both are in radians: `yaw` from the x axis towards the y axis, and `pitch` upwards, which is cut to a
    /// quarter turn either way. `None` if either is NaN or infinite.
    pub fn new(yaw: f32, pitch: f32) -> Option<Self> {
        let scaled = |radians: f32| (f64::from(radians) / std::f64::consts::TAU * 65536.0).round();
        let aim = Self::clamped(scaled(yaw).rem_euclid(65536.0) as u16, scaled(pitch) as i16);
        (yaw.is_finite() && pitch.is_finite()).then_some(aim)
    }

    pub(crate) fn clamped(yaw: u16, pitch: i16) -> Self {
        Self { yaw, pitch: pitch.clamp(-Self::STRAIGHT_UP, Self::STRAIGHT_UP) }
    }

    /// In radians, from the x axis towards the y axis.
    pub fn yaw(self) -> f32 {
        f32::from(self.yaw) / Self::TURN * TAU
    }

    /// In radians, upwards.
    pub fn pitch(self) -> f32 {
        f32::from(self.pitch) / Self::TURN * TAU
    }

    /// Its way along the ground, as a vector of length 1.
    pub fn direction(self) -> Vec2 {
        Vec2::from_angle(self.yaw())
    }
}

/// Makes a body look where its player does.
pub fn turn_to(pose: &mut Pose, aim: Aim) {
    pose.yaw = aim.yaw;
    pose.pitch = (aim.pitch / 256) as i8;
}

/// One tick's worth of a player's intention.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Step {
    pub(crate) stick: [i8; 2],
    pub(crate) buttons: u16,
    pub(crate) aim: Option<Aim>,
}

impl Step {
    /// A step towards `direction`, whose length is the share of full speed and is cut to 1.
    /// `None` if the direction is NaN or infinite.
    pub fn towards(direction: Vec2) -> Option<Self> {
        let within_square = direction / direction.abs().max_element().max(1.0);
        let stick = (within_square.clamp_length_max(1.0) * 127.0).round();
        direction
            .is_finite()
            .then_some(Self { stick: [stick.x as i8, stick.y as i8], ..Self::default() })
    }

    /// The same step with buttons held. The game gives the bits their meaning.
    pub fn with_buttons(self, buttons: u16) -> Self {
        Self { buttons, ..self }
    }

    /// The same step, looking that way. Without an aim, a body faces where it walks.
    pub fn with_aim(self, aim: Aim) -> Self {
        Self { aim: Some(aim), ..self }
    }

    /// Where the player is looking, if the client says.
    pub fn aim(self) -> Option<Aim> {
        self.aim
    }

    /// Where the player wants to go. Its length is at most 1, whatever the client sent.
    pub fn direction(self) -> Vec2 {
        (Vec2::from(self.stick.map(f32::from)) / 127.0).clamp_length_max(1.0)
    }

    /// The buttons held.
    pub fn buttons(self) -> u16 {
        self.buttons
    }
}

/// Travels in the body, and lets a client prove that each input applied once and in order.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct InputLog {
    /// The number of the last input applied. The first of a session is 1.
    pub last: u32,
    /// How many have been applied.
    pub count: u32,
    /// Of those inputs, in their order.
    pub hash: u32,
}

impl InputLog {
    /// Adds an input.
    pub fn record(&mut self, number: u32, input: &Input) {
        let content = match *input {
            Input::Command(ref command) => digest(&command.0),
            Input::Withdrawn => 0,
            Input::Step(Step { stick: [x, y], buttons, aim }) => {
                let Aim { yaw, pitch } = aim.unwrap_or_default();
                u64::from(x as u8)
                    | u64::from(y as u8) << 8
                    | u64::from(buttons) << 16
                    | u64::from(yaw) << 32
                    | u64::from(pitch as u16) << 48
            }
            Input::Teleport(to) => !(u64::from(to.x as u32) | u64::from(to.y as u32) << 32),
        };
        let before = u64::from(self.hash) << 32 | u64::from(number);
        self.hash = scramble(scramble(before) ^ content) as u32;
        self.count = self.count.wrapping_add(1);
        self.last = number;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_refuses_nan_and_infinity() {
        assert_eq!(Step::towards(Vec2::new(f32::NAN, 0.0)), None);
        assert_eq!(Step::towards(Vec2::new(0.0, f32::INFINITY)), None);
    }

    #[test]
    fn no_stick_is_longer_than_one() {
        assert_eq!(Step::towards(Vec2::new(f32::MAX, 0.0)).unwrap().direction(), Vec2::X);
        let forged = Step { stick: [i8::MIN, i8::MIN], ..Step::default() };
        assert!(forged.direction().length() <= 1.0 + f32::EPSILON);
    }
}
