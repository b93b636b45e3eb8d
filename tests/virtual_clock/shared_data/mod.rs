//! Kinds of record, tables, watches, real time and jobs.

mod bodies;
pub mod hall;
mod hot_record;
mod jobs;
mod kinds;
mod manual;
mod planted;
mod releases;
mod tables;
mod timers;
mod watches;
