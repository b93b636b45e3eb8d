//! The admin API: its types, the master's answers, and the HTTP around them.

mod answers;
pub mod api;
mod books;
pub(crate) mod http;

pub use answers::{Offer, Refused};
