//! The small types that messages are made of, and the part: a tag, a length, and so many bytes.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;

use crate::{MAX_TEXT_BYTES, WireError};

/// A JavaScript number holds every whole number up to this.
pub const MAX_UINT: u64 = (1 << 53) - 1;

/// Seven bits a byte, the lowest first, with the top bit set if another byte follows.
#[inline]
pub fn put_uint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn get_uint<T: TryFrom<u64>>(bytes: &mut &[u8]) -> Result<T, WireError> {
    let mut number = 0;
    for shift in (0..56).step_by(7) {
        let byte = bytes.try_get_u8()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 && number <= MAX_UINT {
            return T::try_from(number).map_err(|_| WireError::Invalid("number"));
        } else if byte < 0x80 {
            break;
        }
    }
    Err(WireError::Invalid("number"))
}

#[inline]
pub fn uint_size(number: usize) -> usize {
    1 + number.max(1).ilog2() as usize / 7
}

/// 0, −1, 1, −2 and so on are written as 0, 1, 2, 3.
pub fn put_sint(out: &mut Vec<u8>, number: impl Into<i64>) {
    put_uint(out, zigzag(number.into()));
}

#[inline]
pub fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63).cast_unsigned()
}

pub fn get_sint<T: TryFrom<i64>>(bytes: &mut &[u8]) -> Result<T, WireError> {
    let number: i64 = get_uint(bytes)?;
    T::try_from(number >> 1 ^ -(number & 1)).map_err(|_| WireError::Invalid("number"))
}

pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_uint(out, bytes.len() as u64);
    out.put_slice(bytes);
}

/// What [`put_bytes`] writes for so many.
pub fn bytes_size(length: usize) -> usize {
    uint_size(length) + length
}

#[inline]
pub fn get_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], WireError> {
    let length = get_uint(bytes)?;
    bytes.split_off(..length).ok_or(WireError::Truncated)
}

/// Puts a length in front of whatever `write` writes.
pub fn put_sized(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(0);
    let start = out.len();
    write(out);
    let length = out.len() - start;
    // The lowest seven bits have their place, and most lengths need no more.
    out[start - 1] = length as u8;
    if length >= 0x80 {
        out[start - 1] |= 0x80;
        put_uint(out, length as u64 >> 7);
        out[start..].rotate_right(uint_size(length >> 7));
    }
}

pub fn put_part(out: &mut Vec<u8>, tag: u8, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(tag);
    put_sized(out, write);
}

/// The next part's tag and content, or `None` at the end.
#[inline]
pub fn get_part<'a>(bytes: &mut &'a [u8]) -> Result<Option<(u8, &'a [u8])>, WireError> {
    let Some(&tag) = bytes.split_off_first() else { return Ok(None) };
    Ok(Some((tag, get_bytes(bytes)?)))
}

/// A list has a length and no count, and so has each item.
pub fn put_list<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut put: impl FnMut(&mut Vec<u8>, T),
) {
    put_sized(out, |out| {
        for item in items {
            put_sized(out, |out| put(out, item));
        }
    });
}

/// Refuses a list of more than `limit` items.
pub fn get_list<T>(
    bytes: &mut &[u8],
    limit: usize,
    mut get: impl FnMut(&mut &[u8]) -> Result<T, WireError>,
) -> Result<Vec<T>, WireError> {
    let mut list = get_bytes(bytes)?;
    let mut items = Vec::new();
    while !list.is_empty() {
        if items.len() == limit {
            return Err(WireError::Invalid("number of items"));
        }
        items.push(get(&mut get_bytes(&mut list)?)?);
    }
    Ok(items)
}

pub fn put_text(out: &mut Vec<u8>, text: &str) {
    put_bytes(out, &text.as_bytes()[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
}

pub fn get_text(bytes: &mut &[u8]) -> Result<String, WireError> {
    Ok(str::from_utf8(get_bytes(bytes)?).map_err(|_| WireError::Invalid("text"))?.to_owned())
}

pub fn put_tick(out: &mut Vec<u8>, tick: Tick) {
    put_uint(out, tick.0);
}

pub fn get_tick(bytes: &mut &[u8]) -> Result<Tick, WireError> {
    get_uint(bytes).map(Tick)
}

pub fn put_point(out: &mut Vec<u8>, point: Point) {
    out.put_i32_le(point.x);
    out.put_i32_le(point.y);
}

pub fn get_point(bytes: &mut &[u8]) -> Result<Point, WireError> {
    Ok(Point { x: bytes.try_get_i32_le()?, y: bytes.try_get_i32_le()? })
}

pub fn put_rect(out: &mut Vec<u8>, rect: Rect) {
    put_point(out, rect.min);
    put_point(out, rect.max);
}

pub fn get_rect(bytes: &mut &[u8]) -> Result<Rect, WireError> {
    Ok(Rect { min: get_point(bytes)?, max: get_point(bytes)? })
}

pub fn get_id(bytes: &mut &[u8]) -> Result<EntityId, WireError> {
    Ok(EntityId(bytes.try_get_u64_le()?))
}

const MAX_ADDRESSES: usize = 256;

pub fn put_addresses(out: &mut Vec<u8>, addresses: &[String]) {
    put_list(out, addresses, |out, address| put_text(out, address));
}

pub fn get_addresses(bytes: &mut &[u8]) -> Result<Vec<String>, WireError> {
    get_list(bytes, MAX_ADDRESSES, get_text)
}
