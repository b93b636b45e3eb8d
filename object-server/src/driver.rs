//! Runs an object server on real links, with the store on a thread of its own.

use worldmesh_cluster::member::Member;
use worldmesh_cluster::process::Ending;
use worldmesh_net::{Driver, Exits};
use worldmesh_store::{Database, Worker};

use crate::ObjectServer;

pub async fn serve(
    driver: Driver<Member<ObjectServer>>,
    core: Member<ObjectServer>,
    store: Box<dyn Database + Send>,
    exits: Exits,
) -> Ending {
    let caller = driver.caller();
    let worker = Worker::spawn(store, move |reply| {
        caller
            .tell_blocking(|core, now| core.with(now, |server, cx| server.handle_store(cx, reply)));
    });
    driver.run(core, exits, |core| worker.submit(core.role_logic().poll_store())).await
}
