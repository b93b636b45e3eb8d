//! The lobby, in a small game on a virtual cluster.

#![allow(clippy::unwrap_used)]

mod authoritative;
mod game;
mod hall;
mod hosted;
mod manual;
mod matcher;
mod queues;
mod relayed;
mod rooms;
