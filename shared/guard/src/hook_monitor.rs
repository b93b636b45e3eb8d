//! Which hook is running, for other threads to read: the watchdog, and the one that tells the master what
//! has ended the process.

use std::panic;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use worldmesh_base::id::{EntityId, KindId, RequestId};

macro_rules! hooks {
    ($($name:ident $text:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum Hook { $($name,)* }

        impl Hook {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }
        }
    };
}

hooks! {
    Spawn "spawn",
    Tick "tick",
    Step "step",
    Command "command",
    Message "message",
    Undelivered "undelivered",
    Refused "refused",
    Enter "enter",
    Leave "leave",
    Timer "timer",
    JourneyFailed "journey_failed",
    Renamed "renamed",
    Despawn "despawn",
    Login "login",
    Logout "logout",
    Chat "chat",
    JoinChannel "join_channel",
    NewPlayer "new_player",
    Migrate "migrate",
    CommandOpens "command_opens",
    MessageOpens "message_opens",
}

/// One call of a hook.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct HookCall {
    pub hook: Hook,
    /// [`Self::RECORD`] for a hook that is no body's.
    pub kind: KindId,
    pub entity: EntityId,
    /// The spawner's place that the body fills, which outlasts it. Without one, the entity again.
    pub spawn_slot: EntityId,
    /// The stored mail that it reads.
    pub mail: Option<RequestId>,
}

impl HookCall {
    pub const RECORD: KindId = KindId(u16::MAX);

    pub fn of_record(entity: EntityId, hook: Hook) -> Self {
        Self { hook, kind: Self::RECORD, entity, spawn_slot: entity, mail: None }
    }
}

/// One thread writes it, and any may read it.
#[derive(Debug, Default)]
pub struct HookMonitor {
    /// Odd during a call.
    beats: AtomicU64,
    /// From the lowest byte: the hook, whether there is mail, and the kind.
    what: AtomicU32,
    entity: AtomicU64,
    spawn_slot: AtomicU64,
    mail: [AtomicU64; 2],
    is_interrupted: AtomicBool,
}

impl HookMonitor {
    /// Rises as each call begins, and as it ends.
    pub fn beats(&self) -> u64 {
        self.beats.load(Relaxed)
    }

    /// The running call, with a number that no other has. It is exact only if the call stands still.
    pub fn running(&self) -> Option<(u64, HookCall)> {
        let beats = self.beats();
        let [hook, has_mail, kind @ ..] = self.what.load(Relaxed).to_le_bytes();
        let [high, low] = self.mail.each_ref().map(|half| u128::from(half.load(Relaxed)));
        let call = HookCall {
            hook: Hook::ALL[usize::from(hook)],
            kind: KindId(u16::from_le_bytes(kind)),
            entity: EntityId(self.entity.load(Relaxed)),
            spawn_slot: EntityId(self.spawn_slot.load(Relaxed)),
            mail: (has_mail == 1).then_some(RequestId(high << 64 | low)),
        };
        (beats % 2 == 1).then_some((beats, call))
    }

    /// Has the running call unwound when it next calls the engine.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Relaxed);
    }

    #[inline]
    pub fn check(&self) {
        if self.is_interrupted.load(Relaxed) {
            panic::resume_unwind(Box::new("it was stuck, and the watchdog has stopped it"));
        }
    }

    #[inline]
    pub(super) fn begin(&self, call: &HookCall) {
        let [low, high] = call.kind.0.to_le_bytes();
        let what = u32::from_le_bytes([call.hook as u8, call.mail.is_some().into(), low, high]);
        self.what.store(what, Relaxed);
        self.entity.store(call.entity.0, Relaxed);
        self.spawn_slot.store(call.spawn_slot.0, Relaxed);
        if let Some(RequestId(key)) = call.mail {
            self.mail[0].store((key >> 64) as u64, Relaxed);
            self.mail[1].store(key as u64, Relaxed);
        }
        self.is_interrupted.store(false, Relaxed);
        self.beats.store(self.beats() + 1, Relaxed);
    }

    /// Returns whether the call was interrupted.
    #[inline]
    pub(super) fn end(&self) -> bool {
        self.beats.store(self.beats() + 1, Relaxed);
        let was_interrupted = self.is_interrupted.load(Relaxed);
        self.is_interrupted.store(false, Relaxed);
        was_interrupted
    }
}
