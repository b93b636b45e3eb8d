//! The records that the game lets a client watch.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use worldmesh_base::id::EntityId;
use worldmesh_protocol::fields::{FieldMap, Fields, Payload};
use worldmesh_protocol::{MAX_WATCHES, WatchNote, WireError};

use crate::Event;

/// A record's visible fields and rows, as they were last committed.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Watched {
    kind: String,
    is_ready: bool,
    fields: BTreeMap<String, Payload>,
    /// By table, and then by key.
    tables: BTreeMap<String, BTreeMap<Vec<u8>, Payload>>,
}

impl Watched {
    /// The name of its kind, which is `record` for the players' kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Whether all that it had when the watch began has come.
    pub fn is_ready(&self) -> bool {
        self.is_ready
    }

    /// Its fields, if they are those of a `K`. Those that this client may not see have their defaults.
    pub fn fields<K: Fields>(&self) -> Option<K> {
        let named = self.fields.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        FieldMap::from_iter(named).decode().ok()
    }

    /// One of its fields by name, for a client that does not share the game's types.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.fields.get(name)?.decode().ok()
    }

    /// Its rows in the table `R`, in the order of their keys.
    pub fn rows<R: Fields>(&self) -> impl Iterator<Item = R> {
        self.rows_in(R::NAME).filter_map(Payload::fields)
    }

    /// The same by the table's name. Each is a map of its fields by name.
    pub fn rows_in(&self, table: &str) -> impl Iterator<Item = &Payload> {
        self.tables.get(table).into_iter().flat_map(BTreeMap::values)
    }
}

#[derive(Debug, Default)]
pub struct WatchedRecords(pub BTreeMap<EntityId, Watched>);

impl WatchedRecords {
    /// What comes before a record is ready makes no events of its own.
    pub fn apply(&mut self, record: EntityId, note: WatchNote) -> Result<Option<Event>, WireError> {
        if let WatchNote::Begun(kind) = note {
            // The end of one watch may come after the beginning of the next.
            if self.0.len() >= 2 * MAX_WATCHES && !self.0.contains_key(&record) {
                return Err(WireError::Invalid("number of watched records"));
            }
            self.0.insert(record, Watched { kind, ..Watched::default() });
            return Ok(None);
        }
        let Some(watched) = self.0.get_mut(&record) else { return Ok(None) };
        let event = match note {
            WatchNote::Begun(_) => unreachable!("that has been applied"),
            WatchNote::Field(field, value) => {
                watched.fields.insert(field.clone(), value);
                Event::WatchedField { record, field }
            }
            WatchNote::Row { table, key, fields } => {
                let rows = watched.tables.entry(table.clone()).or_default();
                let before = match fields.clone() {
                    Some(fields) => rows.insert(key, fields),
                    None => rows.remove(&key),
                };
                if before == fields {
                    return Ok(None);
                }
                Event::WatchedRow { record, table, before, after: fields }
            }
            WatchNote::Ready => {
                watched.is_ready = true;
                Event::WatchReady(record)
            }
            WatchNote::Ended => {
                self.0.remove(&record);
                return Ok(Some(Event::WatchEnded(record)));
            }
        };
        Ok(watched.is_ready.then_some(event))
    }
}
