//! Lines of chat, and where they go.

use bytes::BufMut;
use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::EntityId;

use crate::WireError;
use crate::wire::{get_id, get_part, get_text, put_part, put_text};

pub const MAX_TEXT_BYTES: usize = 512;
pub const MAX_CHANNEL_NAME_BYTES: usize = 64;
/// The named channels that one player may be in.
pub const MAX_CHANNELS: usize = 32;

/// Who hears a line.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Channel {
    /// Those who can see the speaker.
    Nearby,
    /// That player alone.
    Whisper(EntityId),
    /// Those who have joined the channel with that name.
    Named(String),
    /// Every player.
    World,
}

pub(crate) fn put_channel(out: &mut Vec<u8>, channel: &Channel) {
    match channel {
        Channel::Nearby => put_part(out, 0, |_| {}),
        Channel::Whisper(player) => put_part(out, 1, |out| out.put_u64_le(player.0)),
        Channel::Named(name) => put_part(out, 2, |out| put_text(out, name)),
        Channel::World => put_part(out, 3, |_| {}),
    }
}

/// `None` for a channel that this release does not know.
pub(crate) fn get_channel(bytes: &mut &[u8]) -> Result<Option<Channel>, WireError> {
    Ok(match get_part(bytes)?.ok_or(WireError::Truncated)? {
        (0, _) => Some(Channel::Nearby),
        (1, mut part) => Some(Channel::Whisper(get_id(&mut part)?)),
        (2, mut part) => Some(Channel::Named(get_text(&mut part)?)),
        (3, _) => Some(Channel::World),
        _ => None,
    })
}

/// One line of chat.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    /// Who said it.
    pub from: EntityId,
    /// To whom.
    pub channel: Channel,
    /// Any Unicode, up to 512 bytes. Show it as text, and never as markup.
    pub text: String,
}

/// What a client asks of the chat.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum ChatRequest {
    Say(Channel, String),
    Join(String),
    Leave(String),
}

impl ChatRequest {
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Say(_, text) if !(1..=MAX_TEXT_BYTES).contains(&text.len()) => {
                Err(format!("a line has from 1 to {MAX_TEXT_BYTES} bytes"))
            }
            Self::Say(Channel::Named(name), _) | Self::Join(name) | Self::Leave(name)
                if !(1..=MAX_CHANNEL_NAME_BYTES).contains(&name.len()) =>
            {
                Err(format!("a channel's name has from 1 to {MAX_CHANNEL_NAME_BYTES} bytes"))
            }
            _ => Ok(()),
        }
    }
}

/// Why `reporter` cannot report `player` for that reason, if so.
pub fn check_report(reporter: EntityId, player: EntityId, reason: &str) -> Result<(), String> {
    if player == reporter || !player.is_player() {
        Err("only another player can be reported".into())
    } else if !(1..=MAX_TEXT_BYTES).contains(&reason.len()) {
        Err(format!("a report's reason has from 1 to {MAX_TEXT_BYTES} bytes"))
    } else {
        Ok(())
    }
}

/// What the engine does with a [`Line`], and games cannot.
pub trait LineInternals {
    /// Text beyond the limit is cut off.
    fn new(from: EntityId, channel: Channel, text: &str) -> Self;
}

impl LineInternals for Line {
    fn new(from: EntityId, channel: Channel, text: &str) -> Self {
        Self { from, channel, text: text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into() }
    }
}
