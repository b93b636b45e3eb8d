//! The login server: signs accounts in over HTTP, keeps their characters, and hands out tickets as the
//! master gives seats.
//!
//! It holds nothing that the store or the master does not, so any number may run. It knows no rule of any
//! game.

mod characters;

mod driver;
mod guard;
mod jwt;
mod login_core;
mod page;
mod realms;
mod refusal;
mod server;
mod sign_in;
mod token;

pub use driver::{LoginResources, serve};
pub use jwt::Issuer;
pub use login_core::LoginCore;
