//! The admin API: its types, the master's answers, and the HTTP around them.

mod accounts;
mod answers;
pub mod api;
mod books;
mod content;
pub(crate) mod http;
mod players;

pub use answers::{Offer, Refused};
pub use http::MessageReader;
