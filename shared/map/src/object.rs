//! What a designer has placed on a map.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use worldmesh_base::geometry::Rect;

use crate::{Footing, Spot};

/// Something that is drawn on an object layer, or a level's named node, such as a spawn or a warp.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapObject {
    /// The name of its map, as for [`Map::part`].
    pub part: String,
    /// No other object in that file has it.
    pub id: u32,
    /// Its name, which may be empty.
    pub name: String,
    /// What Tiled calls its class or type.
    pub class: String,
    /// The smallest rectangle around it.
    pub area: Rect,
    /// Its lowest and its highest point, in grains.
    pub(crate) heights: [i32; 2],
    pub(crate) properties: BTreeMap<String, Value>,
}

impl MapObject {
    /// The middle of its area, at the height of its lowest point.
    pub fn spot(&self) -> Spot {
        Footing { point: self.area.centre(), z: self.heights[0] }.spot()
    }

    /// Editors write true as a boolean, a number or text.
    pub(crate) fn is_set(&self, property: &str) -> bool {
        self.properties.get(property).and_then(flag) == Some(true)
    }

    /// A property that is text, a colour or a file.
    pub fn text(&self, property: &str) -> Option<&str> {
        self.properties.get(property)?.as_str()
    }

    /// A property that is a number, or text that reads as one.
    pub fn number(&self, property: &str) -> Option<f64> {
        let read = || self.text(property)?.trim().parse().ok();
        self.properties.get(property)?.as_f64().or_else(read).filter(|number| number.is_finite())
    }

    /// Any property as a `T`. One of a custom class is a struct.
    pub fn property<T: serde::de::DeserializeOwned>(&self, property: &str) -> Option<T> {
        T::deserialize(self.properties.get(property)?).ok()
    }
}

pub fn flag(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::Number(number) => Some(number.as_f64() != Some(0.0)),
        Value::String(text) => text.trim().to_lowercase().parse().ok(),
        _ => None,
    }
}

/// Every custom property of the object, by name.
pub fn properties_of(object: &MapObject) -> &BTreeMap<String, Value> {
    &object.properties
}
