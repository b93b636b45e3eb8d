//! The datagram that a gateway sends.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::Point;
use worldmesh_base::id::SpaceId;
use worldmesh_base::time::{Tick, Time};
use worldmesh_map::movement::{Pose, Push};

use crate::input::{Backlog, InputLog};
use crate::wire::{
    get_part, get_sint, get_tick, get_uint, put_bytes, put_part, put_sint, put_tick, put_uint,
    uint_size,
};
use crate::{Alias, Block, BlockEntry, BlockWriter, Ping, Update, WireError};

const SNAPSHOT: u8 = 1;
const OWN_BODY: u8 = 2;
const PUSH: u8 = 3;
const INPUT_LOG: u8 = 4;
const UPDATES: u8 = 5;
const BLOCK: u8 = 6;
const PONG: u8 = 7;

const CARRIED: u8 = 1;
const CONCEALED: u8 = 2;

/// What a client needs besides its pose to tell what its steps will do.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Gait {
    /// In units a second.
    pub speed: f32,
    pub is_carried: bool,
    /// Whether its masks hide it from anyone.
    pub is_concealed: bool,
    pub push: Push,
}

/// The client's own body, in full.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct OwnState {
    /// The tick that its node had run.
    pub tick: Tick,
    pub pose: Pose,
    /// How often it has been restored after a crash. It wraps.
    pub restores: u8,
    pub gait: Gait,
    /// Its count and its hash are 0 unless the client has asked for them.
    pub inputs: InputLog,
    pub backlog: Backlog,
}

/// What each of a tick's datagrams begins with.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Snapshot {
    /// Counts this connection's snapshots, from 1.
    pub number: u32,
    /// The gateway's tick.
    pub tick: Tick,
    /// Absent in a session without a body.
    pub own: Option<OwnState>,
}

/// Answers a ping with the cluster's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pong(pub Ping, pub Time);

impl Pong {
    pub fn encode(self) -> Vec<u8> {
        let Self(Ping(token), time) = self;
        let mut out = Vec::new();
        put_part(&mut out, PONG, |out| {
            out.put_u64_le(token);
            put_uint(out, time.0);
        });
        out
    }
}

/// Writes one tick's snapshots for one client. It keeps its buffers from one client to the next.
#[derive(Default)]
pub struct SnapshotWriter {
    tick: Tick,
    own: Vec<u8>,
    updates: Vec<u8>,
    blocks: Vec<u8>,
}

impl SnapshotWriter {
    /// The tag and the length of the updates.
    const UPDATES_HEADER_BYTES: usize = 3;
    /// The first part's tag and length, and the longest number.
    const NUMBER_BYTES: usize = 7;

    /// Sets what each of the next snapshots begins with.
    pub fn begin(&mut self, tick: Tick, own: Option<&OwnState>, has_input_log: bool) {
        self.tick = tick;
        self.own.clear();
        if let Some(own) = own {
            own.put(&mut self.own, tick, has_input_log);
        }
    }

    /// The most that a snapshot takes besides its updates and its blocks.
    #[inline]
    pub fn header_bytes(&self) -> usize {
        let first_part = Self::NUMBER_BYTES + uint_size(self.tick.0 as usize);
        first_part + self.own.len() + Self::UPDATES_HEADER_BYTES
    }

    /// The bytes of the updates and the blocks so far.
    #[inline]
    pub fn content_bytes(&self) -> usize {
        self.updates.len() + self.blocks.len()
    }

    #[inline(always)]
    pub fn add(&mut self, update: Update) {
        update.put(&mut self.updates);
    }

    /// An update of the usual size, for a body that has that entry at this very tick.
    #[inline(always)]
    pub fn add_entry(&mut self, alias: Alias, entry: BlockEntry) {
        self.updates.extend_from_slice(&Update::bytes_of_entry(alias, entry));
    }

    /// The same for many.
    #[inline(always)]
    pub fn add_entries(&mut self, entries: impl ExactSizeIterator<Item = (Alias, BlockEntry)>) {
        let start = self.updates.len();
        self.updates.resize(start + entries.len() * Update::USUAL_BYTES, 0);
        for (bytes, (alias, entry)) in
            self.updates[start..].as_chunks_mut().0.iter_mut().zip(entries)
        {
            *bytes = Update::bytes_of_entry(alias, entry);
        }
    }

    /// It takes no more than the block's size.
    pub fn add_block(&mut self, block: &BlockWriter) {
        match block.cheaper_updates() {
            Some(updates) => updates.for_each(|update| self.add(update)),
            None => put_part(&mut self.blocks, BLOCK, |out| block.put(out)),
        }
    }

    /// Adds the datagram to `out`, and starts another with the same header.
    pub fn finish(&mut self, number: u32, out: &mut Vec<u8>) {
        put_part(out, SNAPSHOT, |out| {
            put_uint(out, number.into());
            put_tick(out, self.tick);
        });
        out.put_slice(&self.own);
        if !self.updates.is_empty() {
            out.push(UPDATES);
            put_bytes(out, &self.updates);
            self.updates.clear();
        }
        out.append(&mut self.blocks);
    }
}

impl OwnState {
    fn put(&self, out: &mut Vec<u8>, now: Tick, has_input_log: bool) {
        let Self { tick, pose, restores, gait, inputs, backlog } = *self;
        put_part(out, OWN_BODY, |out| {
            put_sint(out, now.0.cast_signed() - tick.0.cast_signed());
            put_sint(out, pose.point.x);
            put_sint(out, pose.point.y);
            put_sint(out, pose.velocity[0]);
            put_sint(out, pose.velocity[1]);
            out.put_u16_le(pose.yaw);
            out.put_f32_le(gait.speed);
            put_uint(out, inputs.last.into());
            let required = out.len();
            let flag = |bit, is_set| if is_set { bit } else { 0 };
            let flags = flag(CARRIED, gait.is_carried) | flag(CONCEALED, gait.is_concealed);
            out.put_slice(&[backlog.waiting, pose.teleports, backlog.surplus, restores, flags]);
            put_uint(out, pose.space.0.into());
            put_sint(out, pose.z);
            // Only a value of 0 ends in a byte of 0.
            while out.len() > required && out.last() == Some(&0) {
                out.pop();
            }
        });
        if gait.push.holds_steps() {
            put_part(out, PUSH, |out| {
                put_sint(out, gait.push.stride[0]);
                put_sint(out, gait.push.stride[1]);
                put_uint(out, gait.push.ticks_left.into());
                put_uint(out, gait.push.steps_owed.into());
            });
        }
        if has_input_log {
            put_part(out, INPUT_LOG, |out| {
                put_uint(out, inputs.count.into());
                out.put_u32_le(inputs.hash);
            });
        }
    }

    fn get(bytes: &mut &[u8], now: Tick) -> Result<Self, WireError> {
        let tick = now.0.checked_sub_signed(get_sint(bytes)?).ok_or(WireError::Invalid("tick"))?;
        let point = Point { x: get_sint(bytes)?, y: get_sint(bytes)? };
        let velocity = [get_sint(bytes)?, get_sint(bytes)?];
        let yaw = bytes.try_get_u16_le()?;
        let speed = bytes.try_get_f32_le()?;
        if !(0.0..=f32::MAX).contains(&speed) {
            return Err(WireError::Invalid("speed"));
        }
        let inputs = InputLog { last: get_uint(bytes)?, ..InputLog::default() };
        let [waiting, teleports, surplus, restores, flags] =
            [(); 5].map(|()| bytes.try_get_u8().unwrap_or(0));
        let space = SpaceId(if bytes.is_empty() { 0 } else { get_uint(bytes)? });
        let z = if bytes.is_empty() { 0 } else { get_sint(bytes)? };
        let pose = Pose { space, point, z, velocity, yaw, pitch: 0, teleports };
        let gait = Gait {
            speed,
            is_carried: flags & CARRIED != 0,
            is_concealed: flags & CONCEALED != 0,
            push: Push::default(),
        };
        let backlog = Backlog { waiting, surplus };
        Ok(Self { tick: Tick(tick), pose, restores, gait, inputs, backlog })
    }
}

/// One datagram from a gateway, as a client reads it.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Datagram<'a> {
    pub snapshot: Option<Snapshot>,
    /// For [`Update::get`].
    pub updates: &'a [u8],
    pub blocks: Vec<Block<'a>>,
    pub pong: Option<Pong>,
}

impl<'a> Datagram<'a> {
    /// A part that needs an earlier one is ignored without it.
    pub fn decode(mut bytes: &'a [u8]) -> Result<Self, WireError> {
        let mut datagram = Self::default();
        while let Some((tag, mut part)) = get_part(&mut bytes)? {
            let part = &mut part;
            match (tag, &mut datagram.snapshot) {
                (SNAPSHOT, snapshot) => {
                    let number = get_uint(part)?;
                    *snapshot = Some(Snapshot { number, tick: get_tick(part)?, own: None });
                }
                (OWN_BODY, Some(Snapshot { tick, own, .. })) => {
                    *own = Some(OwnState::get(part, *tick)?)
                }
                (PUSH, Some(Snapshot { own: Some(own), .. })) => {
                    own.gait.push = Push {
                        stride: [get_sint(part)?, get_sint(part)?],
                        ticks_left: get_uint::<u64>(part)?.try_into().unwrap_or(Push::ENDLESS),
                        steps_owed: get_uint(part)?,
                    };
                }
                (INPUT_LOG, Some(Snapshot { own: Some(own), .. })) => {
                    own.inputs.count = get_uint(part)?;
                    own.inputs.hash = part.try_get_u32_le()?;
                }
                (UPDATES, Some(_)) => datagram.updates = part,
                (BLOCK, Some(_)) => datagram.blocks.push(Block::get(part)?),
                (PONG, _) => {
                    datagram.pong = Some(Pong(Ping(part.try_get_u64_le()?), Time(get_uint(part)?)))
                }
                _ => {}
            }
        }
        Ok(datagram)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MAX_DATAGRAM_BYTES, Placement};

    #[test]
    fn entries_that_are_added_together_are_read_one_by_one() {
        let entry = |alias: u16| BlockEntry::from_bits(u32::from(alias).wrapping_mul(0x9e37_79b9));
        let group = |first: u16| std::array::from_fn(|lane| entry(first + lane as u16));
        let singles = [16_383, 0, 700];
        let mut block = BlockWriter::default();
        block.restart(32, 0, BlockEntry::LONG_BYTES);
        assert!(block.add_whole_group(32, MAX_DATAGRAM_BYTES, group(32)));
        // It needs 64 bytes for its entries, and 4 for the mask up to its end.
        assert!(!block.add_whole_group(64, block.size() + 67, group(64)));
        assert!(block.add_whole_group(64, block.size() + 68, group(64)));

        let mut writer = SnapshotWriter::default();
        writer.add_entries(singles.iter().map(|&alias| (Alias(alias), entry(alias))));
        writer.add_block(&block);
        let mut bytes = Vec::new();
        writer.finish(1, &mut bytes);
        let Datagram { mut updates, blocks, .. } = Datagram::decode(&bytes).unwrap();
        let read = std::iter::from_fn(|| Update::get(&mut updates).ok());
        let update =
            |alias| Update { alias: Alias(alias), placement: Placement::of_entry(entry(alias), 0) };
        assert_eq!(
            Vec::from_iter(read.chain(blocks[0].updates())),
            Vec::from_iter(singles.into_iter().chain(32..48).chain(64..80).map(update))
        );
    }
}
