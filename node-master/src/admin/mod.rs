//! The admin API: its types, the master's answers, and the HTTP around them.

mod accounts;
pub mod api;
mod books;
mod content;
mod controls;
mod dashboard;
mod extract;
mod guard;
pub(crate) mod http;
mod mail;
mod players;
mod sights;

pub use crate::master::answers::{Offer, Refused};
pub use http::MessageReader;
pub use mail::operator_mail;
