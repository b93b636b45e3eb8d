//! The traits behind which a game lives. The engine holds no rule of any game.

mod behaviour;
mod body;
mod guard;
mod hooks;
mod journey;
mod kind;
mod outcome;
mod population;
mod pulse;
mod random;
mod rules;
mod select;
mod set_aside;
mod setup;
mod transaction;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use behaviour::{Behaviour, Call};
pub use body::{Body, Effects, Neighbour, Turn};
pub use guard::{Failure, Guard, quieten_hook_panics};
pub use hooks::{BodyHooks, RecordCommand, RecordHooks, RecordMessage};
pub use journey::{Journey, JourneyError};
pub use kind::{Kind, KindRules, Watch};
pub(crate) use outcome::sendable;
pub use outcome::{Abort, Outcome, Refused};
pub use population::{NewPlayer, Population, Spawn, Spawner};
pub use pulse::{Hook, HookCall, Pulse};
pub use random::{Random, RandomKey};
pub use rules::{Laws, Rules};
pub use select::{Any, Select};
pub use set_aside::{SetAsideHook, SetAsideHooks};
pub use setup::Setup;
pub use transaction::{Dealings, Transaction};

use crate::config::SettingError;
use crate::fields::Save;

/// A game: its types, its rules, and what its world starts with. Give `()` for any type that it has
/// no use for.
///
/// What bodies do is in each kind's [`BodyHooks`], and what happens to valuables in the record's
/// [`RecordHooks`].
pub trait Game: Send + Sync + Sized + 'static {
    /// The keys under `[game]` in the configuration, with their defaults.
    type Config: Serialize + DeserializeOwned + Default + Send + Sync;
    /// What a client can ask of its body.
    type Command: Serialize + DeserializeOwned;
    /// What a body can be sent.
    type Message: Serialize + DeserializeOwned;
    /// What clients can be told.
    type Event: Serialize + DeserializeOwned;
    /// What each player's record holds: whatever must never be lost or duplicated.
    type Record: RecordHooks<Self>;

    /// A line of help for each key of [`Self::Config`], for the file that `init` writes.
    const CONFIG_HELP: &'static [(&'static str, &'static str)] = &[];
    /// Raise it when older saves need [`Self::migrate`]. Saves from a higher version are refused.
    const SAVE_VERSION: u32 = 0;
    /// Files for login servers to serve, each with its path, such as `index.html`. They are added to those
    /// of the playable page, and replace any of the same name.
    const PAGE: &'static [(&'static str, &'static [u8])] = &[];

    /// Scripts for `init` to write, each with its file's name.
    const STARTER_SCRIPTS: &'static [(&'static str, &'static str)] =
        &[("starter.luau", include_str!("starter.luau"))];

    /// A Tiled map that needs no other file, for `demo` to run on if the configuration leaves the
    /// world as it is.
    const DEMO_MAP: Option<&'static str> = None;

    /// Checks the configuration, and declares kinds, spaces and limits. Runs in every process at
    /// start-up.
    fn rules(&self, config: &Self::Config) -> Result<Rules<Self>, SettingError>;

    /// Makes the body of a player who logs in for the first time.
    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self>;

    /// Declares a space's spawners. It runs at start-up for the open world and for each zone and
    /// template, and must give the same answer in every process.
    fn populate(&self, _space: &mut Population<'_, Self>) {}

    /// Brings a save from a lower [`Self::SAVE_VERSION`] up to this one. Adding or removing a field
    /// needs no migration; a new name or type does. On an error the save is refused, and left as
    /// it is.
    fn migrate(&self, _save: &mut Save) -> Outcome {
        Ok(())
    }
}
