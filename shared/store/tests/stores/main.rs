//! One suite for both stores. `scripts/with-postgres cargo test --workspace --tests -- --ignored` runs
//! the half that needs a PostgreSQL server.

mod frames;
#[cfg(feature = "postgres")]
mod postgres;
mod samples;
#[cfg(feature = "postgres")]
mod scratch;
mod shared_data;
mod sqlite;
mod suite;
