//! The real cores on the virtual clock, one module for each behaviour.

mod bad_input;
mod balancing;
mod checkers;
mod handoff;
mod harness;
mod lifecycle;
mod views;
