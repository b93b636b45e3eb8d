//! The map's chunks that one client has been sent. It gets those around its body, the nearest first, and
//! each once.

use worldmesh_base::geometry::Rect;
use worldmesh_base::table::Set;
use worldmesh_game::world::World;
use worldmesh_map::movement::Pose;
use worldmesh_map::{Chunk, Floor, Tile};
use worldmesh_protocol::{Change, Note};

use crate::builder::OutputBuilder;

#[derive(Default)]
pub struct SentChunks {
    sent: Set<Tile>,
    /// The chunk in which the body stood when `wanted` was drawn up, with the nearest last.
    around: Option<Tile>,
    wanted: Vec<Tile>,
}

impl SentChunks {
    pub fn send(&mut self, own: &Pose, world: &World, builder: &mut OutputBuilder) {
        let Some(terrain) = world.terrain(own.space) else { return };
        let here @ [x, y] = Chunk::around(terrain.tile_at(own.point));
        if self.around.replace(here) != Some(here) {
            // Enough for a view from anywhere in this chunk.
            let reach = world.view.leave.saturating_add(Chunk::SIDE * terrain.side());
            let area = Rect::of(own.point).grown(reach).overlap(world.bounds());
            let chunks = area.into_iter().flat_map(|area| terrain.chunks_in(area));
            self.wanted = chunks.filter(|chunk| !self.sent.contains(chunk)).collect();
            self.wanted.sort_by_key(|chunk| -((chunk[0] - x).pow(2) + (chunk[1] - y).pow(2)));
        }
        while let Some(&chunk) = self.wanted.last()
            && builder
                .add_change(Change::Note(Note::Terrain(own.space, terrain.chunk(chunk).into())))
                .is_ok()
        {
            self.sent.extend(self.wanted.pop());
        }
    }
}
