//! Tiled's JSON formats: `.tmj`, `.tsj` and `.tj`. A file is turned into the elements that its XML twin
//! has, so that one reader serves both.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};

use super::MapError;

#[derive(Default)]
pub struct Tag {
    pub name: &'static str,
    /// Where it is in its file, such as `layers[1].objects[4]`.
    pub path: String,
    pub attributes: BTreeMap<String, String>,
    pub children: Vec<Tag>,
    pub content: String,
}

pub fn parse(file: &Path, text: &str, root: &'static str) -> Result<Tag, MapError> {
    let members: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
        if error.is_eof() {
            MapError::new(file, "the file is cut short")
        } else {
            MapError::new(file, format!("not a valid Tiled {root}: {error}"))
        }
    })?;
    match members.get("type").and_then(Value::as_str) {
        Some(other) if other != root => {
            Err(MapError::new(file, format!("expected a {root}, not a {other:.20}")))
        }
        _ => Ok(Tag::of(root, String::new(), &members)),
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl Tag {
    fn new(name: &'static str, path: &str) -> Self {
        Self { name, path: path.into(), ..Self::default() }
    }

    fn of(name: &'static str, path: String, members: &Map<String, Value>) -> Self {
        let mut tag = Self { name, path, ..Self::default() };
        for (key, value) in members {
            tag.add_member(key, value);
        }
        if name == "layer" {
            tag.gather_data(members);
        }
        tag
    }

    fn add_member(&mut self, key: &str, value: &Value) {
        let path = format!("{}.{key}", self.path);
        let path = path.trim_start_matches('.');
        match (key, value) {
            ("layers" | "tilesets" | "tiles" | "objects" | "chunks", Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    let nothing = Map::new();
                    let members = item.as_object().unwrap_or(&nothing);
                    let name = name_of_item(key, members);
                    self.children.push(Self::of(name, format!("{path}[{index}]"), members));
                }
            }
            ("objects", Value::Object(_)) => self.children.push(Self::new("objects", path)),
            ("object", Value::Object(members)) => {
                self.children.push(Self::of("object", path.into(), members));
            }
            ("tileset", Value::Object(members)) => {
                self.children.push(Self::of("tileset", path.into(), members));
            }
            ("properties", _) => self.children.push(properties(path, value)),
            ("polygon", Value::Array(points)) => self.children.push(shape("polygon", path, points)),
            ("polyline", Value::Array(points)) => {
                self.children.push(shape("polyline", path, points));
            }
            ("ellipse", Value::Bool(true)) => self.children.push(Self::new("ellipse", path)),
            ("capsule", Value::Bool(true)) => self.children.push(Self::new("capsule", path)),
            ("point", Value::Bool(true)) => self.children.push(Self::new("point", path)),
            ("text", Value::Object(_)) => self.children.push(Self::new("text", path)),
            ("data", Value::Array(tiles)) => {
                self.content = tiles.iter().map(|tile| format!("{tile},")).collect();
            }
            ("data", _) => self.content = text_of(value),
            ("infinite", Value::Bool(is_infinite)) => {
                self.attributes.insert(key.into(), u8::from(*is_infinite).to_string());
            }
            (_, Value::Array(_) | Value::Object(_) | Value::Null) => {}
            _ => _ = self.attributes.insert(key.into(), text_of(value)),
        }
    }

    /// In XML, a layer's tiles and chunks are inside a `<data>`.
    fn gather_data(&mut self, members: &Map<String, Value>) {
        if !members.contains_key("data") && !members.contains_key("chunks") {
            return;
        }
        let mut data = Self::new("data", &self.path);
        data.content = std::mem::take(&mut self.content);
        data.children = self.children.extract_if(.., |child| child.name == "chunk").collect();
        data.attributes = self.attributes.clone();
        data.attributes.entry("encoding".into()).or_insert("csv".into());
        self.children.push(data);
    }
}

fn name_of_item(list: &str, members: &Map<String, Value>) -> &'static str {
    match (list, members.get("type").and_then(Value::as_str)) {
        ("tilesets", _) => "tileset",
        ("tiles", _) => "tile",
        ("objects", _) => "object",
        ("chunks", _) => "chunk",
        (_, Some("tilelayer")) => "layer",
        (_, Some("objectgroup")) => "objectgroup",
        (_, Some("imagelayer")) => "imagelayer",
        (_, Some("group")) => "group",
        _ => "unknown",
    }
}

fn shape(name: &'static str, path: &str, points: &[Value]) -> Tag {
    let points = points.iter().map(|point| format!("{},{} ", point["x"], point["y"])).collect();
    Tag { attributes: [("points".into(), points)].into(), ..Tag::new(name, path) }
}

/// An object's are a list. Those of a class, and all before Tiled 1.2, are a map without types.
fn properties(path: &str, all: &Value) -> Tag {
    let mut tag = Tag::new("properties", path);
    for typed in all.as_array().into_iter().flatten() {
        let mut child = property("property", path, &typed["value"], typed);
        child.attributes.extend(typed.get("name").map(|name| ("name".into(), text_of(name))));
        tag.children.push(child);
    }
    for (name, value) in all.as_object().into_iter().flatten() {
        let mut child = property("property", path, value, &Value::Null);
        child.attributes.insert("name".into(), name.clone());
        tag.children.push(child);
    }
    tag
}

/// `typed` has its `type` and `propertytype`, if the file gives them.
fn property(name: &'static str, path: &str, value: &Value, typed: &Value) -> Tag {
    let mut tag = Tag::new(name, path);
    let evident_type = match value {
        Value::Object(_) => {
            tag.children.push(properties(path, value));
            "class"
        }
        Value::Array(items) => {
            let item =
                |item: &Value| property("item", path, item.get("value").unwrap_or(item), item);
            tag.children.extend(items.iter().map(item));
            "list"
        }
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_i64() => "int",
        Value::Number(_) => "float",
        Value::String(_) | Value::Null => "string",
    };
    if !value.is_object() && !value.is_array() && !value.is_null() {
        tag.attributes.insert("value".into(), text_of(value));
    }
    tag.attributes.insert("type".into(), typed["type"].as_str().unwrap_or(evident_type).into());
    tag.attributes.extend(typed.get("propertytype").map(|it| ("propertytype".into(), text_of(it))));
    tag
}
