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
//! To play over a transport of your own, use a [`Connection`]. It enters, resumes and changes gateways without any
//! I/O, and holds the session.

#![warn(missing_docs)]

mod bodies;
mod clock;
mod connection;
mod entity;
mod error;
mod event;
mod floors;
mod interpolation;
mod login;
mod quic;
mod session;
mod watched;

pub use connection::{Action, Connection};
pub use entity::{Entity, Me, WorldInfo};
pub use error::Error;
pub use event::Event;
pub use floors::FloorPolygon;
pub use glam::Vec2;
pub use interpolation::Interpolator;
pub use login::{Account, Character, Login, LoginError, QueuePlace, Realm};
pub use quic::{Client, Connector};
pub use session::{ProtocolError, SendError, Session};
pub use watched::Watched;
pub use worldmesh_base::geometry::{Point, Rect};
pub use worldmesh_base::id::{EntityId, KindId, RequestId, SpaceId};
pub use worldmesh_map::movement::Push;
pub use worldmesh_protocol::Departure;
pub use worldmesh_protocol::Invitation;
pub use worldmesh_protocol::chat::{Channel, Line};
pub use worldmesh_protocol::fields::{DecodeError, Payload};
pub use worldmesh_protocol::input::{Aim, Input, InputLog, Step};
pub use worldmesh_protocol::relay::{Frame, Mismatch};
pub use worldmesh_protocol::{
    Borders, CloseReason, Credential, Deframer, FieldInfo, Ground, Hello, KindInfo, Member,
    MessageTypes, RecordKindInfo, RequestError, SpaceInfo, Subject, TableInfo, TypeForm, TypeInfo,
    Variant,
};
