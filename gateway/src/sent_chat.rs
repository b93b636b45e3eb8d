//! The last lines of chat that one client has been sent, for its reports.
//!
//! Besides the engine's own lines, a game may pass chat on as watched rows or as notifications. Those count if they say
//! who spoke and what was said, as `from.id` and `text`.

use std::collections::VecDeque;

use serde::Deserialize;
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;
use worldmesh_game::RuleData;
use worldmesh_protocol::chat::{Channel, Line, LineInternals};
use worldmesh_protocol::{Change, Note, WatchNote};

use crate::builder::OutputBuilder;

const REMEMBERED_LINES: usize = 32;

#[derive(Deserialize)]
struct Speaker {
    id: EntityId,
}

#[derive(Deserialize)]
struct Speech {
    from: Speaker,
    text: String,
}

#[derive(Deserialize)]
enum Notification {
    Line(Speech),
}

enum SentLine {
    Chat(Line),
    /// Of that record.
    Row(EntityId, Speech),
    Notification(Speech),
}

impl SentLine {
    fn of(note: &Note) -> Option<Self> {
        match note {
            Note::Line(line) => Some(Self::Chat(line.clone())),
            Note::Watched(record, WatchNote::Row { fields: Some(fields), .. }) => {
                Some(Self::Row(*record, fields.decode().ok()?))
            }
            Note::Notification(_, payload) => {
                let Notification::Line(speech) = payload.decode().ok()?;
                Some(Self::Notification(speech))
            }
            _ => None,
        }
    }

    fn to_line(&self, rules: &RuleData) -> Line {
        let (channel, speech) = match self {
            Self::Chat(line) => return line.clone(),
            Self::Row(record, speech) => (rules.record_kind_name(*record), speech),
            Self::Notification(speech) => ("notification", speech),
        };
        Line::new(speech.from.id, Channel::Named(channel.into()), &speech.text)
    }
}

#[derive(Default)]
pub struct SentChat {
    lines: VecDeque<(Tick, SentLine)>,
}

impl SentChat {
    /// Sends any note, and remembers it if it is chat. One that does not fit is given back.
    pub fn send(&mut self, note: Note, builder: &mut OutputBuilder, tick: Tick) -> Option<Note> {
        let line = SentLine::of(&note);
        if let Err(Change::Note(note)) = builder.add_change(Change::Note(note)) {
            return Some(note);
        }
        if let Some(line) = line {
            if self.lines.len() == REMEMBERED_LINES {
                self.lines.pop_front();
            }
            self.lines.push_back((tick, line));
        }
        None
    }

    /// Returns how many fitted.
    pub fn send_all(
        &mut self,
        queue: &mut VecDeque<Note>,
        builder: &mut OutputBuilder,
        tick: Tick,
    ) -> usize {
        let before = queue.len();
        while let Some(note) = queue.pop_front() {
            if let Some(note) = self.send(note, builder, tick) {
                queue.push_front(note);
                break;
            }
        }
        before - queue.len()
    }

    /// Each with when it was sent.
    pub fn lines(&self, rules: &RuleData) -> Vec<(Tick, Line)> {
        self.lines.iter().map(|(tick, line)| (*tick, line.to_line(rules))).collect()
    }
}
