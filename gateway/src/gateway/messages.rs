//! Which player or part of a gateway gets each message from the cluster.

use smallvec::SmallVec;
use worldmesh_base::id::{ClientId, ProcessId};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{OwnBody, OwnFields, ToGateway};
use worldmesh_protocol::Note;

use crate::connection::Closure;
use crate::player::Player;

use super::connections::fallback_addresses;
use super::{Effect, Gateway, player_of, players};

/// The players of this many bodies are prefetched together, which still fits a core's own cache.
const BODIES_AT_ONCE: usize = 256;

impl Gateway {
    pub(super) fn receive(&mut self, cx: &mut Context, from: ProcessId, message: ToGateway) {
        match message {
            ToGateway::OwnBodies(bodies) => {
                for chunk in bodies.chunks(BODIES_AT_ONCE) {
                    self.note_bodies(cx, from, chunk);
                }
            }
            ToGateway::OwnFields(all) => {
                for own in all {
                    let kind = self.world.kind(own.kind).number;
                    self.with_player(own.client, |player| {
                        player.news.note_own_fields(OwnFields { kind, ..own })
                    });
                }
            }
            ToGateway::RecordFields { client, packed } => {
                self.with_player(client, |player| player.news.note_record_fields(&packed))
            }
            ToGateway::Note(client, note) => {
                let Some(player) = player_of(&mut self.connections, client) else { return };
                if let Note::Membership { channel, is_member } = &note {
                    player.note_membership(cx, &mut self.channels, channel, *is_member);
                }
                player.tell(note);
                if let Some(bytes) = player.poll_reply(&self.visibility_rules) {
                    self.effects.push((client, Effect::Stream(bytes)));
                }
            }
            ToGateway::Watchable(client, records) => {
                for (record, revision) in records {
                    if self.connections.contains_key(&client) && self.world.rules.is_record(record)
                    {
                        self.watches.note_watchable(cx, client, record, revision);
                    }
                }
            }
            ToGateway::Watched(record, news) => {
                if cx.is_owner(from, record) {
                    self.watches.note_news(cx, &self.world.rules, record, news);
                }
            }
            ToGateway::Relay(record, news) => {
                if cx.is_owner(from, record) {
                    self.relays.note_news(record, news);
                }
            }
            ToGateway::Admitted(client) => self.with_player(client, |player| {
                player.is_admitted |= cx.is_owner(from, player.entity)
            }),
            ToGateway::Found(search, found) => self.missing.note_found(from, search, found),
            ToGateway::Broadcast(line) => {
                for (_, player) in players(&mut self.connections) {
                    player.hear_broadcast(&line);
                }
            }
            ToGateway::Route { client, epoch, incarnation, node } => {
                self.with_player(client, |player| {
                    if cx.is_owner(from, player.entity) {
                        player.note_route(epoch, incarnation, node);
                    }
                })
            }
            ToGateway::MoveTo { client, address } => {
                let mut addresses = fallback_addresses(&cx.directory, cx.id, client);
                addresses.retain(|other| *other != address);
                addresses.insert(0, address);
                self.with_player(client, |player| player.ask_to_move(addresses));
            }
            ToGateway::Close { client, reason, detail } => {
                self.close(cx, client, Closure { reason, detail });
                self.lost_logins.end(client);
            }
        }
    }

    /// Every body's player is looked up first, so that the waits for memory overlap.
    fn note_bodies(&mut self, cx: &Context, node: ProcessId, bodies: &[OwnBody]) {
        let connections = bodies.iter().filter_map(|body| self.connections.get(&body.client));
        let connections = SmallVec::<[_; BODIES_AT_ONCE]>::from_iter(connections);
        for player in connections.into_iter().flat_map(|connection| &connection.player) {
            player.prefetch_for_body();
        }
        for &body in bodies {
            self.with_player(body.client, |player| player.note_body(cx, node, body));
        }
    }

    fn with_player(&mut self, client: ClientId, call: impl FnOnce(&mut Player)) {
        if let Some(player) = player_of(&mut self.connections, client) {
            call(player);
        }
    }
}
