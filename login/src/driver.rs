//! Runs a login server on real links, with its HTTP server beside it.

use std::sync::Arc;

use tokio::net::TcpListener;
use worldmesh_cluster::member::Member;
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_cluster::ticket::TicketSigner;
use worldmesh_config::Config;
use worldmesh_net::{BrowserCertificate, Driver, Exits};
use worldmesh_store::Database;

use crate::server::Server;
use crate::{Issuer, LoginCore, realms};

/// All that the HTTP server needs.
pub struct LoginResources {
    pub config: Config,
    pub store: Box<dyn Database + Send>,
    pub tickets: TicketSigner,
    /// The cluster's CA, as PEM.
    pub authority: String,
    pub issuer: Option<Issuer>,
    /// The game's own files for the page.
    pub page: &'static [(&'static str, &'static [u8])],
}

/// It speaks HTTPS if it is given `certificates`.
pub async fn serve(
    driver: Driver<Member<LoginCore>>,
    core: Member<LoginCore>,
    (socket, certificates): (TcpListener, Option<Arc<BrowserCertificate>>),
    resources: LoginResources,
    exits: Exits,
) -> Ending {
    let is_behind_proxy = resources.config.login.proxies > 0;
    let server = Arc::new(Server::new(resources, driver.caller()));
    let tls = certificates.map(BrowserCertificate::acceptor);
    tokio::spawn(worldmesh_http::serve(socket, tls, is_behind_proxy, server.clone().router()));
    let preparing = server.clone();
    tokio::spawn(async move {
        if let Some(issuer) = &preparing.issuer {
            issuer.prepare().await;
        }
    });
    let perform = |core: &mut Member<LoginCore>| {
        server.origins.follow(core.directory());
        for (query, verdict) in core.role_logic().poll_entry_answers() {
            server.deliver(query, verdict);
        }
        for (account, reason) in core.role_logic().poll_bans() {
            tokio::spawn(realms::pass_on_ban(server.clone(), account, reason));
        }
    };
    driver.run(core, exits, perform).await
}
