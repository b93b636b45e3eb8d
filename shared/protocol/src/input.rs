//! What a client may ask of its body, and the body's account of what it has applied.

use glam::Vec2;
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{digest, scramble};

use crate::fields::Payload;

/// A body that has fallen behind its inputs catches up this many in one tick.
pub const MAX_INPUTS_PER_TICK: u32 = 2;
/// Commands take no step's place, up to this many in a tick. More wait.
pub const MAX_COMMANDS_PER_TICK: u32 = 4;
/// A client may be this many inputs ahead of its body. Beyond it, the client library refuses more
/// and the gateway ignores them until they are sent again.
pub const MAX_PENDING_INPUTS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum Input {
    Step(Step),
    /// To a point in the open world. Only for clients whose ticket allows it.
    Teleport(Point),
    /// A datagram only marks its place among the steps, and leaves it empty. The stream brings it.
    Command(Payload),
    /// Takes the place of a command that must not be sent again.
    Withdrawn,
}

/// One tick's worth of a player's intention.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Step {
    pub(crate) stick: [i8; 2],
    pub(crate) buttons: u16,
}

impl Step {
    /// A step towards `direction`, whose length is the share of full speed and is cut to 1.
    /// `None` if the direction is NaN or infinite.
    pub fn towards(direction: Vec2) -> Option<Self> {
        let within_square = direction / direction.abs().max_element().max(1.0);
        let stick = (within_square.clamp_length_max(1.0) * 127.0).round();
        direction.is_finite().then_some(Self { stick: [stick.x as i8, stick.y as i8], buttons: 0 })
    }

    /// The same step with buttons held. The game gives the bits their meaning.
    pub fn with_buttons(self, buttons: u16) -> Self {
        Self { buttons, ..self }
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
    pub count: u32,
    pub hash: u32,
}

impl InputLog {
    pub fn record(&mut self, number: u32, input: &Input) {
        let content = match *input {
            Input::Command(ref command) => digest(&command.0),
            Input::Withdrawn => 0,
            Input::Step(Step { stick: [x, y], buttons }) => {
                u64::from(x as u8) | u64::from(y as u8) << 8 | u64::from(buttons) << 16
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
        let forged = Step { stick: [i8::MIN, i8::MIN], buttons: 0 };
        assert!(forged.direction().length() <= 1.0 + f32::EPSILON);
    }
}
