//! What a client is told of the world as it enters.

use worldmesh_base::id::{EntityId, RequestId, SpaceId};
use worldmesh_map::Floor;
use worldmesh_protocol::fields::TypeCollector;
use worldmesh_protocol::{GameSchema, Ground, VERSIONS, Welcome};

use crate::world::World;

impl World {
    /// For no player yet.
    pub fn welcome(&self, bytes_per_second: u32) -> Welcome {
        Welcome {
            version: *VERSIONS.end(),
            player: EntityId::default(),
            has_body: true,
            first_request: RequestId::default(),
            pass: Vec::new(),
            gateways: Vec::new(),
            rate: self.rate(),
            top_speed: self.movement.top_speed,
            view: self.view,
            quantum: self.cell_size.quantum(),
            bytes_per_second,
            schema: self.game_schema().encode(),
        }
    }

    pub fn game_schema(&self) -> GameSchema {
        let rules = &self.rules;
        let mut schema = GameSchema::default();
        let mut types = TypeCollector::default();
        for kind in &rules.kinds {
            let fields = GameSchema::visible(kind.fields, &kind.field_numbers, &mut types);
            schema.add_kind(kind.number.0, kind.name, kind.view_radius, fields);
        }
        schema.record = GameSchema::visible(rules.record, &rules.record_numbers, &mut types);
        for (template, space) in (0..=u8::MAX).zip(&self.spaces) {
            let terrain = self.terrain(SpaceId(template.into()));
            let ground = terrain.map_or(Ground::Open, |terrain| Ground::Tiles(terrain.side()));
            schema.add_space(template, space.name, space.bounds, ground);
        }
        schema.messages.command = types.add(rules.messages.command);
        schema.messages.request = types.add(rules.messages.request);
        schema.messages.reply = types.add(rules.messages.reply);
        schema.messages.event = types.add(rules.messages.event);
        schema.messages.has_scripts = !self.assets.scripts.is_empty();
        schema.types = types.finish();
        schema
    }
}
