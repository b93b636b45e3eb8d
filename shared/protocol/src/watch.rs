//! What a client is told of a record that it watches.

use bytes::{Buf, BufMut};
use rkyv::{Archive, Deserialize, Serialize};

use crate::WireError;
use crate::fields::Payload;
use crate::wire::{get_bytes, get_text, put_bytes, put_text};

const BEGUN: u8 = 0;
const FIELD: u8 = 1;
const ROW: u8 = 2;
const READY: u8 = 3;
const ENDED: u8 = 4;

/// The records that one player may watch.
pub const MAX_WATCHES: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum WatchNote {
    /// With the record's kind. The client starts from no fields and no rows, also if it was watching already.
    Begun(String),
    Field(String, Payload),
    /// `fields` is a map by name, and is absent for a row that is gone.
    Row {
        table: String,
        key: Vec<u8>,
        fields: Option<Payload>,
    },
    /// All that the record had has come.
    Ready,
    Ended,
}

impl WatchNote {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Begun(kind) => {
                out.put_u8(BEGUN);
                put_text(out, kind);
            }
            Self::Field(name, value) => {
                out.put_u8(FIELD);
                put_text(out, name);
                put_bytes(out, &value.0);
            }
            Self::Row { table, key, fields } => {
                out.put_u8(ROW);
                put_text(out, table);
                put_bytes(out, key);
                put_bytes(out, fields.as_ref().map_or(&[], Payload::as_bytes));
            }
            Self::Ready => out.put_u8(READY),
            Self::Ended => out.put_u8(ENDED),
        }
    }

    /// `None` for one that this release does not know.
    pub(crate) fn get(bytes: &mut &[u8]) -> Result<Option<Self>, WireError> {
        Ok(Some(match bytes.try_get_u8()? {
            BEGUN => Self::Begun(get_text(bytes)?),
            FIELD => Self::Field(get_text(bytes)?, Payload(get_bytes(bytes)?.into())),
            ROW => Self::Row {
                table: get_text(bytes)?,
                key: get_bytes(bytes)?.into(),
                fields: Some(Payload(get_bytes(bytes)?.into())).filter(|it| !it.0.is_empty()),
            },
            READY => Self::Ready,
            ENDED => Self::Ended,
            _ => return Ok(None),
        }))
    }
}
