//! How an object server ends a client's connection.

use worldmesh_base::id::Session;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToGateway;
use worldmesh_protocol::CloseReason;

pub fn close(cx: &mut Context, session: Session, reason: CloseReason, detail: &str) {
    cx.send(
        session.gateway,
        ToGateway::Close { client: session.client, reason, detail: detail.into() },
    );
}
