//! One tick's events and nearby chat, and who hears which.

use worldmesh_aoi::{AudibleEvent, Cell, CellSize, Sound};
use worldmesh_base::table::Table;
use worldmesh_protocol::Note;
use worldmesh_protocol::chat::{Channel, Line, LineInternals};

use crate::pending_notes::PendingNotes;
use crate::visibility::VisibilityFilter;

/// In one tick. More are dropped.
pub const MAX_EVENTS: usize = 65_536;

pub struct TickEvents {
    /// Blocks of 8 by 8 cells, so that a view touches few.
    size: CellSize,
    blocks: Table<Cell, Vec<AudibleEvent>>,
}

impl TickEvents {
    pub fn new(events: impl Iterator<Item = AudibleEvent>, cells: CellSize) -> Self {
        let mut sounds =
            Self { size: CellSize { shift: (cells.shift + 3).min(30) }, blocks: Table::default() };
        for event in events {
            sounds.blocks.entry(sounds.size.cell_of(&event.source.pose)).or_default().push(event);
        }
        sounds
    }

    /// If there is no room for every event, the nearest are kept.
    pub fn play_to(&self, visibility: &VisibilityFilter<'_>, news: &mut PendingNotes) {
        if self.blocks.is_empty() {
            return;
        }
        let blocks: Vec<_> = if visibility.rectangles.is_empty() {
            let around = self.size.cells_around(
                visibility.own.space,
                visibility.own.point,
                visibility.range.leave,
            );
            around.cells().filter_map(|block| self.blocks.get(&block)).collect()
        } else {
            self.blocks.values().collect()
        };
        let mut events = Vec::new();
        for AudibleEvent { source, sound } in blocks.into_iter().flatten() {
            match sound {
                _ if source.id != visibility.player && visibility.frame(source).is_err() => {}
                Sound::Speech(text) => {
                    news.add(Note::Line(Line::new(source.id, Channel::Nearby, text)))
                }
                Sound::Event(event) => events.push((source, event)),
            }
        }
        let room = news.room_for_events();
        if events.len() > room {
            news.miss(events.len() - room);
            events.sort_by_key(|(source, _)| {
                source.pose.point.distance_squared(visibility.own.point)
            });
            events.truncate(room);
        }
        for (source, event) in events {
            news.add(Note::Event {
                source: source.id,
                position: Some(source.pose.point),
                event: event.clone(),
            });
        }
    }
}
