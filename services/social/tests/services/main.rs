//! The services, in a small game on a virtual cluster.

#![allow(clippy::unwrap_used)]

mod crashes;
mod friends;
mod game;
mod guilds;
mod hooks;
mod leaderboards;
mod mail;
mod manual;
mod market;
mod parties;
mod town;
