//! A body as it travels between a node and its object server: in a grant, a checkpoint or a handoff.

use rkyv::{Archive, Deserialize, Serialize};

use crate::game::Random;
use crate::id::{EntityId, Incarnation, KindId, Session};
use crate::input::InputLog;
use crate::movement::Pose;
use crate::time::Tick;

/// A body may have this many timers running. Setting another fails.
pub const MAX_TIMERS: usize = 64;

/// Everything in a body but the game's own fields.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct BodyState {
    pub id: EntityId,
    pub kind: KindId,
    pub incarnation: Incarnation,
    /// The last tick simulated. Whoever holds the body next goes on from the one after.
    pub tick: Tick,
    pub pose: Pose,
    pub random: Random,
    pub timers: Vec<Timer>,
    pub radii: Radii,
    /// The markers that this watcher has been told of, in order of id.
    pub sight: Vec<EntityId>,
    /// Present for a player.
    pub steering: Option<Steering>,
}

impl BodyState {
    pub fn new(id: EntityId, kind: KindId, pose: Pose, tick: Tick) -> Self {
        Self {
            id,
            kind,
            incarnation: Incarnation::default(),
            tick,
            pose,
            random: Random::seeded(id.0),
            timers: Vec::new(),
            radii: Radii::default(),
            sight: Vec::new(),
            steering: None,
        }
    }

    /// Gives the body to `session`. A new session numbers its inputs from the start.
    pub fn steer_by(&mut self, session: Session) {
        if self.steering.is_none_or(|steering| steering.session != session) {
            self.steering = Some(Steering { session, inputs: InputLog::default(), credit: 0 });
        }
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Timer {
    pub tag: u32,
    /// Counted down by simulated ticks, so a timer waits while its player is away.
    pub ticks_left: u32,
}

/// Radii in grains that the game has set for this body. Each holds only where it is narrower than
/// its kind's or the world's.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Radii {
    pub watch: Option<i32>,
    pub view: Option<i32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Steering {
    pub session: Session,
    pub inputs: InputLog,
    /// Each tick earns one input, which holds a client to the pace of time.
    pub credit: u32,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Checkpoint {
    pub state: BodyState,
    pub fields: Fields,
}

/// A game's fields as MessagePack, by name, so that a save outlives the layout of a struct.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Fields(pub Vec<u8>);

#[derive(Debug, thiserror::Error)]
pub enum FieldsError {
    #[error("the fields cannot be encoded: {0}")]
    Encode(#[from] rmp_serde::encode::Error),
    #[error("the fields take {0} bytes, over the limit of {max}", max = Fields::MAX_BYTES)]
    TooLarge(usize),
    #[error("the saved fields do not fit this game: {0}")]
    Decode(#[from] rmp_serde::decode::Error),
}

impl Fields {
    pub const MAX_BYTES: usize = 256 * 1024;

    pub fn encode(fields: &impl serde::Serialize) -> Result<Self, FieldsError> {
        match rmp_serde::to_vec_named(fields)? {
            bytes if bytes.len() > Self::MAX_BYTES => Err(FieldsError::TooLarge(bytes.len())),
            bytes => Ok(Self(bytes)),
        }
    }

    pub fn decode<T: serde::de::DeserializeOwned>(&self) -> Result<T, FieldsError> {
        Ok(rmp_serde::from_slice(&self.0)?)
    }
}
