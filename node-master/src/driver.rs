//! Runs a master on real links, with the store on a thread of its own and the admin endpoint beside it.

use std::sync::Arc;

use worldmesh_shared::net::{Applicant, Clock, Driver, Keys, Listener, Secrets, Welcome};
use worldmesh_shared::process::Ending;
use worldmesh_store::{Store, Worker};

use crate::Master;
use crate::admin::http::Admin;

pub struct Sockets {
    pub cluster: Listener,
    pub admin: Listener,
}

/// The second connection to the store is for the admin endpoint.
pub async fn serve(
    master: Master,
    clock: Clock,
    sockets: Sockets,
    (keys, secrets): (Keys, Secrets),
    [store, reader]: [impl Store + Send + 'static; 2],
    stop: impl Future<Output = ()>,
) -> Ending {
    let (itself, authority) = ((master.id, sockets.cluster.address), keys.authority_pem.clone());
    let mut driver = Driver::new(master.id, itself, keys, sockets.cluster, clock);

    let config = serde_json::to_string(&master.config).expect("a configuration is plain data");
    let tickets = secrets.tickets.verifier();
    driver.on_applicant(move |master: &mut Master, now, Applicant { application, answer }| {
        let welcome =
            |admission| Welcome { admission, config: config.clone(), tickets: tickets.clone() };
        let _ = answer.send(master.handle_join(now, application).map(welcome));
    });

    let caller = driver.caller();
    let worker = Worker::spawn(store, move |reply| {
        caller.tell_blocking(|master, now| master.handle_store(now, reply))
    });

    let admin = Arc::new(Admin::new(driver.caller(), secrets, authority, sockets.admin.address));
    tokio::spawn(admin.clone().serve(sockets.admin.into_socket(), Box::new(reader)));

    let perform = |master: &mut Master| {
        worker.submit(master.poll_store());
        master.poll_answers().into_iter().for_each(|(query, answer)| admin.deliver(query, answer));
    };
    driver.run(master, stop, perform).await
}
