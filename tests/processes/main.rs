//! The command as its users run it: real processes, real sockets and a real store.

mod accounts;
mod admin;
mod admission;
mod clients;
mod commands;
mod desk;
mod faults;
mod games;
mod harness;
mod hooks;
mod jwt;
mod leaks;
mod lifecycle;
mod lobby;
mod machines;
mod moderation;
mod operations;
mod realms;
#[cfg(feature = "postgres")]
#[path = "../../shared/store/tests/stores/scratch.rs"]
mod scratch;
#[cfg(feature = "luau")]
mod scripts;
#[cfg(feature = "luau")]
mod shared_data;
mod social;
mod stores;
mod strangers;
mod tls;
mod transports;
