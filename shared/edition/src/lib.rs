//! An edition is all that a cluster runs besides its builds: the settings, the scripts, the data files, the maps and the catalog.
//!
//! This crate drafts the next one, says what that changes or why it cannot be, and packs it for other processes. It knows nothing
//! of how a cluster switches.

mod changes;
mod draft;
mod packing;
mod removal;

pub use draft::{Draft, Patch, Source};
pub use packing::{pack, prepare, unpack};
pub use removal::{Usage, check_build};

/// Runs what calls the game's `rules` and `populate`, which must not end a process that has players.
fn without_panics<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(format!("the game has panicked: {}", text.unwrap_or("it gave no reason")))
    })
}
