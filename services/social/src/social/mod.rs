//! The services. Each is a kind of record without fields, whose one public record takes every player's requests.
//!
//! What a player has is in rows that the player's own record owns, and that the player's client watches. A request is
//! one transaction, so whatever it moves is in exactly one place after any crash. Timers are kept by each service's
//! clerks, which are further records of its kind.

pub mod client;
mod declare;
mod economy;
pub mod friends;
mod game;
mod groups;
pub mod guilds;
pub mod leaderboards;
pub mod mail;
pub mod market;
mod pace;
pub mod parties;
mod people;
mod refusals;
mod requests;
mod settings;

pub use declare::Services;
pub use economy::{Fees, Goods, Inventory, Label, Offer, Storable};
pub use game::{Choice, Item, SocialGame};
pub use groups::{ChatLine, Group, Invitation};
pub use people::{Person, Place, Presence, Who};
pub use requests::{Request, address_of};
pub use settings::Settings;

/// What the services do alike, for others that are built as they are.
pub mod support {
    pub use super::people::{open_other, person};
    pub use super::refusals::{check_room, check_text, conflict, forbidden, invalid, not_found};
    pub use super::requests::{
        MAIN, all_rows, caller, cancel_reminder, clerk_of, now_ms, put_for, remind, time_ms,
    };
}
