//! A navmesh's polygons, as a client is sent them.

use bytes::{Buf, BufMut};
use worldmesh_map::{Footing, MeshChunk, Polygon};

use crate::WireError;
use crate::wire::{
    get_bytes, get_list, get_sint, get_uint, put_list, put_sint, put_sized, put_uint,
};

const CLOSED: u8 = 1;
const MAX_POLYGONS: usize = 64;
/// For each polygon.
const MAX_VERTICES: usize = 256;
const MAX_TRIANGLES: usize = 512;

pub fn put_chunk(out: &mut Vec<u8>, chunk: &MeshChunk) {
    put_uint(out, chunk.first.into());
    put_list(out, &chunk.polygons, |out, polygon| put_sized(out, |out| put_polygon(out, polygon)));
}

pub fn get_chunk(bytes: &mut &[u8]) -> Result<MeshChunk, WireError> {
    let first = get_uint(bytes)?;
    Ok(MeshChunk {
        first,
        polygons: get_list(bytes, MAX_POLYGONS, |bytes| get_polygon(&mut get_bytes(bytes)?))?,
    })
}

fn put_polygon(out: &mut Vec<u8>, polygon: &Polygon) {
    out.put_u8(if polygon.is_closed { CLOSED } else { 0 });
    let mut before = [0; 3];
    put_list(out, &polygon.vertices, |out, &vertex| {
        for (last, next) in before.iter_mut().zip(<[i32; 3]>::from(vertex)) {
            put_sint(out, i64::from(next) - std::mem::replace(last, next.into()));
        }
    });
    put_list(out, &polygon.neighbours, |out, beyond| {
        put_uint(out, beyond.map_or(0, |it| u64::from(it) + 1))
    });
    put_list(out, &polygon.triangles, |out, triangle| out.put_slice(triangle));
}

fn get_polygon(bytes: &mut &[u8]) -> Result<Polygon, WireError> {
    let is_closed = bytes.try_get_u8()? & CLOSED != 0;
    let mut before = [0i32; 3];
    let vertices = get_list(bytes, MAX_VERTICES, |bytes| {
        for last in &mut before {
            *last = last.checked_add(get_sint(bytes)?).ok_or(WireError::Invalid("polygon"))?;
        }
        Ok(Footing::from(before))
    })?;
    let neighbours =
        get_list(bytes, Polygon::MAX_CORNERS, |bytes| Ok(get_uint::<u32>(bytes)?.checked_sub(1)))?;
    let triangles = get_list(bytes, MAX_TRIANGLES, |bytes| {
        Ok([bytes.try_get_u8()?, bytes.try_get_u8()?, bytes.try_get_u8()?])
    })?;
    let polygon = Polygon { vertices, neighbours, triangles, is_closed, ..Polygon::default() };
    if polygon.is_sound() { Ok(polygon) } else { Err(WireError::Invalid("polygon")) }
}
