//! What an object server says to a client, by way of its gateway.

use worldmesh_base::id::Session;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToGateway;
use worldmesh_protocol::{CloseReason, Note};

pub fn note(cx: &mut Context, session: Session, note: Note) {
    cx.send(session.gateway, ToGateway::Note(session.client, note));
}

pub fn close(cx: &mut Context, session: Session, reason: CloseReason, detail: &str) {
    cx.send(
        session.gateway,
        ToGateway::Close { client: session.client, reason, detail: detail.into() },
    );
}
