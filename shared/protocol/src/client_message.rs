//! What a client sends on its stream, after its hello.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{EntityId, RequestId};

use crate::WireError;
use crate::chat::{ChatRequest, get_channel, put_channel};
use crate::deframer::framed;
use crate::fields::Payload;
use crate::relay::RelayRequest;
use crate::wire::{get_bytes, get_id, get_rect, get_text, put_bytes, put_rect, put_text};

/// For a body or for a record.
pub const MAX_COMMAND_BYTES: usize = 1000;
/// Requests that have yet to be answered.
pub const MAX_OPEN_REQUESTS: usize = 64;
pub const MAX_RECTANGLES: u8 = 8;

const COMMAND: u8 = 2;
const REQUEST: u8 = 3;
const REPEATED_REQUEST: u8 = 4;
const SAY: u8 = 5;
const JOIN: u8 = 6;
const LEAVE: u8 = 7;
const WATCH: u8 = 8;
const UNWATCH: u8 = 9;
const SHOW_BORDERS: u8 = 10;
const REQUEST_TO: u8 = 11;
const REPEATED_REQUEST_TO: u8 = 12;
const RELAY: u8 = 13;
const REPORT: u8 = 14;

/// What a client says on its stream. Inputs go in datagrams.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ClientMessage {
    /// For the body. The nth of these belongs to the nth command among the inputs.
    Command(Payload),
    /// For the player's record, or else for the record `to`.
    Request {
        to: Option<EntityId>,
        request: RequestId,
        is_repeat: bool,
        command: Payload,
    },
    Chat(ChatRequest),
    /// Sets or clears one of the client's rectangles, by its number.
    Watch(u8, Option<Rect>),
    ShowBorders(bool),
    /// For the relay of that record.
    Relay(EntityId, RelayRequest),
    /// A complaint about another player, for the staff. It is answered as a request is.
    Report {
        request: RequestId,
        player: EntityId,
        reason: String,
    },
}

impl ClientMessage {
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Command(command) => framed(COMMAND, |out| put_bytes(out, &command.0)),
            Self::Request { to, request, is_repeat, command } => {
                let tag = match (to, is_repeat) {
                    (None, false) => REQUEST,
                    (None, true) => REPEATED_REQUEST,
                    (Some(_), false) => REQUEST_TO,
                    (Some(_), true) => REPEATED_REQUEST_TO,
                };
                framed(tag, |out| {
                    if let Some(to) = to {
                        out.put_u64_le(to.0);
                    }
                    out.put_u128_le(request.0);
                    put_bytes(out, &command.0);
                })
            }
            Self::Chat(ChatRequest::Say(channel, text)) => framed(SAY, |out| {
                put_channel(out, channel);
                put_text(out, text);
            }),
            Self::Chat(ChatRequest::Join(name)) => framed(JOIN, |out| put_text(out, name)),
            Self::Chat(ChatRequest::Leave(name)) => framed(LEAVE, |out| put_text(out, name)),
            Self::Watch(number, Some(rect)) => framed(WATCH, |out| {
                out.put_u8(*number);
                put_rect(out, *rect);
            }),
            Self::Watch(number, None) => framed(UNWATCH, |out| out.put_u8(*number)),
            Self::ShowBorders(shows) => framed(SHOW_BORDERS, |out| out.put_u8((*shows).into())),
            Self::Relay(record, request) => framed(RELAY, |out| {
                out.put_u64_le(record.0);
                request.put(out);
            }),
            Self::Report { request, player, reason } => framed(REPORT, |out| {
                out.put_u128_le(request.0);
                out.put_u64_le(player.0);
                put_text(out, reason);
            }),
        }
    }

    /// `None` for a message or a channel that this release does not know.
    pub fn decode(mut bytes: &[u8]) -> Result<Option<Self>, WireError> {
        let rest = &mut bytes;
        Ok(Some(match rest.try_get_u8()? {
            COMMAND => Self::Command(get_command(rest)?),
            tag @ (REQUEST | REPEATED_REQUEST | REQUEST_TO | REPEATED_REQUEST_TO) => {
                Self::Request {
                    to: if tag >= REQUEST_TO { Some(get_id(rest)?) } else { None },
                    request: RequestId(rest.try_get_u128_le()?),
                    is_repeat: matches!(tag, REPEATED_REQUEST | REPEATED_REQUEST_TO),
                    command: get_command(rest)?,
                }
            }
            SAY => {
                let Some(channel) = get_channel(rest)? else { return Ok(None) };
                Self::Chat(ChatRequest::Say(channel, get_text(rest)?))
            }
            JOIN => Self::Chat(ChatRequest::Join(get_text(rest)?)),
            LEAVE => Self::Chat(ChatRequest::Leave(get_text(rest)?)),
            WATCH => Self::Watch(rest.try_get_u8()?, Some(get_rect(rest)?)),
            UNWATCH => Self::Watch(rest.try_get_u8()?, None),
            SHOW_BORDERS => Self::ShowBorders(rest.try_get_u8()? != 0),
            RELAY => {
                let record = get_id(rest)?;
                return Ok(RelayRequest::get(rest)?.map(|request| Self::Relay(record, request)));
            }
            REPORT => Self::Report {
                request: RequestId(rest.try_get_u128_le()?),
                player: get_id(rest)?,
                reason: get_text(rest)?,
            },
            _ => return Ok(None),
        }))
    }
}

fn get_command(bytes: &mut &[u8]) -> Result<Payload, WireError> {
    match get_bytes(bytes)? {
        [] => Err(WireError::Invalid("empty command")),
        command => Ok(Payload(command.into())),
    }
}
