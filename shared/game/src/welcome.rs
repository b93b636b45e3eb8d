//! What a client is told of the world as it enters.

use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_map::{Floor, MapInternals};
use worldmesh_protocol::Welcome;

use crate::world::World;

impl World {
    /// For no player yet.
    pub fn welcome(&self, bytes_per_second: u32) -> Welcome {
        let kinds = self.rules.kinds.iter();
        let spaces = self.spaces.iter();
        Welcome {
            player: EntityId::default(),
            first_request: RequestId::default(),
            pass: Vec::new(),
            gateways: Vec::new(),
            rate: self.rate(),
            top_speed: self.movement.top_speed,
            view: self.view,
            quantum: self.cell_size.quantum(),
            bytes_per_second,
            kinds: kinds
                .map(|it| Welcome::describe_kind(it.name, it.view_radius, it.fields))
                .collect(),
            record: Welcome::visible(self.rules.record),
            spaces: spaces.map(|it| Welcome::describe_space(it.name, it.bounds)).collect(),
            tile_side: self.assets.map.as_ref().map(|map| map.terrain().side()),
        }
    }
}
