//! Worldmesh runs one continuous game world on many processes. A player never sees a border, and a
//! crowd that gathers in one square is spread over the nodes within seconds.
//!
//! A game implements [`Game`] and hands it to [`run`], which gives the whole command line:
//!
//! ```no_run
//! use serde::{Deserialize, Serialize};
//! use worldmesh::{Game, Kind, KindId, Random, Rect, Rules, SettingError, Spawn};
//!
//! const PLAYER: KindId = KindId(0);
//!
//! struct Meadow;
//!
//! #[derive(Default, Serialize, Deserialize)]
//! struct Nothing {}
//!
//! impl Game for Meadow {
//!     type Config = Nothing;
//!     type Fields = Nothing;
//!
//!     fn rules(&self, _: &Nothing) -> Result<Rules, SettingError> {
//!         Ok(Rules::new(5.0).kind(Kind::new(PLAYER, "player")))
//!     }
//!
//!     fn new_player(&self, bounds: Rect, _: &mut Random) -> Spawn<Nothing> {
//!         Spawn::new(PLAYER, bounds.centre(), Nothing {})
//!     }
//! }
//!
//! fn main() {
//!     worldmesh::run(Meadow)
//! }
//! ```

#![warn(missing_docs)]

mod cli;

pub use cli::run;
pub use worldmesh_client as client;
pub use worldmesh_client::{EntityId, KindId, Point, Rect, Step, Vec2};
pub use worldmesh_shared::config::SettingError;
pub use worldmesh_shared::game::{Body, Game, Kind, Neighbour, Random, Refused, Rules, Spawn};

/// Runs a game on a whole cluster in one process, on a virtual clock.
pub mod testing {
    pub use worldmesh_sim::scenario::{Action, Moment, Part};
    pub use worldmesh_sim::{BotId, Latency, Links, Report, Shape, VirtualCluster};
}
