//! What a client is told of the game's kinds, spaces and types.

use worldmesh_base::id::SpaceId;
use worldmesh_map::{Floor, Geometry, Map, MapInternals};
use worldmesh_protocol::fields::{Audience, Field, TypeCollector};
use worldmesh_protocol::{FieldInfo, GameSchema, Ground, RecordKindInfo, TableInfo};

use crate::world::World;

impl World {
    pub fn game_schema(&self) -> GameSchema {
        let rules = &self.rules;
        let mut schema = GameSchema::default();
        let mut types = TypeCollector::default();
        for kind in &rules.kinds {
            let fields = GameSchema::visible(kind.fields, &kind.field_numbers, &mut types);
            schema.add_kind(kind.number.0, kind.name, kind.view_radius, fields);
        }
        schema.record = GameSchema::visible(rules.record, &rules.record_numbers, &mut types);
        for &template in self.catalog.spaces.keys() {
            let space = self.space(SpaceId(template.into()));
            let ground = match self.map(SpaceId(template.into())).map(Map::geometry) {
                None => Ground::Open,
                Some(Geometry::Tiles(terrain)) => Ground::Tiles(terrain.side()),
                Some(Geometry::Mesh(_)) => Ground::Mesh,
            };
            schema.add_space(template, space.name, space.bounds, ground);
        }
        schema.messages.command = types.add(rules.messages.command);
        schema.messages.request = types.add(rules.messages.request);
        schema.messages.reply = types.add(rules.messages.reply);
        schema.messages.event = types.add(rules.messages.event);
        schema.messages.has_scripts = !self.assets.scripts.is_empty();
        for kind in &rules.record_kinds {
            let info = schema.record_kinds.push_mut(RecordKindInfo::default());
            info.name = kind.name.into();
            info.fields = watched(kind.fields.declared, &mut types);
            info.fields.retain(|field| !field.is_private);
            info.request = types.add(kind.request);
            info.reply = types.add(kind.reply);
            info.public = kind.public_records().map(|(name, id)| (name.into(), id)).collect();
        }
        for table in rules.tables.iter().filter(|table| table.audience() > Audience::Server) {
            let info = schema.tables.push_mut(TableInfo::default());
            info.name = table.name.into();
            info.fields = watched(table.fields.declared, &mut types);
        }
        schema.types = types.finish();
        schema
    }
}

/// A watcher gets fields by name, so they need no numbers.
fn watched(fields: &[Field], types: &mut TypeCollector) -> Vec<FieldInfo> {
    GameSchema::visible(fields, &vec![0; fields.len()], types)
}
