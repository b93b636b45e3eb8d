//! One suite for both stores. `scripts/with-postgres cargo test --workspace --tests -- --ignored` runs
//! the half that needs a PostgreSQL server.

mod frames;
mod groups;
mod moderation;
mod people;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_urls;
mod samples;
#[cfg(feature = "postgres")]
mod scratch;
mod shared_data;
mod sqlite;
mod suite;
