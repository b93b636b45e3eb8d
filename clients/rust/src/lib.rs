//! The Rust client for Worldmesh.
//!
//! Get an [`Invitation`] from a [`Login`] server or from your own backend, connect, and then send one
//! [`Step`] a tick while taking in what arrives:
//!
//! ```no_run
//! use worldmesh_client::{Client, Event, Login, Step, Vec2};
//!
//! async fn walk_east(url: &str) -> Result<(), Box<dyn std::error::Error>> {
//!     let account = Login::new(url).guest("Ann", "").await?;
//!     let ann = account.characters().await?[0].id;
//!     let invitation = account.enter(ann, |place| println!("{} in line", place.position)).await?;
//!     let mut client = Client::connect(&invitation).await?;
//!     let east = Step::towards(Vec2::X).unwrap_or_default();
//!     let mut ticks = tokio::time::interval(client.session().world().tick);
//!     loop {
//!         tokio::select! {
//!             _ = ticks.tick() => {
//!                 // A body that is far behind its inputs takes no more, and can skip a step.
//!                 client.session_mut().step(east).ok();
//!             }
//!             outcome = client.exchange() => outcome?,
//!         }
//!         while let Some(event) = client.session_mut().poll_event() {
//!             if let Event::Entered(entity) = event {
//!                 println!("{} is at {:?}", entity.id, entity.position.to_units());
//!             }
//!         }
//!     }
//! }
//! ```
//!
//! [`Session`] is the whole protocol without any I/O, and [`Client`] runs it over QUIC. Draw the player at
//! [`Session::predicted_position`], and others where an [`Interpolator`] puts them.
//!
//! To run a session over a transport of your own, write [`Hello::with_ticket`] to the stream, and gather what comes
//! back in a [`Deframer`] until [`Session::start`] gives a session. Then pass what arrives to
//! [`Session::handle_stream`] and [`Session::handle_datagram`], and send what [`Session::unwritten`] and
//! [`Session::poll_datagram`] give.

#![warn(missing_docs)]

mod bodies;
mod clock;
mod entity;
mod event;
mod interpolation;
mod login;
mod quic;
mod session;

pub use entity::{Entity, Me, WorldInfo};
pub use event::Event;
pub use glam::Vec2;
pub use interpolation::Interpolator;
pub use login::{Account, Character, Login, LoginError, QueuePlace};
pub use quic::{Client, Connector, Error};
pub use session::{ProtocolError, Resumption, SendError, Session};
pub use worldmesh_base::geometry::{Point, Rect};
pub use worldmesh_base::id::{EntityId, KindId, RequestId, SpaceId};
pub use worldmesh_protocol::Departure;
pub use worldmesh_protocol::Invitation;
pub use worldmesh_protocol::chat::{Channel, Line};
pub use worldmesh_protocol::fields::{DecodeError, Payload};
pub use worldmesh_protocol::input::{Input, InputLog, Step};
pub use worldmesh_protocol::{
    Borders, CloseReason, Deframer, FieldInfo, Hello, KindInfo, RequestError, SpaceInfo, Subject,
};
