//! Area of interest: cells, the feeds that nodes publish for them, and the mirror in which a
//! subscriber merges those feeds.

mod cell;
mod feed;
mod grid;
mod mirror;
mod range;

pub use cell::{Cell, CellRange, CellSize};
pub use feed::{CellDiff, Departure, Feed, Move, Removal, Sighting, Subscription};
pub use grid::{Grid, Marker, Slot};
pub use mirror::{Mirror, Reflection};
pub use range::Range;
