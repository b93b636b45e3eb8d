//! Runs an object server on real links, with the store and the game's jobs on threads of their own.

use worldmesh_cluster::member::Member;
use worldmesh_cluster::process::Ending;
use worldmesh_jobs::JobRunner;
use worldmesh_net::{Driver, Exits};
use worldmesh_store::{Database, Request, Worker};

use crate::ObjectServer;

/// The second connection to the store is for queries.
pub async fn serve(
    driver: Driver<Member<ObjectServer>>,
    core: Member<ObjectServer>,
    stores: [Box<dyn Database + Send>; 2],
    exits: Exits,
) -> Ending {
    let caller = driver.caller();
    let [writer, reader] = stores.map(|store| {
        let caller = caller.clone();
        Worker::spawn(store, move |reply| {
            caller.tell_blocking(|core, now| {
                core.with(now, |server, cx| server.handle_store(cx, reply))
            });
        })
    });
    let mut job_runner = JobRunner::default();
    let perform = |core: &mut Member<ObjectServer>| {
        let (queries, others): (Vec<_>, Vec<_>) =
            core.role_logic().poll_store().into_iter().partition(Request::is_query);
        writer.submit(others);
        reader.submit(queries);
        for run in core.role_logic().poll_jobs() {
            let key = run.key;
            let job = job_runner.start(run);
            let caller = caller.clone();
            tokio::spawn(async move {
                let outcome = job.await;
                caller
                    .tell(move |core, now| {
                        core.with(now, |server, cx| server.handle_job(cx, key, outcome))
                    })
                    .await;
            });
        }
    };
    driver.run(core, exits, perform).await
}
