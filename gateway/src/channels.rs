//! The named channels that this gateway's clients are in. Object servers send it only the lines of those.

use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToObjectServer;

/// Each with how many clients are in it.
#[derive(Default)]
pub struct Channels(Table<String, usize>);

impl Channels {
    pub fn add_listener(&mut self, cx: &mut Context, channel: &str) {
        let listeners = self.0.entry(channel.into()).or_default();
        *listeners += 1;
        if *listeners == 1 {
            cx.send_to_all(
                Role::ObjectServer,
                ToObjectServer::Listen(vec![(channel.into(), true)]),
            );
        }
    }

    pub fn remove_listener(&mut self, cx: &mut Context, channel: &str) {
        self.0[channel] -= 1;
        if self.0[channel] == 0 {
            self.0.swap_remove(channel);
            cx.send_to_all(
                Role::ObjectServer,
                ToObjectServer::Listen(vec![(channel.into(), false)]),
            );
        }
    }

    pub fn tell_new_servers(&self, cx: &mut Context, before: &Directory) {
        let new = cx
            .directory
            .peers
            .iter()
            .filter(|peer| peer.role == Role::ObjectServer && peer.id > before.last_id);
        for server in Vec::from_iter(new.map(|peer| peer.id)) {
            cx.send(
                server,
                ToObjectServer::Listen(
                    self.0.keys().map(|channel| (channel.clone(), true)).collect(),
                ),
            );
        }
    }
}
