//! The lobby is a kind of record without fields, whose one public record takes every player's requests, and whose clerks
//! keep the timers. Queues, rooms and matches are records that only it changes, and that their players watch.
//!
//! A player has at most one seat, which a queue or a room owns. A queue makes rooms of its tickets, and a room plays a
//! match. Whatever a crash can lose, such as a journey, is made good by the room's next roll call.

pub mod client;
mod game;
pub mod matcher;
mod matches;
mod queues;
mod requests;
mod rooms;
mod seats;
mod service;
mod settings;

pub use game::LobbyGame;
pub use matches::{
    IceServer, Match, MatchResult, Participant, Rating, Verdict, finish, finish_from_body,
};
pub use queues::{Queue, Wish};
pub use requests::{Message, Notice, Reply, Request};
pub use rooms::{
    Door, Filter, Invitation, Join, Listing, Member, NewRoom, Password, Phase, Room, Target,
};
pub use service::{Lobby, add_to};
pub use settings::{MatchKind, Mode, Role, Settings, Turn};
