//! A body as it travels between a node and its object server: in a grant, a checkpoint or a handoff.

use std::num::NonZeroI32;

use rkyv::{Archive, Deserialize, Serialize};
use thin_vec::ThinVec;
use worldmesh_aoi::{Masks, Sighting};
use worldmesh_base::id::{EntityId, Epoch, Incarnation, KindId, Login, Session, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::sparse::Sparse;
use worldmesh_base::time::Tick;
use worldmesh_map::movement::{Pose, Push};
use worldmesh_map::{Route, Spot};
use worldmesh_protocol::input_state::InputState;

use crate::envelope::Mailbox;
pub use crate::outcome::MAX_TIMERS;
use crate::{FittedSave, Hook, HookCall, Random};

/// Everything in a body but the game's own fields. What most bodies lack takes one word.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct BodyState {
    pub id: EntityId,
    pub kind: KindId,
    pub incarnation: Incarnation,
    pub life: LifeStage,
    /// The last tick simulated. Whoever holds the body next goes on from the one after.
    pub tick: Tick,
    pub pose: Pose,
    pub random: Random,
    pub timers: ThinVec<Timer>,
    pub settings: BodySettings,
    /// The markers that this watcher has been told of, in order of id.
    pub sight: ThinVec<EntityId>,
    /// Present for a player.
    pub steering: Option<Box<InputState>>,
    pub mailbox: Sparse<Mailbox>,
    /// Present while a wall stands between it and where it is walking to.
    pub route: Option<Box<Route>>,
    /// While it is in an instance: where it came from.
    pub exit: Option<Box<(SpaceId, Spot)>>,
    /// The bodies that were handed over with it, and that it waits for.
    pub convoy: ThinVec<EntityId>,
    /// The spawner's place that it fills.
    pub spawn_slot: Option<EntityId>,
}

/// No one sees a body until its spawn hook has run, since that hook may hide it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum LifeStage {
    Unborn,
    /// It has been in the world before.
    Returning,
    Alive,
}

impl BodyState {
    #[inline]
    pub fn call_of(&self, hook: Hook) -> HookCall {
        let spawn_slot = self.spawn_slot.unwrap_or(self.id);
        HookCall { hook, kind: self.kind, entity: self.id, spawn_slot, mail: None }
    }

    pub fn new(id: EntityId, kind: KindId, pose: Pose, tick: Tick) -> Self {
        Self {
            id,
            kind,
            incarnation: Incarnation::default(),
            life: LifeStage::Unborn,
            tick,
            pose,
            random: Random::seeded(id.0),
            timers: ThinVec::new(),
            settings: BodySettings::default(),
            sight: ThinVec::new(),
            steering: None,
            mailbox: Sparse::default(),
            route: None,
            exit: None,
            convoy: ThinVec::new(),
            spawn_slot: None,
        }
    }

    #[inline]
    pub fn sighting(&self, epoch: Epoch) -> Sighting {
        Sighting {
            id: self.id,
            kind: self.kind,
            epoch,
            pose: self.pose,
            masks: self.settings.masks,
        }
    }

    /// Tells this tick of this body from every other.
    pub fn origin(&self) -> [u64; 3] {
        [self.id.0, self.tick.0, self.incarnation.0.into()]
    }

    /// Whether it moves as one with a carrier just now.
    #[inline]
    pub fn is_carried(&self) -> bool {
        self.settings.attachment.is_some_and(|attachment| attachment.from <= self.tick)
    }

    #[inline]
    pub fn senses_height(&self, z: i32) -> bool {
        self.settings.sensed_height == 0
            || self.pose.z.abs_diff(z) < self.settings.sensed_height.into()
    }

    /// Where it would stand if it left the world now and came back.
    pub fn lasting_place(&self) -> (SpaceId, Spot) {
        self.exit
            .as_deref()
            .copied()
            .unwrap_or((self.pose.space.main(), self.pose.footing().spot()))
    }

    /// For a body that goes on from a checkpoint or a save. Its count of jumps leaps, to pass any teleport that has
    /// been lost with its node.
    pub fn mark_restored(&mut self) {
        let leap = 16 * (1 + self.incarnation.0 % 15) as u8;
        self.pose.teleports = self.pose.teleports.wrapping_add(leap);
    }

    /// Gives the body to `session`. A login that has resumed goes on with its inputs, and a new one starts afresh.
    pub fn steer_by(&mut self, session: Session, login: Login) {
        match &mut self.steering {
            Some(steering) if steering.session == session => {}
            Some(steering) if steering.login.first == login.first => {
                steering.session = session;
                steering.login = login;
                steering.buffer.note_new_route();
            }
            steering => {
                *steering = Some(InputState::new(session, login).into());
                self.settings.push.steps_owed = 0;
            }
        }
    }
}

#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Timer {
    pub name: String,
    /// Counted down by simulated ticks, so a timer waits while its player is away.
    pub ticks_left: u32,
    /// How long it was set for. It is 0 in a save from before that was kept.
    #[serde(default)]
    pub delay_ticks: u32,
}

/// What hooks have told the engine about this body. Only the radii are saved: the spawn hook sets
/// the rest each time that the body enters the world.
#[derive(Debug, Default, Clone, Copy, PartialEq, Archive, Serialize, Deserialize)]
pub struct BodySettings {
    pub radii: Radii,
    pub masks: Masks,
    /// In units a second, if it is not its kind's.
    pub speed: Option<f32>,
    pub push: Push,
    pub rectangles: RectangleLimit,
    pub attachment: Option<Attachment>,
    /// While it sleeps: how near a player must come to wake it, in grains.
    pub sleep: Option<NonZeroI32>,
    /// It senses only bodies that are less than so many grains above or below it. With 0 it senses all.
    pub sensed_height: u16,
}

/// What a player's client may watch beyond its view.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct RectangleLimit {
    pub count: u8,
    /// In grains.
    pub side: i32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Attachment {
    pub carrier: EntityId,
    /// From the carrier, in grains.
    pub offset: [i32; 2],
    /// The first tick in which the two move as one. The ticks before bring them to one node.
    pub from: Tick,
    pub search: CarrierSearch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum CarrierSearch {
    Found,
    /// The carrier has been nowhere to be found for so many ticks.
    Lost(u8),
}

/// Radii in grains that the game has set for this body. Each holds only where it is narrower than
/// its kind's or the world's.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Radii {
    pub watch: Option<i32>,
    pub view: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Checkpoint {
    pub state: Box<BodyState>,
    pub content: FittedSave,
}
