//! What a client sends on its stream, after its hello.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::RequestId;

use crate::chat::ChatRequest;
use crate::fields::Payload;
use crate::{
    WireError, expect_end, framed, get_bytes, get_channel, get_rect, get_text, put_bytes,
    put_channel, put_rect, put_text,
};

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
const SHOW_PACE: u8 = 11;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ClientMessage {
    /// For the body. The nth of these belongs to the nth command among the inputs.
    Command(Payload),
    /// For the record.
    Request {
        request: RequestId,
        is_repeat: bool,
        command: Payload,
    },
    Chat(ChatRequest),
    /// Sets or clears one of the client's rectangles, by its number.
    Watch(u8, Option<Rect>),
    ShowBorders(bool),
    /// Only a client that has sent this is told the pace, which an older one could not read.
    ShowPace,
}

impl ClientMessage {
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Command(command) => framed(COMMAND, |out| put_bytes(out, &command.0)),
            Self::Request { request, is_repeat, command } => {
                framed(if *is_repeat { REPEATED_REQUEST } else { REQUEST }, |out| {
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
            Self::ShowPace => framed(SHOW_PACE, |_| {}),
        }
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let rest = &mut bytes;
        let ask = match rest.try_get_u8()? {
            COMMAND => Self::Command(get_command(rest)?),
            tag @ (REQUEST | REPEATED_REQUEST) => Self::Request {
                request: RequestId(rest.try_get_u128_le()?),
                is_repeat: tag == REPEATED_REQUEST,
                command: get_command(rest)?,
            },
            SAY => Self::Chat(ChatRequest::Say(get_channel(rest)?, get_text(rest)?)),
            JOIN => Self::Chat(ChatRequest::Join(get_text(rest)?)),
            LEAVE => Self::Chat(ChatRequest::Leave(get_text(rest)?)),
            WATCH => Self::Watch(rest.try_get_u8()?, Some(get_rect(rest)?)),
            UNWATCH => Self::Watch(rest.try_get_u8()?, None),
            SHOW_BORDERS => Self::ShowBorders(rest.try_get_u8()? != 0),
            SHOW_PACE => Self::ShowPace,
            _ => return Err(WireError::Invalid("tag")),
        };
        expect_end(bytes, ask)
    }
}

fn get_command(bytes: &mut &[u8]) -> Result<Payload, WireError> {
    match get_bytes(bytes)? {
        [] => Err(WireError::Invalid("empty command")),
        command => Ok(Payload(command.into())),
    }
}
