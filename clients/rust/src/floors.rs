//! The chunks of maps that a client has been sent: the open world's, and those of the latest other space.

use worldmesh_base::id::SpaceId;
use worldmesh_map::{Chunk, KnownFloor};

#[derive(Debug, Default)]
pub struct Floors {
    open_world: Option<KnownFloor>,
    other: Option<(SpaceId, KnownFloor)>,
}

impl Floors {
    pub fn of(&self, space: SpaceId) -> Option<&KnownFloor> {
        match &self.other {
            _ if space == SpaceId::WORLD => self.open_world.as_ref(),
            Some((other, floor)) if *other == space => Some(floor),
            _ => None,
        }
    }

    /// `side` is that of a tile. The chunk replaces an earlier one in its place.
    pub fn add(&mut self, space: SpaceId, side: i32, chunk: Box<Chunk>) {
        let floor = if space == SpaceId::WORLD {
            self.open_world.get_or_insert_with(|| KnownFloor::new(side))
        } else {
            self.other.take_if(|(other, _)| *other != space);
            &mut self.other.get_or_insert_with(|| (space, KnownFloor::new(side))).1
        };
        floor.add(chunk);
    }
}
