//! Which gateways have a client in which named channel, so that a line goes only to those.

use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToGateway;
use worldmesh_protocol::chat::{Channel, Line};

/// A gateway that has yet to tell its channels gets every line.
#[derive(Default)]
pub struct Listeners(Table<ProcessId, Set<String>>);

impl Listeners {
    pub fn note_changes(&mut self, gateway: ProcessId, changes: Vec<(String, bool)>) {
        let channels = self.0.entry(gateway).or_default();
        for (channel, listens) in changes {
            if listens {
                channels.insert(channel);
            } else {
                channels.swap_remove(&channel);
            }
        }
    }

    /// Ahead of the gateway's own word, since the player who has joined may speak at once.
    pub fn note_joined(&mut self, gateway: ProcessId, channel: String) {
        if let Some(channels) = self.0.get_mut(&gateway) {
            channels.insert(channel);
        }
    }

    pub fn forget_the_dead(&mut self, directory: &Directory) {
        self.0.retain(|&gateway, _| !directory.is_dead(gateway));
    }

    /// For a named channel, or the whole world.
    pub fn broadcast(&self, cx: &mut Context, line: Line) {
        let listens = |gateway: &ProcessId| match (&line.channel, self.0.get(gateway)) {
            (Channel::Named(name), Some(channels)) => channels.contains(name),
            _ => true,
        };
        let gateways =
            cx.directory.peers.iter().filter(|peer| peer.role == Role::Gateway).map(|peer| peer.id);
        for gateway in Vec::from_iter(gateways.filter(listens)) {
            cx.send(gateway, ToGateway::Broadcast(line.clone()));
        }
    }
}
