//! The real cores on the virtual clock, one module for each behaviour.

mod admission;
mod bad_input;
mod balancing;
mod carrying;
mod chat;
mod checkers;
mod declarations;
mod failures;
mod fields;
mod guide;
mod handoff;
mod harness;
mod hooks;
mod lab;
mod letters;
mod lifecycle;
mod probe;
mod races;
mod reconnecting;
mod rectangles;
mod referee;
mod saves;
mod spaces;
mod spawners;
mod transactions;
mod views;
