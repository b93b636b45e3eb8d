//! Runs a gateway on real links, and takes clients over QUIC with a task for each.

use std::sync::Arc;
use std::time::Duration;

use quinn::{Connection, ConnectionError, Endpoint};
use tokio::sync::{Semaphore, mpsc};
use worldmesh_shared::id::ClientId;
use worldmesh_shared::member::{Context, Member};
use worldmesh_shared::net::{Caller, Driver};
use worldmesh_shared::process::Ending;
use worldmesh_shared::protocol::{CloseReason, LOGOUT_CODE, MAX_REQUEST_BYTES};
use worldmesh_shared::table::Table;

use crate::{Effect, Gateway};

/// Stream messages that wait for one client. A view stops well short of this for a client that is
/// merely slow, so only one whose receipts lie gets here, and it is closed.
const MAX_QUEUED_NOTICES: usize = 128;
/// TLS handshakes under way. Further clients wait in the endpoint's own bounded queue.
const MAX_HANDSHAKES: usize = 512;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a stopping gateway waits for its clients to be told.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

struct Line {
    connection: Connection,
    notices: mpsc::Sender<Vec<u8>>,
}

/// Opens or ends a line. There are two at most for each connection, so they need no limit.
type LineChange = (ClientId, Option<Line>);

pub async fn serve(
    driver: Driver<Member<Gateway>>,
    core: Member<Gateway>,
    endpoint: Endpoint,
    stop: impl Future<Output = ()>,
) -> Ending {
    let (changes, mut changed) = mpsc::unbounded_channel::<LineChange>();
    let (acceptor, caller) = (endpoint.clone(), driver.caller());
    tokio::spawn(async move {
        let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
        for client in (1..).map(ClientId) {
            let Ok(permit) = handshakes.clone().acquire_owned().await else { break };
            let Some(incoming) = acceptor.accept().await else { break };
            let (caller, changes) = (caller.clone(), changes.clone());
            tokio::spawn(async move {
                if let Ok(Ok(connection)) = tokio::time::timeout(HANDSHAKE_TIMEOUT, incoming).await
                {
                    drop(permit);
                    attend(connection, client, caller, changes).await;
                }
            });
        }
    });

    let mut lines = Table::<ClientId, Line>::default();
    let perform = |core: &mut Member<Gateway>| {
        while let Ok(change) = changed.try_recv() {
            match change {
                (client, Some(line)) => lines.insert(client, line),
                (client, None) => lines.swap_remove(&client),
            };
        }
        for (client, effect) in core.duty().poll_effects() {
            if let Some(line) = lines.get(&client) {
                line.perform(effect);
            }
        }
    };
    let ending = driver.run(core, stop, perform).await;
    let reason =
        if ending == Ending::Stopped { CloseReason::Stopping } else { CloseReason::Failed };
    endpoint.close(reason.code().into(), b"");
    let _ = tokio::time::timeout(CLOSE_TIMEOUT, endpoint.wait_idle()).await;
    ending
}

impl Line {
    fn perform(&self, effect: Effect) {
        let close = |reason: CloseReason, detail: &str| {
            self.connection.close(reason.code().into(), detail.as_bytes())
        };
        match effect {
            // One that cannot leave is as good as lost, and the view recovers from that.
            Effect::Datagram(bytes) => _ = self.connection.send_datagram(bytes.into()),
            Effect::Stream(bytes) => {
                if self.notices.try_send(bytes).is_err() {
                    close(CloseReason::TooSlow, "it does not read its stream");
                }
            }
            Effect::Close(reason, detail) => close(reason, &detail),
        }
    }
}

async fn attend(
    connection: Connection,
    client: ClientId,
    caller: Caller<Member<Gateway>>,
    changes: mpsc::UnboundedSender<LineChange>,
) {
    let (notices, mut to_write) = mpsc::channel(MAX_QUEUED_NOTICES);
    let _ = changes.send((client, Some(Line { connection: connection.clone(), notices })));
    tell(&caller, move |gateway, cx| gateway.handle_connect(cx, client)).await;

    // A task of its own, so that the stream is not asked for news at every datagram.
    let mut datagrams = tokio::spawn({
        let (connection, caller) = (connection.clone(), caller.clone());
        async move {
            while let Ok(bytes) = connection.read_datagram().await {
                tell(&caller, move |gateway, cx| gateway.handle_datagram(cx, client, &bytes)).await;
            }
        }
    });
    let stream = async {
        let Ok((mut writer, mut reader)) = connection.accept_bi().await else { return };
        let read = async {
            while let Ok(Some(chunk)) = reader.read_chunk(MAX_REQUEST_BYTES, true).await {
                tell(&caller, move |gateway, cx| gateway.handle_stream(cx, client, &chunk.bytes))
                    .await;
            }
            // A client that has nothing more to say may end its side, and still listen.
            std::future::pending().await
        };
        let write = async {
            while let Some(bytes) = to_write.recv().await
                && writer.write_chunk(bytes.into()).await.is_ok()
            {}
        };
        tokio::select! { () = read => {}, () = write => {} }
    };
    tokio::select! { _ = &mut datagrams => {}, () = stream => {} }
    datagrams.abort();

    let may_resume = !matches!(
        connection.close_reason(),
        Some(ConnectionError::ApplicationClosed(close)) if close.error_code == LOGOUT_CODE.into()
    );
    tell(&caller, move |gateway, cx| gateway.handle_disconnect(cx, client, may_resume)).await;
    let _ = changes.send((client, None));
}

async fn tell(
    caller: &Caller<Member<Gateway>>,
    call: impl FnOnce(&mut Gateway, &mut Context) + Send + 'static,
) {
    caller.tell(|core, now| core.with(now, call)).await;
}
