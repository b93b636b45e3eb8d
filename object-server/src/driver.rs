//! Runs an object server on real links, with the store on a thread of its own.

use worldmesh_shared::game::Game;
use worldmesh_shared::member::Member;
use worldmesh_shared::net::{Driver, Exits};
use worldmesh_shared::process::Ending;
use worldmesh_store::{Database, Worker};

use crate::ObjectServer;

pub async fn serve<G: Game>(
    driver: Driver<Member<ObjectServer<G>>>,
    core: Member<ObjectServer<G>>,
    store: Box<dyn Database + Send>,
    exits: Exits,
) -> Ending {
    let caller = driver.caller();
    let worker = Worker::spawn(store, move |reply| {
        caller
            .tell_blocking(|core, now| core.with(now, |server, cx| server.handle_store(cx, reply)));
    });
    driver.run(core, exits, |core| worker.submit(core.duty().poll_store())).await
}
