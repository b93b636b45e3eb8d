//! Worldmesh runs one continuous game world on many processes. A player never sees a border, and a
//! crowd that gathers in one square is spread over the nodes within seconds.
//!
//! A game implements [`Game`] and hands it to [`run`], which gives the whole command line:
//!
//! ```no_run
#![doc = include_str!("../examples/minimal.rs")]
//! ```
//!
//! | to | see |
//! |---|---|
//! | declare kinds, their fields, and who sees them | [`Fields`], [`Kind`], [`Rules`] |
//! | make bodies act | [`BodyHooks`], [`Body`] |
//! | keep gold and items safe | [`RecordHooks`], [`Transaction`] |
//! | share data: guilds, markets, leaderboards | [`RecordKind`], [`Table`], [`Query`] |
//! | act at a real time, or call a web service | [`Transaction::set_timer`], [`Job`] |
//! | add dungeons, zones and spawners | [`Space`], [`Journey`], [`Population`] |
//! | walk around walls, and use a map's objects | [`Map`], [`Body::walk_to`] |
//! | read designers' tables | [`Rules::data`], [`Data`] |
//! | change what is saved | [`Game::migrate`], [`Save`] |
//! | write a client | [`client`] |
//! | test the game, and put it under load | [`testing`], [`run_with`] |

#![warn(missing_docs)]

mod cli;

/// A crowd's views fit no cache, and this allocator's huge pages make each miss cheaper.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub use cli::{run, run_with};
pub use worldmesh_client as client;
pub use worldmesh_client::{Aim, Channel, EntityId, Point, Rect, Step, Vec2};
pub use worldmesh_config::SettingError;
pub use worldmesh_game::Save;
pub use worldmesh_game::space::Space;
pub use worldmesh_game::tables::{Index, Page, Query, Table};
pub use worldmesh_game::{
    Abort, Any, Body, BodyHooks, Data, Due, Game, Job, Journey, JourneyError, Kind, LineFate,
    Neighbour, NewPlayer, Outcome, PlayerInfo, Population, Random, RecordHooks, RecordKind,
    Refused, Rules, Select, Service, Spawn, Spawner, Transaction,
};
pub use worldmesh_macros::Fields;
pub use worldmesh_map::{Map, MapObject, Spot, Way};
pub use worldmesh_protocol::fields::{Fields, Payload};
pub use worldmesh_protocol::relay::Relay;

/// The rules for characters' names, for whatever else players name.
pub mod names {
    pub use worldmesh_accounts::{check_name as check, fold, likenesses};
}

/// Runs a game on a whole cluster in one process, on a virtual clock, and gives it bots and
/// scenarios of its own.
pub mod testing {
    pub use worldmesh_bots::scenario::{Action, Bot, Moment, Part, Scenario, Stage, StandIn};
    pub use worldmesh_bots::{
        Audit, Books, BooksError, FirstIncident, Latency, LogEntry, LogParty, Report, Values,
    };
    pub use worldmesh_testkit::{BotId, Fault, Links, MessageState, Seen, Shape, VirtualCluster};
}

/// What `#[derive(Fields)]` refers to.
#[doc(hidden)]
pub mod derived {
    pub use worldmesh_protocol::fields::{Audience, Field, TypeProbe, Value, copy_change};
}
