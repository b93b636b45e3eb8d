//! The admin API: its types, the master's answers, and the HTTP around them.

mod accounts;
mod actions;
pub(crate) mod broadcasts;
mod content;
mod controls;
mod dashboard;
mod extract;
mod guard;
pub(crate) mod http;
mod inspection;
mod mail;
mod patches;
mod players;
mod records;
mod reports;
mod rights;
mod sanctions;
mod search;
mod sessions;
mod staff;
mod tables;

pub use crate::master::answers::{Refused, TicketOffer};
pub use mail::operator_mail;
