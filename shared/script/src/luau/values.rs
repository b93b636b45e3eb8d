//! Between Luau's values and MessagePack's.
//!
//! A whole number that a double cannot hold, such as most entities' ids, is a light userdata: it
//! compares, prints and serves as a key, and takes no arithmetic. A negative one is a userdata that
//! does the same. Light userdata 0 is `none`, which keeps
//! a nil's place in a list. A table that came as a map is marked, so that it goes back as one.

use mlua::{LightUserData, Lua, MetaMethod, Table, UserData, UserDataMethods, Value, Vector};

use crate::host::{ScriptValue, encode};

const MAX_EXACT: u64 = 1 << 53;
const MAX_DEPTH: usize = 32;
/// Each value counts for a few bytes besides its content. A table can hold itself, or another many
/// times over, so its size in Luau says nothing.
const MAX_BYTES: usize = 200 << 10;
const VALUE_BYTES: usize = 9;

#[derive(Clone)]
pub struct Values {
    map_mark: Table,
    /// Each that a script still holds, by its digits. Equal numbers must be one userdata to be one key.
    negatives: Table,
}

struct WideNegative(i64);

impl UserData for WideNegative {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::ToString, |_, number, ()| Ok(number.0.to_string()));
    }
}

impl Values {
    pub fn new(lua: &Lua) -> mlua::Result<Self> {
        let print = lua.create_function(|_, LightUserData(bits)| {
            Ok(if bits.is_null() { "none".into() } else { bits.addr().to_string() })
        })?;
        let wide = lua.create_table_from([("__tostring", print)])?;
        let map_mark = lua.create_table()?;
        for table in [&wide, &map_mark] {
            table.set_readonly(true);
        }
        lua.set_type_metatable::<LightUserData>(Some(wide));
        let negatives = lua.create_table()?;
        negatives.set_metatable(Some(lua.create_table_from([("__mode", "v")])?))?;
        Ok(Self { map_mark, negatives })
    }

    fn negative(&self, lua: &Lua, number: i64) -> mlua::Result<Value> {
        let digits = number.to_string();
        let mut known: Value = self.negatives.raw_get(&*digits)?;
        if known.is_nil() {
            known = Value::UserData(lua.create_userdata(WideNegative(number))?);
            self.negatives.raw_set(digits, &known)?;
        }
        Ok(known)
    }

    pub fn import(&self, lua: &Lua, data: &ScriptValue) -> mlua::Result<Value> {
        Ok(match data {
            ScriptValue::Nil => Value::Nil,
            ScriptValue::Boolean(truth) => Value::Boolean(*truth),
            ScriptValue::Integer(number) if let Some(wide @ MAX_EXACT..) = number.as_u64() => {
                Value::LightUserData(LightUserData(std::ptr::without_provenance_mut(wide as usize)))
            }
            ScriptValue::Integer(number)
                if let Some(wide) = number.as_i64().filter(|it| it.unsigned_abs() >= MAX_EXACT) =>
            {
                self.negative(lua, wide)?
            }
            ScriptValue::Integer(_) | ScriptValue::F32(_) | ScriptValue::F64(_) => {
                Value::Number(data.as_f64().unwrap_or(0.0))
            }
            ScriptValue::String(text) => Value::String(lua.create_string(text.as_bytes())?),
            ScriptValue::Binary(bytes) | ScriptValue::Ext(_, bytes) => {
                Value::Buffer(lua.create_buffer(bytes)?)
            }
            ScriptValue::Array(items)
                if let [ScriptValue::F32(x), ScriptValue::F32(y)] = items[..] =>
            {
                Value::Vector(Vector::new(x, y, 0.0))
            }
            ScriptValue::Array(items) => {
                let table = lua.create_table_with_capacity(items.len(), 0)?;
                for item in items {
                    table.raw_push(if item.is_nil() {
                        Value::NULL
                    } else {
                        self.import(lua, item)?
                    })?;
                }
                Value::Table(table)
            }
            ScriptValue::Map(entries) => {
                let table = lua.create_table_with_capacity(0, entries.len())?;
                for (key, value) in entries.iter().filter(|(key, _)| !key.is_nil()) {
                    table.raw_set(self.import(lua, key)?, self.import(lua, value)?)?;
                }
                table.set_metatable(Some(self.map_mark.clone()))?;
                Value::Table(table)
            }
        })
    }

    pub fn exporter(&self) -> Exporter<'_> {
        Exporter { values: self, bytes: 0 }
    }
}

/// The values that one exports share one limit.
pub struct Exporter<'a> {
    values: &'a Values,
    pub bytes: usize,
}

impl Exporter<'_> {
    pub fn export(&mut self, value: Value) -> Result<ScriptValue, String> {
        self.export_at(value, 0)
    }

    fn count(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            Err(format!("the value is over {} KiB", MAX_BYTES >> 10))
        } else {
            Ok(())
        }
    }

    fn export_at(&mut self, value: Value, depth: usize) -> Result<ScriptValue, String> {
        self.count(VALUE_BYTES)?;
        Ok(match value {
            Value::Nil => ScriptValue::Nil,
            Value::Boolean(truth) => truth.into(),
            Value::LightUserData(LightUserData(bits)) if bits.is_null() => ScriptValue::Nil,
            Value::LightUserData(LightUserData(bits)) => bits.addr().into(),
            Value::UserData(data) if let Ok(number) = data.borrow::<WideNegative>() => {
                number.0.into()
            }
            Value::Integer(number) => number.into(),
            Value::Number(number) if number.fract() == 0.0 && number.abs() < MAX_EXACT as f64 => {
                (number as i64).into()
            }
            Value::Number(number) => number.into(),
            Value::Vector(vector) => ScriptValue::Array(vec![vector.x().into(), vector.y().into()]),
            Value::String(text) => {
                self.count(text.as_bytes().len())?;
                (*text.to_str().map_err(|_| "a string must be UTF-8: use a buffer for bytes")?)
                    .into()
            }
            Value::Buffer(buffer) => self.count(buffer.len()).map(|()| buffer.to_vec().into())?,
            Value::Table(_) if depth == MAX_DEPTH => {
                return Err(format!("a table holds itself, or nests over {MAX_DEPTH} deep"));
            }
            Value::Table(table) => self.export_table(&table, depth + 1)?,
            other => return Err(format!("a {} cannot be kept or sent", other.type_name())),
        })
    }

    /// A map's keys are sorted, so that equal tables give equal bytes.
    fn export_table(&mut self, table: &Table, depth: usize) -> Result<ScriptValue, String> {
        let mut entries = Vec::new();
        for pair in table.pairs() {
            let (key, value) = pair.map_err(|error| error.to_string())?;
            entries.push((self.export_at(key, depth)?, self.export_at(value, depth)?));
        }
        entries.sort_by_cached_key(|(key, _)| key.as_u64().ok_or_else(|| encode(key)));
        let is_list = table.metatable().as_ref() != Some(&self.values.map_mark)
            && (1..).zip(&entries).all(|(place, (key, _))| key.as_u64() == Some(place));
        Ok(if is_list {
            entries.into_iter().map(|(_, value)| value).collect()
        } else {
            ScriptValue::Map(entries)
        })
    }
}
