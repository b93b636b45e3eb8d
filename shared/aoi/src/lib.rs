//! Area of interest: cells, the feeds that nodes publish for them, and the mirror in which a
//! subscriber merges those feeds.

mod blocks;
mod cell;
mod feed;
mod grid;
mod masks;
mod mirror;
mod trails;

pub use cell::{Cell, CellRange, CellSize};
pub use feed::{
    AudibleEvent, Diff, Feed, FieldChange, Move, Removal, Sighting, Sound, Subscription,
};
pub use grid::{Grid, Marker, Slot};
pub use masks::Masks;
pub use mirror::{Mirror, MirroredBody};
pub use trails::PastPosition;
