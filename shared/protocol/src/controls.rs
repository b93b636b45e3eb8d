//! The datagram that a client sends.

use bytes::{Buf, BufMut};
use worldmesh_base::time::Tick;

use crate::WireError;
use crate::fields::Payload;
use crate::input::{Aim, Input, InputList, MAX_PENDING_INPUTS, SeenTick, Step, TimedInput};
use crate::wire::{
    get_part, get_point, get_tick, get_uint, put_part, put_point, put_tick, put_uint,
};

const RECEIPTS: u8 = 1;
const INPUTS: u8 = 2;
const PING: u8 = 3;

const NOTHING: u8 = 0;
const STEP: u8 = 1;
const AIMED_STEP: u8 = 2;
const COMMAND: u8 = 3;
const TELEPORT: u8 = 4;

/// What a client has applied.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Receipts {
    /// The number of the newest snapshot. The first is 1.
    pub newest: u32,
    /// Bit n stands for snapshot `newest - n`.
    pub recent: u64,
    /// The tick of the newest [`super::Changes`].
    pub changes: Tick,
}

impl Receipts {
    /// Notes a snapshot. False if it is no newer than the newest, and so must be dropped.
    pub fn accept(&mut self, number: u32) -> bool {
        let is_newer = number > self.newest;
        if is_newer {
            self.recent = self.recent.unbounded_shl(number - self.newest) | 1;
            self.newest = number;
        }
        is_newer
    }

    /// Whether that snapshot was applied, or `None` if it may still be on its way.
    pub fn fate_of(&self, number: u32) -> Option<bool> {
        self.newest.checked_sub(number).map(|age| self.recent.unbounded_shr(age) & 1 == 1)
    }
}

/// Asks for the cluster's time. It holds whatever the client wants back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ping(pub u64);

/// A client's receipts, and every input not yet seen applied.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Controls {
    pub receipts: Receipts,
    /// The number of the first of `inputs`, if there are any.
    pub first: u32,
    pub inputs: InputList,
    pub ping: Option<Ping>,
}

impl Controls {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(64);
        put_part(&mut out, RECEIPTS, |out| {
            put_uint(out, self.receipts.newest.into());
            out.put_u64_le(self.receipts.recent);
            put_tick(out, self.receipts.changes);
        });
        if !self.inputs.is_empty() {
            put_part(&mut out, INPUTS, |out| {
                put_uint(out, self.first.into());
                for input in &self.inputs {
                    put_input(out, input);
                }
            });
        }
        if let Some(Ping(token)) = self.ping {
            put_part(&mut out, PING, |out| out.put_u64_le(token));
        }
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let mut controls = Self::default();
        while let Some((tag, mut part)) = get_part(&mut bytes)? {
            let part = &mut part;
            match tag {
                RECEIPTS => {
                    controls.receipts = Receipts {
                        newest: get_uint(part)?,
                        recent: part.try_get_u64_le()?,
                        changes: get_tick(part)?,
                    };
                }
                INPUTS => {
                    controls.first = get_uint(part)?;
                    controls.inputs = get_inputs(part)?;
                }
                PING => controls.ping = Some(Ping(part.try_get_u64_le()?)),
                _ => {}
            }
        }
        Ok(controls)
    }
}

fn put_input(out: &mut Vec<u8>, TimedInput { input, seen }: &TimedInput) {
    match *input {
        Input::Step(Step { stick: [x, y], buttons, aim }) => {
            put_part(out, if aim.is_some() { AIMED_STEP } else { STEP }, |out| {
                out.put_u16_le(seen.0);
                out.put_i8(x);
                out.put_i8(y);
                out.put_u16_le(buttons);
                if let Some(Aim { yaw, pitch }) = aim {
                    out.put_u16_le(yaw);
                    out.put_i16_le(pitch);
                }
            })
        }
        Input::Command(_) => put_part(out, COMMAND, |out| out.put_u16_le(seen.0)),
        Input::Teleport(to) => put_part(out, TELEPORT, |out| {
            out.put_u16_le(seen.0);
            put_point(out, to);
        }),
        Input::Withdrawn => put_part(out, NOTHING, |_| {}),
    }
}

fn get_inputs(bytes: &mut &[u8]) -> Result<InputList, WireError> {
    let mut inputs = InputList::new();
    while let Some((tag, mut part)) = get_part(bytes)? {
        if inputs.len() == MAX_PENDING_INPUTS {
            return Err(WireError::Invalid("number of inputs"));
        }
        inputs.push(get_input(tag, &mut part)?);
    }
    Ok(inputs)
}

/// An input of an unknown sort keeps its number, and does nothing.
fn get_input(tag: u8, bytes: &mut &[u8]) -> Result<TimedInput, WireError> {
    if !matches!(tag, STEP | AIMED_STEP | COMMAND | TELEPORT) {
        return Ok(TimedInput { input: Input::Withdrawn, seen: SeenTick::default() });
    }
    let seen = SeenTick(bytes.try_get_u16_le()?);
    let input = match tag {
        COMMAND => Input::Command(Payload::default()),
        TELEPORT => Input::Teleport(get_point(bytes)?),
        _ => {
            let stick = [bytes.try_get_i8()?, bytes.try_get_i8()?];
            let mut step = Step { stick, buttons: bytes.try_get_u16_le()?, aim: None };
            if tag == AIMED_STEP {
                step.aim = Some(Aim::clamped(bytes.try_get_u16_le()?, bytes.try_get_i16_le()?));
            }
            Input::Step(step)
        }
    };
    Ok(TimedInput { input, seen })
}
