//! The map server: finds paths, so that no node spends its tick on a search.
//!
//! It keeps nothing that a node cannot ask again, so any number may run, and any may die.

mod areas;
mod funnel;
mod jumps;
mod level_search;
mod pathfinder;
mod problems;
mod search;
mod server;

pub use level_search::LevelPaths;
pub use pathfinder::Pathfinder;
pub use problems::{Problem, length_of, read_level_problems};
pub use search::GridPaths;
pub use server::MapServer;
