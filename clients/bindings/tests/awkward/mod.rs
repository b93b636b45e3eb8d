//! A game whose names and types are as hard to write in other languages as they can be.

// Only the types' structure is read.
#![allow(dead_code, non_camel_case_types, non_snake_case)]
#![allow(clippy::enum_variant_names, clippy::upper_case_acronyms)]

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::EntityId;
use worldmesh_protocol::fields::{Audience, Field, TypeCollector, TypeProbe};
use worldmesh_protocol::{GameSchema, Ground, RecordKindInfo, TableInfo};

#[derive(Deserialize)]
enum Command {
    Command,
    class,
    Class,
    Unknown,
    #[serde(rename = "say \"hi\"\n{$}\\")]
    Say(String),
    Pair(u8, Option<i64>),
    Nothing(()),
    Aim {
        at: Point,
        r#in: Option<EntityId>,
    },
    Grow(Box<Node>),
}

#[derive(Deserialize)]
struct Node {
    node: Option<Box<Node>>,
    children: Vec<Node>,
    nest: Nest,
}

#[derive(Deserialize)]
struct Nest(Vec<Nest>);

#[derive(Deserialize)]
struct Object {
    class: u64,
    func: i64,
    r#static: bool,
    script: f64,
    free: f32,
    to_string: char,
    hit_points: u16,
    hitPoints: i8,
    #[serde(rename = "2nd")]
    second: u128,
    größe: Option<Option<u32>>,
    by_id: BTreeMap<EntityId, Vec<Option<Color>>>,
    by_place: BTreeMap<(i16, i16), Vec<Vec<u8>>>,
    anything: serde_json::Value,
    nine: [u8; 9],
    one: (String,),
    empty: Empty,
    never: Option<Never>,
}

#[derive(Deserialize)]
struct Empty {}

#[derive(Deserialize)]
enum Never {}

#[derive(Deserialize)]
enum Color {
    Red,
    RED,
    null,
}

#[derive(Deserialize)]
struct Page<T> {
    rows: Vec<T>,
}

#[derive(Deserialize)]
enum Game {
    Objects(Page<Object>),
    Colors(Page<Color>),
}

mod service {
    #[derive(serde::Deserialize)]
    pub enum Command {
        Open,
    }
}

fn field<T: DeserializeOwned>(name: &'static str, audience: Audience) -> Field {
    Field { name, audience, probe: TypeProbe::of::<T>(), type_name: "", is_durable: false }
}

pub fn schema() -> GameSchema {
    let mut types = TypeCollector::default();
    let fields = [
        field::<String>("name", Audience::Everyone),
        field::<Point>("position", Audience::Everyone),
        field::<EntityId>("id", Audience::Everyone),
        field::<Object>("object", Audience::Owner),
        field::<serde_json::Value>("from a script", Audience::Everyone),
        field::<u8>("secret", Audience::Server),
    ];
    let fields = GameSchema::visible(&fields, &[0, 1, 2, 3, 4, 5], &mut types);
    let mut schema = GameSchema::default();
    schema.add_kind(0, "node", None, fields.clone());
    schema.add_kind(2, "Node", None, Vec::new());
    schema.add_kind(3, "オオカミ", None, Vec::new());
    schema.add_space(0, "world", Rect::from_units([0.0, 0.0, 9.0, 9.0]), Ground::Open);
    schema.record = fields.clone();
    schema.messages.command = types.add(TypeProbe::of::<Command>());
    schema.messages.request = types.add(TypeProbe::of::<()>());
    schema.messages.reply = types.add(TypeProbe::of::<Game>());
    schema.messages.event = types.add(TypeProbe::of::<Vec<u64>>());
    schema.messages.has_scripts = true;
    let kind = schema.record_kinds.push_mut(RecordKindInfo::default());
    kind.name = "bank".into();
    kind.request = types.add(TypeProbe::of::<service::Command>());
    kind.public = vec![("new".into(), EntityId(1 << 61))];
    let table = schema.tables.push_mut(TableInfo::default());
    table.name = "record".into();
    table.fields = fields;
    schema.types = types.finish();
    schema
}
