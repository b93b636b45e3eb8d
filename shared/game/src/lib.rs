//! What a game implements, and what its hooks are given.
//!
//! The engine holds no rule of any game, and knows none of its types: [`AnyGame`] is the edge where they are
//! erased. This crate knows nothing of processes, of the store or of Luau.

mod any_game;
pub mod assets;
mod behaviour;
mod body;
pub mod body_state;
mod client_schema;
mod data;
pub mod envelope;
mod extra;
mod hooks;
mod in_force;
mod job;
mod journey;
mod kind;
mod numbering;
mod population;
mod record;
mod record_kind;
mod record_rules;
mod rules;
mod save;
mod schedule;
mod schema;
mod service;
mod setup;
pub mod space;
pub mod tables;
mod transaction;
pub mod world;

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_config::SettingError;
use worldmesh_guard::outcome;

pub use any_game::AnyGame;
pub use behaviour::{Behaviour, BodyCall, Interpreter};
pub use body::{
    Body, BodyContext, BodyInternals, ClusterFacts, HookEffects, Neighbour, NeighbourInternals,
    SendingInternals, SensesInternals,
};
pub use data::Data;
pub use extra::{ExtraFields, ScriptFields, Untyped};
pub use hooks::{BodyHooks, RecordCommand, RecordHooks, RecordMessage};
pub use job::{Job, JobFailure, JobOutcome, JobRules, JobWork, job_input, job_outcome};
pub use journey::{Journey, JourneyError};
pub use kind::{Kind, KindRules, Watch};
pub use numbering::Numbering;
pub use outcome::{Abort, AbortInternals, Outcome, Refused, sendable};
pub use population::{NewBody, NewPlayer, Population, Spawn, Spawner, SpawnerRules};
pub use record::{RecordCall, RecordFields};
pub use record_kind::{MessageReader, RecordKind, RecordKindRules, RequestRate};
pub use rules::{RuleData, Rules};
pub use save::{Save, SaveInternals};
pub use schedule::{Due, Schedule};
pub use service::{LineFate, PlayerCall, Service};
pub use setup::{Basis, Extension, Setup};
pub use transaction::{
    Found, Holding, Lookup, NewJob, NewTimer, OpenRecord, PlayerInfo, Transaction,
    TransactionInternals, TransactionState, Violation, Whereabouts, Writes,
};
pub use worldmesh_base::random::{Random, RandomInternals, RandomKey};
pub use worldmesh_config::Scripts;
pub use worldmesh_guard::{
    Hook, HookCall, HookFailure, HookGuard, HookMonitor, SetAsideHook, SetAsideHooks,
    quieten_hook_panics,
};
pub use worldmesh_protocol::fields::{Any, Select};
pub use worldmesh_save::{FittedSave, Leftovers};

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
    /// What each player's record holds: whatever must never be lost or duplicated. [`Rules::record_kind`] adds other kinds.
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
    /// start-up, and again for each patch.
    fn rules(&self, config: &Self::Config) -> Result<Rules<Self>, SettingError>;

    /// Makes the body of a player who logs in for the first time.
    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self>;

    /// Declares a space's spawners. It runs with the rules, for the open world and for each zone and
    /// template, and must give the same answer in every process.
    fn populate(&self, _space: &mut Population<'_, Self>) {}

    /// Brings a save from a lower [`Self::SAVE_VERSION`] up to this one. Adding or removing a field
    /// needs no migration; a new name or type does. On an error the save is refused, and left as
    /// it is.
    fn migrate(&self, _save: &mut Save) -> Outcome {
        Ok(())
    }
}
