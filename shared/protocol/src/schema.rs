//! What a client is told of the game: its kinds, fields, spaces and messages, each with its structure.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::{Point, Rect, grains, units};
use worldmesh_base::id::EntityId;

use crate::fields::{Audience, Field, TypeCollector};
use crate::wire::{
    get_id, get_list, get_part, get_rect, get_text, get_uint, put_list, put_part, put_rect,
    put_text, put_uint,
};
use crate::{TypeInfo, WireError};

const TYPE: u8 = 1;
const KIND: u8 = 2;
const RECORD: u8 = 3;
const SPACE: u8 = 4;
const MESSAGES: u8 = 5;
const RECORD_KIND: u8 = 6;
const TABLE: u8 = 7;

const OPEN_GROUND: u8 = 0;
const TILES: u8 = 1;
const MESH: u8 = 2;
const PRIVATE: u8 = 1;
const HAS_SCRIPTS: u8 = 1;

/// All that a client may know of a game. Kinds and spaces stand at their numbers, and a number that is not in use
/// has a blank entry.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct GameSchema {
    pub types: Vec<TypeInfo>,
    pub kinds: Vec<KindInfo>,
    pub record: Vec<FieldInfo>,
    /// The open world is the first.
    pub spaces: Vec<SpaceInfo>,
    pub messages: MessageTypes,
    pub record_kinds: Vec<RecordKindInfo>,
    pub tables: Vec<TableInfo>,
}

/// A kind of record besides the players', as far as a client may know it.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordKindInfo {
    /// Its name.
    pub name: String,
    /// The fields that a watcher sees.
    pub fields: Vec<FieldInfo>,
    /// The place among the world's types of what a client can ask of it.
    pub request: usize,
    /// The same for what it answers with.
    pub reply: usize,
    /// Its named records that take requests, each with its id.
    pub public: Vec<(String, EntityId)>,
}

/// A table whose rows a watcher sees.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// Its name.
    pub name: String,
    /// The fields that a watcher sees.
    pub fields: Vec<FieldInfo>,
}

/// A kind of body, as far as a client may know it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct KindInfo {
    /// Its name. It is empty for a number that the game does not use.
    pub name: String,
    /// How near it must be to be seen, in units, if that is nearer than the view radius.
    pub seen_within: Option<f32>,
    /// Its fields, but for those that no client sees.
    pub fields: Vec<FieldInfo>,
}

/// A field that a client may see.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldInfo {
    /// Its name.
    pub name: String,
    /// Its type, as the game writes it in Rust.
    pub type_name: String,
    /// The place of its type among the world's types.
    pub type_index: usize,
    /// Whether only its owner sees it.
    pub is_private: bool,
    /// Its number in the protocol.
    pub index: u8,
}

/// The open world, a zone, or a template for instances.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpaceInfo {
    /// Its name. It is empty for a number that the game does not use.
    pub name: String,
    /// No body in it leaves these.
    pub bounds: Rect,
    /// What its bodies walk on.
    pub ground: Ground,
}

/// What the bodies in a space walk on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ground {
    /// A plane without walls.
    Open,
    /// Floor and wall, in squares with a side of so many grains.
    Tiles(i32),
    /// The polygons of a level's navmesh.
    Mesh,
    /// Something that this client cannot predict steps on.
    Unknown,
}

/// The places of the game's messages among the world's types.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MessageTypes {
    /// What a client can ask of its body.
    pub command: usize,
    /// What it can ask of its record.
    pub request: usize,
    /// What its record answers with.
    pub reply: usize,
    /// What it can be told.
    pub event: usize,
    /// Whether the game has scripts, which may take and send other values too.
    pub has_scripts: bool,
}

impl GameSchema {
    pub const MAX_BYTES: usize = 256 << 10;
    pub const MAX_TYPES: usize = 16_384;
    /// Each of these counts those that a world has ever had.
    pub const MAX_KINDS: usize = 4096;
    pub const MAX_FIELDS: usize = 256;
    pub const MAX_PUBLIC_RECORDS: usize = 256;

    pub const BLANK_KIND: KindInfo =
        KindInfo { name: String::new(), seen_within: None, fields: Vec::new() };
    pub const BLANK_SPACE: SpaceInfo = SpaceInfo {
        name: String::new(),
        bounds: Rect {
            min: Point { x: i32::MIN, y: i32::MIN },
            max: Point { x: i32::MAX, y: i32::MAX },
        },
        ground: Ground::Unknown,
    };

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for type_info in &self.types {
            put_part(&mut out, TYPE, |out| type_info.put(out));
        }
        for (number, kind) in (0..).zip(&self.kinds).filter(|(_, kind)| !kind.name.is_empty()) {
            put_part(&mut out, KIND, |out| {
                put_uint(out, number);
                put_text(out, &kind.name);
                out.put_i32_le(kind.seen_within.map_or(-1, |radius| grains(radius.into())));
                put_list(out, &kind.fields, put_field);
            });
        }
        put_part(&mut out, RECORD, |out| put_list(out, &self.record, put_field));
        for (number, space) in (0..=u8::MAX).zip(&self.spaces) {
            if !space.name.is_empty() {
                put_part(&mut out, SPACE, |out| put_space(out, number, space));
            }
        }
        put_part(&mut out, MESSAGES, |out| {
            let MessageTypes { command, request, reply, event, has_scripts } = self.messages;
            for index in [command, request, reply, event] {
                put_uint(out, index as u64);
            }
            out.put_u8(if has_scripts { HAS_SCRIPTS } else { 0 });
        });
        for kind in &self.record_kinds {
            put_part(&mut out, RECORD_KIND, |out| put_record_kind(out, kind));
        }
        for table in &self.tables {
            put_part(&mut out, TABLE, |out| {
                put_text(out, &table.name);
                put_list(out, &table.fields, put_field);
            });
        }
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        if bytes.len() > Self::MAX_BYTES {
            return Err(WireError::Oversized { bytes: bytes.len(), limit: Self::MAX_BYTES });
        }
        let mut schema = Self::default();
        while let Some((tag, mut part)) = get_part(&mut bytes)? {
            schema.read_part(tag, &mut part)?;
        }
        if schema.spaces.first().is_none_or(|world| world.name.is_empty()) {
            return Err(WireError::Invalid("list of spaces"));
        }
        let MessageTypes { command, request, reply, event, .. } = schema.messages;
        let fields = schema.kinds.iter().flat_map(|kind| &kind.fields).chain(&schema.record);
        let is_complete = fields
            .chain(schema.record_kinds.iter().flat_map(|kind| &kind.fields))
            .chain(schema.tables.iter().flat_map(|table| &table.fields))
            .map(|field| field.type_index)
            .chain(schema.record_kinds.iter().flat_map(|kind| [kind.request, kind.reply]))
            .chain(schema.types.iter().flat_map(TypeInfo::parts))
            .chain([command, request, reply, event])
            .all(|index| index < schema.types.len());
        if is_complete { Ok(schema) } else { Err(WireError::Invalid("type")) }
    }

    fn read_part(&mut self, tag: u8, bytes: &mut &[u8]) -> Result<(), WireError> {
        match tag {
            TYPE if self.types.len() == Self::MAX_TYPES => {
                return Err(WireError::Invalid("number of types"));
            }
            TYPE => self.types.push(TypeInfo::get(bytes)?),
            KIND => {
                let number: u16 = get_uint(bytes)?;
                if usize::from(number) >= Self::MAX_KINDS {
                    return Err(WireError::Invalid("kind"));
                }
                let name = get_text(bytes)?;
                let radius = Some(bytes.try_get_i32_le()?).filter(|&radius| radius >= 0);
                self.add_kind(number, &name, radius, get_list(bytes, Self::MAX_FIELDS, get_field)?);
            }
            RECORD => self.record = get_list(bytes, Self::MAX_FIELDS, get_field)?,
            SPACE => {
                let number = bytes.try_get_u8()?;
                let name = get_text(bytes)?;
                let bounds = get_rect(bytes)?;
                if bounds.min.x >= bounds.max.x || bounds.min.y >= bounds.max.y {
                    return Err(WireError::Invalid("space"));
                }
                self.add_space(number, &name, bounds, get_ground(bytes)?);
            }
            MESSAGES => {
                self.messages = MessageTypes {
                    command: get_uint(bytes)?,
                    request: get_uint(bytes)?,
                    reply: get_uint(bytes)?,
                    event: get_uint(bytes)?,
                    has_scripts: bytes.try_get_u8()? & HAS_SCRIPTS != 0,
                };
            }
            RECORD_KIND => self.record_kinds.push(get_record_kind(bytes)?),
            TABLE => self.tables.push(TableInfo {
                name: get_text(bytes)?,
                fields: get_list(bytes, Self::MAX_FIELDS, get_field)?,
            }),
            _ => {}
        }
        Ok(())
    }

    /// `view_radius` is in grains.
    pub fn add_kind(
        &mut self,
        number: u16,
        name: &str,
        view_radius: Option<i32>,
        fields: Vec<FieldInfo>,
    ) {
        let seen_within = view_radius.map(|radius| units(radius) as f32);
        let number = usize::from(number);
        self.kinds.resize(self.kinds.len().max(number + 1), Self::BLANK_KIND);
        self.kinds[number] = KindInfo { name: name.into(), seen_within, fields };
    }

    pub fn add_space(&mut self, number: u8, name: &str, bounds: Rect, ground: Ground) {
        let number = usize::from(number);
        self.spaces.resize(self.spaces.len().max(number + 1), Self::BLANK_SPACE);
        self.spaces[number] = SpaceInfo { name: name.into(), bounds, ground };
    }

    /// The fields that some client may see. `numbers` has each field's number in the protocol.
    pub fn visible(fields: &[Field], numbers: &[u8], types: &mut TypeCollector) -> Vec<FieldInfo> {
        let mut visible = Vec::new();
        for (field, &index) in fields.iter().zip(numbers) {
            if field.audience != Audience::Server {
                visible.push(FieldInfo {
                    name: field.name.into(),
                    type_name: field.type_name.into(),
                    type_index: types.add(field.probe),
                    is_private: field.audience == Audience::Owner,
                    index,
                });
            }
        }
        visible
    }
}

fn put_record_kind(out: &mut Vec<u8>, kind: &RecordKindInfo) {
    put_text(out, &kind.name);
    put_list(out, &kind.fields, put_field);
    put_uint(out, kind.request as u64);
    put_uint(out, kind.reply as u64);
    put_list(out, &kind.public, |out, (name, id)| {
        put_text(out, name);
        out.put_u64_le(id.0);
    });
}

fn get_record_kind(bytes: &mut &[u8]) -> Result<RecordKindInfo, WireError> {
    Ok(RecordKindInfo {
        name: get_text(bytes)?,
        fields: get_list(bytes, GameSchema::MAX_FIELDS, get_field)?,
        request: get_uint(bytes)?,
        reply: get_uint(bytes)?,
        public: get_list(bytes, GameSchema::MAX_PUBLIC_RECORDS, |bytes| {
            Ok((get_text(bytes)?, get_id(bytes)?))
        })?,
    })
}

fn put_space(out: &mut Vec<u8>, number: u8, space: &SpaceInfo) {
    out.put_u8(number);
    put_text(out, &space.name);
    put_rect(out, space.bounds);
    match space.ground {
        Ground::Open => put_part(out, OPEN_GROUND, |_| {}),
        Ground::Tiles(side) => put_part(out, TILES, |out| out.put_i32_le(side)),
        Ground::Mesh => put_part(out, MESH, |_| {}),
        Ground::Unknown => put_part(out, u8::MAX, |_| {}),
    }
}

fn get_ground(bytes: &mut &[u8]) -> Result<Ground, WireError> {
    match get_part(bytes)?.ok_or(WireError::Truncated)? {
        (OPEN_GROUND, _) => Ok(Ground::Open),
        (TILES, mut part) => match part.try_get_i32_le()? {
            side if (16..=1 << 18).contains(&side) => Ok(Ground::Tiles(side)),
            _ => Err(WireError::Invalid("size of tiles")),
        },
        (MESH, _) => Ok(Ground::Mesh),
        _ => Ok(Ground::Unknown),
    }
}

fn put_field(out: &mut Vec<u8>, field: &FieldInfo) {
    out.put_slice(&[field.index, if field.is_private { PRIVATE } else { 0 }]);
    put_text(out, &field.name);
    put_uint(out, field.type_index as u64);
    put_text(out, &field.type_name);
}

fn get_field(bytes: &mut &[u8]) -> Result<FieldInfo, WireError> {
    Ok(FieldInfo {
        index: bytes.try_get_u8()?,
        is_private: bytes.try_get_u8()? & PRIVATE != 0,
        name: get_text(bytes)?,
        type_index: get_uint(bytes)?,
        type_name: get_text(bytes)?,
    })
}
