//! The gateway: holds clients' connections, checks, limits and forwards what they send, and filters
//! its mirror into each client's view.
//!
//! It knows no rule of any game, and holds no state that anything else depends on.

mod budget;
mod builder;
mod channels;
mod chat_credit;
mod connection;
mod driver;
mod evacuation;
mod gateway;
mod inputs;
mod lost_logins;
mod missing;
mod outbox;
mod pending_notes;
mod player;
mod rectangles;
mod relays;
mod requests;
mod sent_chat;
mod sent_chunks;
mod subscriptions;
mod tick_events;
mod tick_lag;
mod view;
mod visibility;
mod watches;
mod welcome;

pub use driver::{ReadySockets, Sockets, serve};
pub use gateway::{Effect, Gateway, JobRunner};
pub use view::VIEWS_FOR_A_JOB;
