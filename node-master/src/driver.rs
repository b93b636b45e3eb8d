//! Runs a master on real links, with the store on a thread of its own and the admin endpoint beside it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_cluster::process::Ending;
use worldmesh_config::Sources;
use worldmesh_http::Probes;
use worldmesh_master_core::Master;
use worldmesh_net::{
    BrowserCertificate, Caller, Clock, Driver, Exits, Keys, Listener, PendingJoin, Secrets, Welcome,
};
use worldmesh_store::{Database, Worker};

use crate::admin::broadcasts::keep_saying_timed;
use crate::admin::http::Admin;
use crate::housekeeping;

/// All that a master's process has made ready.
pub struct MasterResources {
    pub cluster: Listener,
    pub admin: Listener,
    /// If that speaks HTTPS: its certificate, and a plain socket on loopback for commands on this machine.
    pub admin_tls: Option<(Arc<BrowserCertificate>, Listener)>,
    pub keys: Keys,
    pub secrets: Secrets,
    /// The second connection is for the admin endpoint.
    pub stores: [Box<dyn Database + Send>; 2],
    /// What a reload reads again.
    pub sources: Sources,
    pub probes: Probes,
}

/// `on_start` is given a way to call the running master.
pub async fn serve(
    master: Master,
    clock: Clock,
    resources: MasterResources,
    on_start: impl FnOnce(Caller<Master>),
    exits: Exits,
) -> Ending {
    let MasterResources {
        cluster,
        admin: socket,
        admin_tls,
        keys,
        secrets,
        stores: [store, reader],
        sources,
        probes,
    } = resources;
    let itself = (master.id(), cluster.address);
    let authority = keys.authority_pem.clone();
    let mut driver = Driver::new(master.id(), itself, keys, cluster, clock);
    probes.watch(driver.caller(), Master::examine);
    on_start(driver.caller());
    let waiting = Rc::new(RefCell::new(Table::default()));
    driver.on_applicant({
        let waiting = waiting.clone();
        move |master: &mut Master, now, PendingJoin { application, answer }| match master
            .handle_join(now, application.clone())
        {
            Ok(id) => _ = waiting.borrow_mut().insert(id, (application.role, answer)),
            Err(why) => _ = answer.send(Err(why)),
        }
    });
    let tickets = secrets.tickets.verifier();
    let passes = secrets.tickets.pass_key();

    let ticket_seed = secrets.ticket_seed;
    let caller = driver.caller();
    let worker = Worker::spawn(store, move |reply| {
        caller.tell_blocking(|master, now| master.handle_store(now, reply))
    });

    let admin = Arc::new(Admin::new(
        driver.caller(),
        secrets,
        authority,
        master.config(),
        (reader, sources),
    ));
    let router = admin.clone().router(probes);
    let (certificates, local) = admin_tls.unzip();
    let tls = certificates.map(BrowserCertificate::acceptor);
    tokio::spawn(worldmesh_http::serve(socket.into_socket(), tls, false, router.clone()));
    if let Some(local) = local {
        tokio::spawn(worldmesh_http::serve(local.into_socket(), None, false, router));
    }
    tokio::spawn(keep_saying_timed(admin.clone()));
    tokio::spawn(housekeeping::run(
        admin.store.clone(),
        driver.caller(),
        master.config().store.audit_days,
    ));

    let caller = driver.caller();
    let perform = |master: &mut Master| {
        if let Some(draft) = master.poll_draft() {
            let caller = caller.clone();
            tokio::task::spawn_blocking(move || {
                let patch = draft.make();
                caller.tell_blocking(|master, now| master.handle_draft(now, patch));
            });
        }
        worker.submit(master.poll_store());
        for admission in master.poll_admitted() {
            let Some((role, answer)) = waiting.borrow_mut().swap_remove(&admission.id) else {
                continue;
            };
            let uses_store = matches!(role, Role::ObjectServer | Role::Login);
            let _ = answer.send(Ok(Welcome {
                admission,
                store_url: if uses_store {
                    master.config().store.url.clone()
                } else {
                    String::new()
                },
                tickets: tickets.clone(),
                passes: (role == Role::Gateway).then(|| passes.clone()),
                ticket_seed: (role == Role::Login).then_some(ticket_seed),
            }));
        }
        for (query, answer) in master.poll_answers() {
            admin.deliver(query, answer);
        }
    };
    driver.run(master, exits, perform).await
}
