//! An entity's fields as a table, for the length of one call.

use mlua::{Lua, Table, Value};
use worldmesh_protocol::fields::AnyFields;

use super::values::{Exporter, Values};
use crate::host::{ScriptValue, assign, decode};

pub struct FieldTable {
    pub table: Table,
    loaded: Vec<Value>,
}

impl FieldTable {
    /// `guard` is the metatable that refuses any name but a field's.
    pub fn open(
        lua: &Lua,
        values: &Values,
        fields: &dyn AnyFields,
        guard: &Table,
    ) -> mlua::Result<Self> {
        let table = lua.create_table_with_capacity(0, fields.declared().len())?;
        let mut bytes = Vec::new();
        let mut loaded = Vec::with_capacity(fields.declared().len());
        for (index, field) in fields.declared().iter().enumerate() {
            bytes.clear();
            fields.get(index).encode_to(&mut bytes).map_err(mlua::Error::runtime)?;
            let mut data = decode(&bytes).map_err(mlua::Error::runtime)?;
            if let ("Point" | "Option<Point>", ScriptValue::Array(parts)) =
                (field.type_name, &mut data)
            {
                for it in parts.iter_mut() {
                    *it = ScriptValue::F32(it.as_f64().unwrap_or(0.0) as f32);
                }
            }
            table.raw_set(field.name, &*loaded.push_mut(values.import(lua, &data)?))?;
        }
        table.set_metatable(Some(guard.clone()))?;
        Ok(Self { table, loaded })
    }

    /// A value that is as it was loaded is not written, so one that Luau holds less exactly loses nothing.
    pub fn close(
        self,
        exporter: &mut Exporter<'_>,
        fields: &mut dyn AnyFields,
    ) -> Result<(), String> {
        for (index, (field, loaded)) in fields.declared().iter().zip(self.loaded).enumerate() {
            let value: Value = self.table.raw_get(field.name).map_err(|error| error.to_string())?;
            if value != loaded || value.is_table() || value.is_buffer() {
                let data = exporter.export(value);
                assign(
                    fields,
                    index,
                    &data.map_err(|why| format!("the field `{}`: {why}", field.name))?,
                )?;
            }
        }
        Ok(())
    }
}
