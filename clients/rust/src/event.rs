//! What a client is told as it happens.

use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_protocol::chat::Line;
use worldmesh_protocol::fields::Payload;
use worldmesh_protocol::relay::Frame;
use worldmesh_protocol::{Answer, Departure, RequestError, Subject};

use crate::{Entity, Vec2};

/// Something that has happened. The session already shows its effect.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A body has come into view, with its fields.
    Entered(Entity),
    /// A body is no longer in view.
    #[non_exhaustive]
    Left {
        /// As it was last seen: for one that has walked out of range, on the edge of the view.
        entity: Entity,
        /// Why it has gone.
        why: Departure,
        /// How far that was from the player, in units.
        distance: f32,
    },
    /// The server has put the player somewhere other than predicted. Ease what is drawn towards the new
    /// prediction, unless it is a teleport.
    #[non_exhaustive]
    Corrected {
        /// How far the prediction has moved, in units.
        by: Vec2,
        /// Whether the body has jumped there: by a teleport, a journey, or a restore after a crash.
        is_teleport: bool,
    },
    /// Fields of a body in view, or of the player's own, have changed.
    #[non_exhaustive]
    Changed {
        /// Whose.
        id: EntityId,
        /// Their names.
        fields: Vec<String>,
    },
    /// Fields of the player's record have changed.
    #[non_exhaustive]
    RecordChanged {
        /// Their names.
        fields: Vec<String>,
    },
    /// All of a record that the game lets this client watch has come. After a resume it comes again.
    WatchReady(EntityId),
    /// A field of a watched record has changed.
    #[non_exhaustive]
    WatchedField {
        /// The record.
        record: EntityId,
        /// The field's name.
        field: String,
    },
    /// A row of a watched record has been added, changed or removed.
    #[non_exhaustive]
    WatchedRow {
        /// The record.
        record: EntityId,
        /// The table's name.
        table: String,
        /// Its fields by name, if it was there.
        before: Option<Payload>,
        /// The same, if it is there now.
        after: Option<Payload>,
    },
    /// The record is no longer watched. That is also so after a resume, until it is ready again.
    WatchEnded(EntityId),
    /// The next frame of a relay that is followed.
    #[non_exhaustive]
    Frame {
        /// The relay's record.
        record: EntityId,
        /// The frame.
        frame: Frame,
    },
    /// No more frames come of that relay, and it is no longer followed.
    #[non_exhaustive]
    RelayEnded {
        /// The relay's record.
        record: EntityId,
        /// How many it has had. Absent if they have been deleted, or if the record has no relay.
        frames: Option<u32>,
    },
    /// A hook of a record has sent this player a value.
    #[non_exhaustive]
    Notification {
        /// The record.
        record: EntityId,
        /// The value, to be decoded.
        value: Payload,
    },
    /// One of the game's own events.
    #[non_exhaustive]
    Game {
        /// The entity that sent it.
        source: EntityId,
        /// Where that stood, unless the event is for this player alone.
        position: Option<Point>,
        /// The game's `Event`, to be decoded.
        event: Payload,
    },
    /// A request to the record has ended.
    #[non_exhaustive]
    Answered {
        /// Which.
        request: RequestId,
        /// `Ok` once it is committed.
        outcome: Result<(), RequestError>,
        /// The game's reply, to be decoded, if it has committed with one.
        reply: Option<Payload>,
        /// For an error, a word that a client can translate: the game's own, or the engine's.
        code: Option<String>,
    },
    /// A line of chat. A player hears their own too, except for whispers.
    Chat(Line),
    /// The player is in a named channel now, or is not.
    #[non_exhaustive]
    Membership {
        /// Its name.
        channel: String,
        /// Whether they are in it.
        is_member: bool,
    },
    /// A command, a line of chat, a rectangle or an input for a relay was refused.
    #[non_exhaustive]
    Refused {
        /// What.
        subject: Subject,
        /// Why, in the game's words or the engine's.
        why: String,
        /// The same as a word that a client can translate.
        code: String,
    },
    /// So many events, lines and refusals did not fit this client's budget.
    Missed(u32),
    /// [`crate::Session::pace`] has changed to this.
    Pace(f32),
    /// The game has changed during play, and [`crate::Session::world`] has its new kinds, fields and spaces.
    SchemaChanged,
    /// A map has changed. The session has forgotten all floors, and is sent them afresh.
    MapsChanged,
    /// The connection is lost, and the client is trying other gateways. Each command and request that was
    /// under way is then reported as of unknown outcome. Steps are sent again.
    Interrupted,
    /// The player is back in the same body. Every other body has left the view, and enters it anew.
    Resumed,
    /// A message from the gateway has been applied.
    #[non_exhaustive]
    Received {
        /// The gateway's tick when it was sent.
        tick: u64,
        /// Its size.
        bytes: usize,
        /// For a snapshot, how many other bodies it updated. A snapshot also updates [`crate::Me`].
        updates: Option<usize>,
    },
    /// A body that was in view has entered again, which a gateway must never let happen.
    EnteredTwice,
    /// Events were dropped, because 65,536 were waiting. The view itself is still right.
    Overflowed,
}

impl Event {
    pub(crate) fn answered(request: RequestId, answer: Answer) -> Self {
        match answer.into_result() {
            Ok(reply) => Self::Answered { request, outcome: Ok(()), reply, code: None },
            Err((error, code)) => {
                Self::Answered { request, outcome: Err(error), reply: None, code: Some(code) }
            }
        }
    }
}
