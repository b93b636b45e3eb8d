//! The admin API's routes, and the HTTP around them.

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
