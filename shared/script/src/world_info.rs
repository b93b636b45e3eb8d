//! What scripts call `world`: the configuration and the open world's map, which never change.

use std::sync::Arc;

use worldmesh_base::geometry::Rect;
use worldmesh_base::id::EntityId;
use worldmesh_config::Config;
use worldmesh_game::Abort;
use worldmesh_game::Save;
use worldmesh_game::world::World;
use worldmesh_map::{Map, MapObject, properties_of};

use crate::host::{Arguments, ScriptValue, area, or_nil, position, table};

pub const METHODS: &[&str] = &[
    "config",
    "record_id",
    "bounds",
    "tile_size",
    "part",
    "tile",
    "objects",
    "objects_at",
    "is_floor",
    "nearest_floor",
];

#[derive(Clone)]
pub struct WorldInfo {
    config: ScriptValue,
    bounds: Rect,
    map: Option<Arc<Map>>,
}

fn data(value: &impl serde::Serialize) -> ScriptValue {
    rmpv::ext::to_value(value).unwrap_or(ScriptValue::Nil)
}

fn describe(object: &MapObject) -> ScriptValue {
    table([
        ("part", object.part.as_str().into()),
        ("id", object.id.into()),
        ("name", object.name.as_str().into()),
        ("class", object.class.as_str().into()),
        ("area", area(object.area)),
        ("position", position(object.area.centre())),
        ("properties", data(properties_of(object))),
    ])
}

impl WorldInfo {
    pub fn new(config: &Config, map: Option<Arc<Map>>) -> Self {
        Self { config: data(&config.game), bounds: World::bounds_for(config, map.as_deref()), map }
    }

    pub fn invoke(&self, method: &str, arguments: &mut Arguments) -> Result<ScriptValue, Abort> {
        let map = self.map.as_deref();
        Ok(match method {
            "config" => self.config.clone(),
            "record_id" => match (arguments.text()?, arguments.text()?) {
                (kind, name) if kind == Save::RECORD => EntityId::named(&name).0.into(),
                (kind, name) => EntityId::named_in(&kind, &name).0.into(),
            },
            "bounds" => area(self.bounds),
            "tile_size" => or_nil(map.map(|map| f64::from(map.tile_size()))),
            "part" => {
                let name = arguments.text()?;
                or_nil(map.and_then(|map| map.part(&name)).map(area))
            }
            "tile" => {
                let part = arguments.text()?;
                let (x, y) = (arguments.take("a number")?, arguments.take("a number")?);
                or_nil(map.and_then(|map| map.tile(&part, x, y)).map(position))
            }
            "objects" => {
                let class: Option<String> = arguments.take("a class or nil")?;
                let is_wanted =
                    |it: &&MapObject| class.as_ref().is_none_or(|class| it.class == *class);
                map.into_iter().flat_map(Map::objects).filter(is_wanted).map(describe).collect()
            }
            "objects_at" => {
                let point = arguments.point()?;
                map.into_iter().flat_map(|map| map.objects_at(point)).map(describe).collect()
            }
            "is_floor" => {
                let point = arguments.point()?;
                map.map_or(self.bounds.contains(point), |map| map.is_floor(point)).into()
            }
            "nearest_floor" => {
                let point = self.bounds.clamp(arguments.point()?);
                position(map.map_or(point, |map| map.nearest_floor(point)))
            }
            _ => unreachable!("scripts are given only the listed methods"),
        })
    }
}
