//! What scripts call `world`: the configuration, the maps and the data files of one edition.

use std::sync::Arc;

use worldmesh_base::geometry::Rect;
use worldmesh_base::id::EntityId;
use worldmesh_config::Config;
use worldmesh_data::{DataFile, DataFiles};
use worldmesh_game::Save;
use worldmesh_game::assets::{Assets, Maps};
use worldmesh_game::space::Space;
use worldmesh_game::{Abort, AbortInternals};
use worldmesh_map::{Map, MapInternals, MapObject, Spot, properties_of};

use crate::host::{Arguments, ScriptValue, area, or_nil, position, table};

pub const METHODS: &[&str] = &[
    "config",
    "data",
    "record_id",
    "bounds",
    "tile_size",
    "part",
    "tile",
    "objects",
    "objects_at",
    "is_floor",
    "nearest_floor",
    "height_at",
];

#[derive(Clone)]
pub struct WorldInfo {
    config: ScriptValue,
    bounds: Rect,
    maps: Maps,
    data: Arc<DataFiles>,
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
        ("z", f64::from(object.spot().z()).into()),
        ("properties", data(properties_of(object))),
    ])
}

impl WorldInfo {
    pub fn new(config: &Config, assets: &Assets) -> Self {
        let bounds = assets.maps.get(Space::WORLD).map(|it| it.map.space_bounds());
        Self {
            config: data(&config.game),
            bounds: bounds.unwrap_or(Rect::from_units(config.world.bounds)),
            maps: assets.maps.clone(),
            data: assets.data.clone(),
        }
    }

    /// That of the space which the next argument names, or else the open world's. Only the open world may have none.
    fn map_in(&self, arguments: &mut Arguments) -> Result<Option<&Map>, Abort> {
        let name: Option<String> = arguments.take("the name of a space, or nil")?;
        let name = name.as_deref().unwrap_or(Space::WORLD);
        match self.maps.get(name) {
            None if name != Space::WORLD => {
                Err(Abort::fault(format!("there is no map for `{name:.60}`")))
            }
            map => Ok(map.map(|it| &*it.map)),
        }
    }

    pub fn invoke(&self, method: &str, arguments: &mut Arguments) -> Result<ScriptValue, Abort> {
        let map = self.maps.get(Space::WORLD).map(|it| &*it.map);
        Ok(match method {
            "config" => self.config.clone(),
            "data" => {
                self.data.get(&arguments.text()?).and_then(DataFile::typed).map_err(Abort::fault)?
            }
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
                let map = self.map_in(arguments)?;
                map.into_iter().flat_map(Map::objects).filter(is_wanted).map(describe).collect()
            }
            _ => {
                let point = arguments.point()?;
                let map = self.map_in(arguments)?;
                self.ask_about(method, map, arguments.at_height(point)?)
            }
        })
    }

    fn ask_about(&self, method: &str, map: Option<&Map>, spot: Spot) -> ScriptValue {
        let point = spot.point();
        match method {
            "objects_at" => {
                map.into_iter().flat_map(|map| map.objects_at(spot)).map(describe).collect()
            }
            "is_floor" => map.map_or(self.bounds.contains(point), |map| map.is_floor(spot)).into(),
            "nearest_floor" => {
                position(map.map_or(self.bounds.clamp(point), |map| map.nearest_spot(spot).point()))
            }
            "height_at" => or_nil(map.map_or(Some(0.0), |map| map.height_at(spot)).map(f64::from)),
            _ => unreachable!("scripts are given only the listed methods"),
        }
    }
}
