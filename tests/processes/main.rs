//! The command as its users run it: real processes, real sockets and a real store.

mod admin;
mod clients;
mod commands;
mod faults;
mod games;
mod harness;
mod lifecycle;
#[cfg(feature = "postgres")]
#[path = "../../store/tests/stores/scratch.rs"]
mod scratch;
mod stores;
