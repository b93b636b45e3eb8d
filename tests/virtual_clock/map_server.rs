//! A map server's core by itself.

use std::time::Duration;

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::time::Time;
use worldmesh_cluster::member::{JoinAnswer, Lateness, Member};
use worldmesh_cluster::message::ToMapServer;
use worldmesh_cluster::process::Core;
use worldmesh_map::PathRequest;
use worldmesh_map_server::MapServer;

use crate::lab::Lab;

/// How late a server counts as, that is asked for paths again and again, and runs `delay` after each time.
fn lateness_with(delay: Duration) -> Duration {
    let setup = worldmesh_script::load(&Lab(|_| {}).into(), &<_>::default()).expect("it is valid");
    let server = MapServer::new(&setup);
    let mut now = Time(0) + Duration::from_secs(60);
    let admission = JoinAnswer { id: ProcessId(2), master: ProcessId(1), cluster_time: now };
    let mut member = Member::new(now, admission, setup.into(), server);
    for _ in 0..50 {
        let find = ToMapServer::Find(vec![(EntityId(1), PathRequest::default())]);
        member.handle_message(now, ProcessId(3), find.into());
        now = now + delay;
        while member.poll_timeout() <= now {
            member.handle_timeout(now);
        }
    }
    member.lateness()
}

#[test]
fn it_is_late_only_if_its_questions_wait() {
    assert!(lateness_with(Duration::from_millis(1)) < Duration::from_millis(2));
    assert!(lateness_with(Duration::from_millis(80)) > Lateness::LIMIT);
}
