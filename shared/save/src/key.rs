//! Turns values into bytes that sort as the values do. No key of one value begins another's, so keys can be joined,
//! and inverted for the opposite order. Stored keys depend on this.

use rmpv::Value;

const END: u8 = 0;
const NIL: u8 = 1;
const FALSE: u8 = 2;
const TRUE: u8 = 3;
const NUMBER: u8 = 4;
const TEXT: u8 = 5;
const BYTES: u8 = 6;
const LIST: u8 = 7;
const MAP: u8 = 8;

pub fn put(out: &mut Vec<u8>, value: &Value) -> Result<(), &'static str> {
    match value {
        Value::Nil => out.push(NIL),
        Value::Boolean(truth) => out.push(if *truth { TRUE } else { FALSE }),
        Value::Integer(number) => {
            let whole = number.as_i64().map(i128::from).or(number.as_u64().map(i128::from));
            let whole = whole.expect("an integer is signed or unsigned");
            put_number(out, whole as f64, (whole - whole as f64 as i128) as i16);
        }
        Value::F32(_) | Value::F64(_) => match value.as_f64() {
            // The sum turns -0 into 0.
            Some(number) if !number.is_nan() => put_number(out, number + 0.0, 0),
            _ => return Err("NaN has no place in an order"),
        },
        Value::String(text) => {
            put_start(out, TEXT, text.as_bytes());
            out.extend([END; 2]);
        }
        Value::Binary(bytes) | Value::Ext(_, bytes) => {
            put_start(out, BYTES, bytes);
            out.extend([END; 2]);
        }
        Value::Array(items) => {
            out.push(LIST);
            for item in items {
                put(out, item)?;
            }
            out.push(END);
        }
        Value::Map(entries) => {
            out.push(MAP);
            for (key, value) in entries {
                put(out, key)?;
                put(out, value)?;
            }
            out.push(END);
        }
    }
    Ok(())
}

/// Whole numbers and fractions share one order, since Luau does not tell them apart. `excess` is by how much a
/// whole number differs from the nearest double.
fn put_number(out: &mut Vec<u8>, nearest: f64, excess: i16) {
    let bits = nearest.to_bits();
    out.push(NUMBER);
    out.extend((if nearest < 0.0 { !bits } else { bits | 1 << 63 }).to_be_bytes());
    out.extend((excess.cast_unsigned() ^ 1 << 15).to_be_bytes());
}

/// What the key of every text that starts with `prefix` starts with.
pub fn put_prefix(out: &mut Vec<u8>, prefix: &str) {
    put_start(out, TEXT, prefix.as_bytes());
}

fn put_start(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    out.push(tag);
    for &byte in bytes {
        out.push(byte);
        if byte == END {
            out.push(u8::MAX);
        }
    }
}

pub fn invert(key: &mut [u8]) {
    for byte in key {
        *byte = !*byte;
    }
}

/// The least key above all that start with `start`. No key starts with the highest byte.
pub fn beyond(start: &[u8]) -> Vec<u8> {
    match start.iter().rposition(|&byte| byte < u8::MAX) {
        Some(last) => [&start[..last], &[start[last] + 1]].concat(),
        None => vec![u8::MAX],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(value: &Value) -> Vec<u8> {
        let mut key = Vec::new();
        put(&mut key, value).unwrap();
        key
    }

    #[test]
    fn keys_sort_as_their_values_do_and_none_begins_another() {
        let ascending: &[Value] = &[
            Value::Nil,
            false.into(),
            true.into(),
            f64::NEG_INFINITY.into(),
            i64::MIN.into(),
            (i64::MIN + 1).into(),
            (-1.5).into(),
            (-1).into(),
            0.into(),
            0.25f32.into(),
            1.into(),
            (1u64 << 53).into(),
            ((1u64 << 53) + 1).into(),
            (u64::MAX - 1).into(),
            u64::MAX.into(),
            1e30.into(),
            "".into(),
            "\0".into(),
            "\0\0".into(),
            "a".into(),
            "a\0".into(),
            "ab".into(),
            "é".into(),
            Value::Array(vec![]),
            Value::Array(vec![1.into()]),
            Value::Array(vec![1.into(), Value::Nil]),
            Value::Array(vec![2.into()]),
        ];
        for (place, low) in ascending.iter().enumerate() {
            for high in &ascending[place + 1..] {
                assert!(beyond(&key(low)) <= key(high), "{low} and {high}");
            }
        }
    }

    #[test]
    fn equal_numbers_have_one_key_whatever_their_type() {
        assert_eq!(key(&3.into()), key(&3.0f32.into()));
        assert_eq!(key(&0.into()), key(&(-0.0).into()));
        assert!(put(&mut Vec::new(), &f64::NAN.into()).is_err());
    }
}
