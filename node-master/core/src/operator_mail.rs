//! What an operator or a shop's backend sends to a record, as the store keeps it.

use aws_lc_rs::digest::{SHA256, digest};
use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_game::envelope::{Mail, Reader, Sender};
use worldmesh_protocol::fields::Payload;

/// The same `key` for the same record always makes the same mail, which the store reads once.
pub fn operator_mail(to: EntityId, key: &str, message: Payload) -> Mail {
    let hash = digest(&SHA256, format!("{to} {key}").as_bytes());
    let key =
        RequestId(hash.as_ref()[..16].iter().fold(0, |key, &byte| key << 8 | u128::from(byte)));
    Mail {
        key,
        from: EntityId::OPERATOR,
        to,
        reader: Reader::Record,
        sender: Sender::Record,
        message,
    }
}
