//! The map server: finds paths, so that no node spends its tick on a search.
//!
//! It keeps nothing that a node cannot ask again, so any number may run, and any may die.

mod areas;
mod jumps;
mod problems;
mod search;
mod server;

use worldmesh_base::geometry::Point;
use worldmesh_map::{NoPath, Path};

pub use problems::{Problem, length_of};
pub use search::GridPaths;
pub use server::MapServer;

/// Finds paths in one map. [`GridPaths`] does so on its tiles.
pub trait Pathfinder {
    /// A shortest path, with no wall between one waypoint and the next. The search takes what it
    /// spends from `budget`, in steps of about 10 ns, and gives up when none is left.
    fn find(&mut self, from: Point, to: Point, budget: &mut u32) -> Result<Path, NoPath>;
}
