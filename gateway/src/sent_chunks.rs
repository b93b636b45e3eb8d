//! The chunks of maps that one client has been sent. It gets those around its body, the nearest first, and each once
//! unless a door in it opens or closes.

use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::SpaceId;
use worldmesh_base::table::{Set, Table};
use worldmesh_map::movement::Pose;
use worldmesh_map::{Chunk, Floor, Geometry, MapInternals, MapView, Mesh, MeshChunk, Tile};
use worldmesh_protocol::{Change, Note};

use crate::builder::OutputBuilder;
use crate::visibility::VisibilityRules;

/// A door's polygons reach this far beyond its own area at most, in grains.
const DOOR_MARGIN: i32 = 4 << 8;

/// As the client does, it keeps those of the open world and of the latest other space.
#[derive(Default)]
pub struct SentChunks {
    open_world: Option<Box<SentOfSpace>>,
    other: Option<Box<SentOfSpace>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ChunkId {
    Tiles(Tile),
    /// With its first polygon.
    Polygons(u32),
}

#[derive(Default)]
struct SentOfSpace {
    space: SpaceId,
    sent: Set<ChunkId>,
    /// The fingerprint of the doors as those chunks show them, and the areas of the closed ones.
    doors: Option<(u64, Vec<Rect>)>,
    /// The square in which the body stood when `wanted` was drawn up, with the nearest last.
    around: Option<Tile>,
    wanted: Vec<ChunkId>,
}

impl SentChunks {
    /// Forgets all, as the client then must, if any is of a map that `has_changed`. Returns whether it has.
    pub fn forget_if(&mut self, has_changed: impl Fn(SpaceId) -> bool) -> bool {
        let is_stale =
            self.open_world.iter().chain(&self.other).any(|kept| has_changed(kept.space));
        if is_stale {
            *self = Self::default();
        }
        is_stale
    }

    pub fn send(&mut self, own: &Pose, rules: &VisibilityRules, builder: &mut OutputBuilder) {
        let Some(map) = rules.world.map(own.space) else { return };
        let kept = if own.space == SpaceId::WORLD { &mut self.open_world } else { &mut self.other };
        kept.take_if(|kept| kept.space != own.space);
        let kept = kept.get_or_insert_with(|| {
            SentOfSpace { space: own.space, ..SentOfSpace::default() }.into()
        });
        let view = map.view(rules.doors.get(&own.space).map_or(&[], Vec::as_slice));
        kept.follow_doors(view);
        kept.follow_body(view, own.point, rules.world.view.leave);
        while let Some(&id) = kept.wanted.last()
            && builder.add_change(Change::Note(chunk(view, own.space, id))).is_ok()
        {
            kept.sent.extend(kept.wanted.pop());
        }
    }
}

impl SentOfSpace {
    fn follow_doors(&mut self, view: MapView<'_>) {
        let fingerprint = view.fingerprint();
        if self.doors.as_ref().is_some_and(|&(known, _)| known == fingerprint) {
            return;
        }
        let closed = Vec::from_iter(view.closed_areas());
        let (_, before) = self.doors.replace((fingerprint, closed.clone())).unwrap_or_default();
        let mut changes = Table::<_, (Rect, i32)>::default();
        for (areas, change) in [(closed, 1), (before, -1)] {
            for area @ Rect { min, max } in areas {
                changes.entry([min.x, min.y, max.x, max.y]).or_insert((area, 0)).1 += change;
            }
        }
        for (area, _) in changes.into_values().filter(|&(_, change)| change != 0) {
            for (id, _) in chunks_in(view, area.grown(DOOR_MARGIN)) {
                self.sent.swap_remove(&id);
            }
        }
        self.around = None;
    }

    fn follow_body(&mut self, view: MapView<'_>, point: Point, view_radius: i32) {
        let side = match view.map.geometry() {
            Geometry::Tiles(terrain) => Chunk::SIDE * terrain.side(),
            Geometry::Mesh(_) => Mesh::SQUARE_SIDE,
        };
        let here = [point.x, point.y].map(|grains| grains.div_euclid(side));
        if self.around.replace(here) == Some(here) {
            return;
        }
        // Enough for a view from anywhere in this square.
        let mut wanted = chunks_in(view, Rect::of(point).grown(view_radius.saturating_add(side)));
        wanted.retain(|(id, _)| !self.sent.contains(id));
        wanted.sort_by_key(|(_, area)| area.clamp(point).distance_squared(point));
        self.wanted =
            Set::from_iter(wanted.into_iter().map(|(id, _)| id)).into_iter().rev().collect();
    }
}

/// Each with the area of a part of it, so one may come several times.
fn chunks_in(view: MapView<'_>, area: Rect) -> Vec<(ChunkId, Rect)> {
    match view.map.geometry() {
        Geometry::Tiles(terrain) => {
            let side = Chunk::SIDE * terrain.side();
            let square = |[x, y]: Tile| Rect {
                min: Point { x: x * side, y: y * side },
                max: Point { x: (x + 1) * side, y: (y + 1) * side },
            };
            let area = area.overlap(view.map.space_bounds());
            area.into_iter()
                .flat_map(|area| terrain.chunks_in(area))
                .map(|it| (ChunkId::Tiles(it), square(it)))
                .collect()
        }
        Geometry::Mesh(mesh) => mesh
            .touching(area)
            .map(|(number, area)| (ChunkId::Polygons(number - number % MeshChunk::POLYGONS), area))
            .collect(),
    }
}

fn chunk(view: MapView<'_>, space: SpaceId, id: ChunkId) -> Note {
    match (view.map.geometry(), id) {
        (Geometry::Tiles(terrain), ChunkId::Tiles(place)) => {
            Note::Terrain(space, view.tiles(terrain).chunk(place).into())
        }
        (Geometry::Mesh(mesh), ChunkId::Polygons(first)) => {
            Note::Polygons(space, view.mesh_chunk(mesh, first))
        }
        _ => unreachable!("a space keeps its map"),
    }
}
