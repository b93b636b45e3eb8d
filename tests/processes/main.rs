//! The command as its users run it: real processes, real sockets and a real store.

mod admin;
mod clients;
mod commands;
mod games;
mod harness;
mod lifecycle;
