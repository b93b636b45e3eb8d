//! The signals that ask a process to end.

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use worldmesh_cluster::process::Exit;
use worldmesh_net::Exits;

/// SIGINT and SIGTERM, from the moment that this is made.
pub struct Signals([Signal; 2]);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) -> Exit {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! { _ = interrupt.recv() => Exit::Stop, _ = terminate.recv() => Exit::Drain }
    }

    /// Each signal as it comes, and a stop when `orphaned` ends.
    pub fn into_exits(
        mut self,
        orphaned: Option<impl Future<Output = ()> + Send + 'static>,
    ) -> Exits {
        let (sender, exits) = mpsc::channel(2);
        if let Some((orphaned, sender)) = orphaned.zip(Some(sender.clone())) {
            tokio::spawn(async move {
                orphaned.await;
                sender.send(Exit::Stop).await
            });
        }
        tokio::spawn(async move { while sender.send(self.next().await).await.is_ok() {} });
        exits
    }
}
