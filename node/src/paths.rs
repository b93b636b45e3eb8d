//! Puts bodies' questions to the map servers. No tick waits for an answer, and a question is put again
//! until it has one: at once if its server has gone, and otherwise after a while.

use std::time::Duration;

use worldmesh_base::id::{EntityId, ProcessId, mix};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::Tick;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToMapServer;
use worldmesh_game::world::World;
use worldmesh_map::{NoPath, Path, PathRequest};

use crate::bodies::Bodies;

/// A server whose queue is full drops a question without a word.
const PATIENCE: Duration = Duration::from_secs(2);

/// A question that has been put.
#[derive(Clone, Copy)]
pub struct OpenPathRequest {
    question: PathRequest,
    server: ProcessId,
    since: Tick,
}

pub fn ask_for_paths(
    world: &World,
    bodies: &mut Bodies,
    cx: &mut Context,
    walkers: &[(EntityId, PathRequest)],
) {
    let tick = bodies.tick();
    let patience = world.rate().ticks_in(PATIENCE);
    let mut by_server = Table::<_, Vec<_>>::default();
    for &(id, question) in walkers {
        let servers = cx.directory.working(Role::MapServer);
        let server = servers.map(|peer| peer.id).max_by_key(|it| mix([id.0, it.0.into()]));
        let Some((held, server)) = bodies.get_mut(id).zip(server) else { continue };
        let is_under_way = held.request.as_deref().is_some_and(|it| {
            (it.question, it.server) == (question, server) && tick - it.since < patience
        });
        if !is_under_way {
            held.request = Some(OpenPathRequest { question, server, since: tick }.into());
            by_server.entry(server).or_default().push((id, question));
        }
    }
    for (server, all) in by_server {
        cx.send(server, ToMapServer::Find(all));
    }
}

pub fn note_paths(
    bodies: &mut Bodies,
    answers: Vec<(EntityId, PathRequest, Result<Path, NoPath>)>,
) {
    for (id, question, answer) in answers {
        if let Some(route) = bodies.get_mut(id).and_then(|it| it.state.route.as_mut()) {
            route.hear(question, answer);
        }
    }
}
