//! What a client is told of the world as it enters.

use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_game::world::World;
use worldmesh_protocol::{VERSIONS, Welcome};

/// For no player yet.
pub fn welcome_to(world: &World, bytes_per_second: u32) -> Welcome {
    Welcome {
        version: *VERSIONS.end(),
        player: EntityId::default(),
        has_body: true,
        first_request: RequestId::default(),
        pass: Vec::new(),
        gateways: Vec::new(),
        rate: world.rate(),
        top_speed: world.movement.top_speed,
        view: world.view,
        quantum: world.cell_size.quantum(),
        bytes_per_second,
        schema: world.game_schema().encode(),
    }
}
