//! The answer to a good ticket: the world's measures, and the game's schema as data.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::{Rect, grains, units};
use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_base::time::TickRate;

use crate::changes::WELCOME;
use crate::fields::{Audience, Field};
use crate::{
    Quantum, Range, WireError, framed, get_addresses, get_bytes, get_id, get_rect, get_text,
    put_addresses, put_bytes, put_rect, put_text,
};

/// Room for the pass and the gateways.
const PERSONAL_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct Welcome {
    pub player: EntityId,
    /// The client counts its requests on from this.
    pub first_request: RequestId,
    /// For resuming at another gateway.
    pub pass: Vec<u8>,
    pub gateways: Vec<String>,
    pub rate: TickRate,
    pub top_speed: f32,
    pub view: Range,
    pub quantum: Quantum,
    /// Zero for no budget.
    pub bytes_per_second: u32,
    pub kinds: Vec<KindInfo>,
    pub record: Vec<FieldInfo>,
    /// By template, with the open world first.
    pub spaces: Vec<SpaceInfo>,
    /// In grains, if the open world has a map.
    pub tile_side: Option<i32>,
}

/// A kind of body, as far as a client may know it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct KindInfo {
    /// Its name.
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
    /// Whether only its owner sees it.
    pub is_private: bool,
    /// Its number in the protocol.
    pub index: u8,
}

/// The open world, a zone, or a template for instances.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpaceInfo {
    /// Its name.
    pub name: String,
    /// No body in it leaves these.
    pub bounds: Rect,
}

impl Welcome {
    /// Whether it fits a stream message, with a player's own parts.
    pub fn fits(&self) -> bool {
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        bytes.len() + PERSONAL_BYTES < usize::from(u16::MAX)
    }

    pub fn encode(&self) -> Vec<u8> {
        framed(WELCOME, |out| self.put(out))
    }

    fn put(&self, out: &mut Vec<u8>) {
        out.put_u64_le(self.player.0);
        out.put_u128_le(self.first_request.0);
        put_bytes(out, &self.pass);
        put_addresses(out, &self.gateways);
        out.put_u16_le(self.rate.hz);
        out.put_f32_le(self.top_speed);
        out.put_i32_le(self.view.enter);
        out.put_i32_le(self.view.leave);
        out.put_u8(self.quantum.shift);
        out.put_u32_le(self.bytes_per_second);
        put_list(out, &self.kinds, |out, kind| {
            put_text(out, &kind.name);
            out.put_i32_le(kind.seen_within.map_or(-1, |radius| grains(radius.into())));
            put_list(out, &kind.fields, put_field);
        });
        put_list(out, &self.record, put_field);
        put_list(out, &self.spaces, |out, space| {
            put_text(out, &space.name);
            put_rect(out, space.bounds);
        });
        out.put_i32_le(self.tile_side.unwrap_or(0));
    }

    pub(super) fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let welcome = Self {
            player: get_id(bytes)?,
            first_request: RequestId(bytes.try_get_u128_le()?),
            pass: get_bytes(bytes)?.into(),
            gateways: get_addresses(bytes)?,
            rate: TickRate { hz: bytes.try_get_u16_le()? },
            top_speed: bytes.try_get_f32_le()?,
            view: Range { enter: bytes.try_get_i32_le()?, leave: bytes.try_get_i32_le()? },
            quantum: Quantum { shift: bytes.try_get_u8()? },
            bytes_per_second: bytes.try_get_u32_le()?,
            kinds: get_list(bytes, |bytes| {
                Ok(KindInfo {
                    name: get_text(bytes)?,
                    seen_within: Some(units(bytes.try_get_i32_le()?) as f32)
                        .filter(|&radius| radius >= 0.0),
                    fields: get_list(bytes, get_field)?,
                })
            })?,
            record: get_list(bytes, get_field)?,
            spaces: get_list(bytes, |bytes| {
                Ok(SpaceInfo { name: get_text(bytes)?, bounds: get_rect(bytes)? })
            })?,
            tile_side: Some(bytes.try_get_i32_le()?).filter(|&side| side != 0),
        };
        let Self { rate, top_speed, quantum, ref spaces, .. } = welcome;
        let is_sane = rate.hz > 0
            && top_speed > 0.0
            && quantum.shift < 20
            && !spaces.is_empty()
            && welcome.tile_side.is_none_or(|side| (16..=1 << 18).contains(&side));
        if is_sane { Ok(welcome) } else { Err(WireError::Invalid("world")) }
    }
}

fn put_list<T>(out: &mut Vec<u8>, items: &[T], put: impl Fn(&mut Vec<u8>, &T)) {
    out.put_u16_le(items.len() as u16);
    for item in items.iter() {
        put(out, item);
    }
}

fn get_list<T>(
    bytes: &mut &[u8],
    get: impl Fn(&mut &[u8]) -> Result<T, WireError>,
) -> Result<Vec<T>, WireError> {
    (0..bytes.try_get_u16_le()?).map(|_| get(bytes)).collect()
}

fn put_field(out: &mut Vec<u8>, field: &FieldInfo) {
    out.put_slice(&[field.index, field.is_private.into()]);
    put_text(out, &field.name);
    put_text(out, &field.type_name);
}

fn get_field(bytes: &mut &[u8]) -> Result<FieldInfo, WireError> {
    Ok(FieldInfo {
        index: bytes.try_get_u8()?,
        is_private: bytes.try_get_u8()? != 0,
        name: get_text(bytes)?,
        type_name: get_text(bytes)?,
    })
}

/// The parts of a welcome, from what a game declares.
impl Welcome {
    pub fn describe_kind(name: &str, view_radius: Option<i32>, fields: &[Field]) -> KindInfo {
        let seen_within = view_radius.map(|radius| units(radius) as f32);
        KindInfo { name: name.into(), seen_within, fields: Self::visible(fields) }
    }

    pub fn describe_space(name: &str, bounds: Rect) -> SpaceInfo {
        SpaceInfo { name: name.into(), bounds }
    }

    /// The fields that some client may see.
    pub fn visible(fields: &[Field]) -> Vec<FieldInfo> {
        let visible = (0..).zip(fields).filter(|(_, field)| field.audience != Audience::Server);
        let describe = |(index, field): (u8, &Field)| FieldInfo {
            name: field.name.into(),
            type_name: field.type_name.into(),
            is_private: field.audience == Audience::Owner,
            index,
        };
        visible.map(describe).collect()
    }
}
