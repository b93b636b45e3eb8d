//! The two things that a gateway does in each tick: it sends views, and it forwards inputs.

use worldmesh_aoi::Sighting;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::Tick;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{InputWindow, OwnBody, ToMaster, ToNode};

use crate::evacuation;
use crate::tick_events::TickEvents;
use crate::view::{JobOutput, ViewSources, neighbour_order};

use super::{Gateway, player_of, players};

/// With fewer gateways, each watches most of the world anyway, and a move is not worth its pause.
const MIN_GATEWAYS_TO_FOLLOW: usize = 4;

impl Gateway {
    fn tell_of_records(&mut self, cx: &mut Context) {
        for client in self.watches.advance(cx) {
            if let Some(player) = player_of(&mut self.connections, client) {
                self.watches.tell(cx, &self.world.rules, (client, player.entity), &mut player.news);
            }
        }
        for client in self.relays.clients() {
            let player = player_of(&mut self.connections, client).expect("a follower is connected");
            let is_watcher = |record| self.watches.is_watcher(client, record);
            self.relays.tell(cx, (client, player.entity), is_watcher, &mut player.news);
        }
    }

    pub(super) fn send_views(&mut self, cx: &mut Context, tick: Tick) {
        self.close_where(cx, |cx, connection| connection.check_deadline(cx.now));
        evacuation::ask_some_to_move(
            cx,
            self.players,
            players(&mut self.connections).map(|(_, player)| player),
        );
        self.tell_of_records(cx);
        let quantum = self.visibility_rules.quantum;
        let follows_ground = self.config.follow_ground
            && cx.directory.working(Role::Gateway).count() >= MIN_GATEWAYS_TO_FOLLOW;
        let mut viewers = Vec::with_capacity(self.players);
        let mut without_body = Vec::new();
        for (client, player) in players(&mut self.connections) {
            player.expire_requests(cx.now);
            player.show_borders(&cx.layout);
            player.show_pace();
            player.watch(tick, &mut self.subscriptions, &self.world);
            let Some(OwnBody { pose, .. }) = player.body else {
                without_body.extend(player.plays_without_body().then_some((client, player)));
                continue;
            };
            if player.poll_placing(tick) && follows_ground {
                cx.send(
                    cx.master,
                    ToMaster::Arrived { client, space: pose.space, point: pose.point },
                );
            }
            viewers.push((neighbour_order(&pose, quantum), client, player));
        }
        self.subscriptions.flush(cx);
        let is_watched = |body: &Sighting| {
            self.subscriptions.is_watched(self.world.cell_size.cell_of(&body.pose))
        };
        self.missing.advance(cx, tick, &mut self.mirror, is_watched);

        self.encoded.follow(&mut self.mirror, quantum);
        viewers.sort_unstable_by_key(|&(order, ..)| order);
        let mut viewers =
            Vec::from_iter(viewers.into_iter().map(|(_, client, player)| (client, player)));
        let sounds = TickEvents::new(self.events.drain(..), self.world.cell_size);
        let scene = ViewSources {
            visibility_rules: &self.visibility_rules,
            mirror: &self.mirror,
            encoded: &self.encoded,
            sounds,
            tick_lag: self.tick_lag,
            tick,
        };
        self.effects.extend(scene.send_news_alone(without_body));
        self.effects.reserve(2 * viewers.len());
        for JobOutput { effects, pinned, unpinned } in
            scene.fill_all(&mut viewers, &self.subscriptions, self.job_runner)
        {
            self.effects.extend(effects);
            for slot in pinned {
                self.mirror.pin(slot);
            }
            for slot in unpinned {
                self.mirror.unpin(slot);
            }
        }
        self.mirror.settle(false);
    }

    pub(super) fn forward_inputs(&mut self, cx: &mut Context) {
        let room = self.players / cx.directory.working(Role::Node).count().max(1);
        let mut windows = Table::<ProcessId, Vec<InputWindow>>::default();
        for (node, window) in players(&mut self.connections)
            .filter_map(|(client, player)| player.input_window(client))
        {
            windows.entry(node).or_insert_with(|| Vec::with_capacity(room)).push(window);
        }
        for (node, windows) in windows {
            cx.send(node, ToNode::Inputs(windows));
        }
    }
}
