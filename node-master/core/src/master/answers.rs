//! What the master answers, and does, for each admin route.

use worldmesh_accounts::{MAX_NAME_CHARS, check_name};
use worldmesh_admin_api as api;
use worldmesh_admin_api::{State, TicketRequest};
use worldmesh_base::geometry::{Rect, units};
use worldmesh_base::id::{AccountId, EntityId, ProcessId, QueryId, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::Set;
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{EntryAnswer, EntryRequest, retry_ms};
use worldmesh_cluster::message::{Message, ToNode, ToObjectServer};
use worldmesh_cluster::process::Core;
use worldmesh_cluster::report::{BodySample, Inspection, Listing, NodeReport};
use worldmesh_cluster::ticket::Ticket;

use super::Master;
use crate::Refused;
use crate::members::Member;

/// A ticket to be signed, and the gateways to try it at, the least loaded first.
#[derive(Debug)]
pub struct TicketOffer {
    pub ticket: Ticket,
    pub gateways: Vec<String>,
}

impl Master {
    pub fn cluster(&self, now: Time) -> api::Cluster {
        let sum = |count: fn(&NodeReport) -> u32| {
            self.members.node_reports().map(|(_, r)| u64::from(count(r))).sum()
        };
        // A drained node is not expected to carry any of the load.
        let working =
            self.nodes().into_iter().filter(|node| node.state == State::Up || node.bodies > 0);
        let loads: Vec<f64> = working.map(|node| node.load.into()).collect();
        let peak = loads.iter().copied().fold(0.0, f64::max);
        let total = loads.iter().sum::<f64>();
        let store_available = self.store_trouble(self.cluster_time(now)).is_none();
        api::Cluster {
            tick: self.setup.world.rate().tick_at(self.cluster_time(now)),
            layout_version: self.layout().version,
            players: self.players_in_world(),
            queued: self.admissions.queued() as u64,
            bodies: sum(|report| report.bodies),
            handoffs: self.members.handoffs,
            transactions: self.members.transactions,
            hook_failures: self.members.hook_failures,
            imbalance: if total > 0.0 { peak * loads.len() as f64 / total } else { 1.0 },
            bounds: self.setup.world.bounds().to_units(),
            ready: self.readiness().is_ok() && store_available,
            closed: self.admissions.closed().map(String::from),
            store_available,
            store_bytes: self.survey.bytes,
            set_aside_hooks: self.set_aside.list.len() as u64,
            set_aside_mail: self.survey.set_aside_mail,
            refused_mail: self.survey.refused_mail,
            tick_hz: self.setup.world.rate().hz,
            border_zone: units(self.setup.world.border_zone()),
            balancer_paused: !self.balancer.is_active(),
            nodes_wanted: ((total / self.setup.config.balance.target_load).ceil() as u32).max(1),
        }
    }

    pub fn processes(&self, now: Time) -> Vec<api::Process> {
        let describe = |member: &Member| {
            let records = member.server_report().map(|report| report.records);
            let shards =
                self.announcer.directory().shards.shards_where(|t| t.owner == Some(member.id));
            api::Process {
                id: member.id,
                role: member.role(),
                pid: member.application.pid,
                state: member.state,
                cpu: member.report.as_ref().map(|_| member.cpu),
                late: member.is_late(self.cluster_time(now)),
                clients: member.clients(),
                client_address: member.application.client_address.clone(),
                records,
                shards: (member.role() == Role::ObjectServer).then_some(shards.len()),
                pool: member.application.pool.clone(),
                version: member.application.version.clone(),
                metrics_address: member
                    .application
                    .metrics_address
                    .map(|address| address.to_string()),
            }
        };
        self.members.all().map(describe).collect()
    }

    pub fn nodes(&self) -> Vec<api::Node> {
        let nothing_yet = NodeReport::default();
        let describe = |member: &Member| {
            let report = member.node_report().unwrap_or(&nothing_yet);
            api::Node {
                id: member.id,
                pid: member.application.pid,
                state: member.state,
                load: report.load,
                bodies: report.bodies,
                players: report.players,
                ghosts: report.ghosts,
                sleepers: report.sleepers,
                tick_cpu_us: api::Percentiles {
                    p50: report.tick_cpu_p50_us,
                    p99: report.tick_cpu_p99_us,
                },
                late_feeds: report.late_feeds,
                skipped_ticks: report.skipped_ticks,
                pace: report.pace() as f32,
            }
        };
        self.members.all().filter(|member| member.role() == Role::Node).map(describe).collect()
    }

    pub fn regions(&self) -> Vec<api::Region> {
        let regions = self.layout().regions().map(|region| {
            let report = self.members.node_reports().find(|&(node, _)| node == region.claim.node);
            let share = report.and_then(|(_, report)| {
                report.regions.iter().find(|share| share.region == region.id)
            });
            api::Region {
                id: region.id,
                space: region.claim.space,
                rect: region.claim.rect.to_units(),
                node: region.claim.node,
                bodies: share.map_or(0, |share| share.bodies),
                load: share.map_or(0.0, |share| share.load),
                pinned: self
                    .balancer
                    .partition()
                    .is_some_and(|partition| partition.is_pinned(region.id)),
            }
        });
        regions.collect()
    }

    pub fn spaces(&self) -> Vec<api::Space> {
        let describe = |(id, players)| {
            let template = self.setup.world.space(id);
            api::Space {
                id,
                name: template.name.into(),
                bounds: template.bounds.to_units(),
                players,
                lasting: id.is_lasting(),
            }
        };
        self.spaces.players().map(describe).collect()
    }

    pub fn events(&self) -> Vec<api::Event> {
        self.events.all()
    }

    pub fn offer(&mut self, now: Time, request: TicketRequest) -> Result<TicketOffer, Refused> {
        let TicketRequest { player, may_teleport, name, skips_queue, without_body } = request;
        if !(EntityId(1)..=EntityId::MAX_PLAYER).contains(&player) {
            return Err(Refused::Invalid(format!(
                "`player` must be from 1 to {}",
                EntityId::MAX_PLAYER
            )));
        }
        let name = name.map(|name| check_name(&name, MAX_NAME_CHARS)).transpose();
        let name =
            name.map_err(|why| Refused::Invalid(format!("`name` {why}")))?.unwrap_or_default();
        let since = self.cluster_time(now);
        // Without an account, the player's own id stands in the queue.
        let entry_request = EntryRequest {
            account: AccountId(player.0),
            player,
            others: Vec::new(),
            skips_queue,
            since,
        };
        match self.answer_entry_request(since, entry_request) {
            EntryAnswer::Seated { expires, gateways } => {
                let ticket =
                    Ticket { player, expires, may_teleport, has_body: !without_body, name };
                Ok(TicketOffer { ticket, gateways })
            }
            EntryAnswer::Queued { position, wait_seconds } => {
                let why = self.admissions.closed().unwrap_or("there is no room just now");
                let error = format!("the player is number {position} in the queue: {why}");
                Err(Refused::Queued(api::Queued {
                    error,
                    position,
                    wait_seconds,
                    retry_ms: retry_ms(position),
                }))
            }
            EntryAnswer::Refused(why) => Err(Refused::Unavailable(why)),
        }
    }

    pub fn is_moving_shards(&self) -> bool {
        self.shards.ownerships.iter().any(|ownership| ownership.ceding.is_some())
            || !self.members.serve_all(&self.shards)
    }

    /// Each shard's owner.
    pub fn shard_owners(&self) -> Vec<Option<ProcessId>> {
        self.announcer
            .directory()
            .shards
            .ownerships
            .iter()
            .map(|ownership| ownership.owner)
            .collect()
    }

    pub fn readiness(&self) -> Result<(), Refused> {
        let is_settled = self.is_open
            || self
                .members
                .followers()
                .all(|member| member.directory >= self.announcer.roll_since())
                && self.announcer.directory().last_id == self.last_id;
        let missing = if self.succession.is_looking_for_survivors() {
            "the master is looking for the processes of the one before it"
        } else if self.layout().regions_in(SpaceId::WORLD).is_empty() {
            "no node is up"
        } else if crate::shards::in_use(&self.announcer.directory().shards, &self.setup.world)
            .any(|ownership| ownership.owner.is_none())
        {
            "not every shard has an object server"
        } else if self.members.gateways().next().is_none() {
            "no gateway is up"
        } else if !is_settled {
            "processes are still joining"
        } else {
            return Ok(());
        };
        Err(Refused::Unavailable(format!("the cluster takes no players yet: {missing}")))
    }

    pub fn ask_about(&mut self, entity: EntityId) -> Result<Vec<QueryId>, Refused> {
        let owner = self.owner_of(entity)?;
        Ok(vec![self.ask(owner, |query| ToObjectServer::Inspect { query, entity })])
    }

    pub fn ask_for_entities(&mut self, limit: u32) -> Vec<QueryId> {
        let servers = self.members.living().filter(|member| member.role() == Role::ObjectServer);
        Vec::from_iter(servers.map(|server| server.id))
            .into_iter()
            .map(|server| self.ask(server, |query| ToObjectServer::List { query, limit }))
            .collect()
    }

    fn check_open(&self, space: SpaceId) -> Result<(), Refused> {
        let is_open = self.layout().space(space).is_some();
        is_open
            .then_some(())
            .ok_or_else(|| Refused::NotFound(format!("there is no `space` {space}")))
    }

    pub fn heat(&self, space: SpaceId) -> Result<Vec<api::Heat>, Refused> {
        self.check_open(space)?;
        let buckets = self.members.node_reports().flat_map(|(_, report)| &report.histogram);
        let inside = buckets.filter(|bucket| bucket.space == space);
        Ok(inside
            .map(|it| api::Heat { rect: it.rect.to_units(), load: it.load, bodies: it.bodies })
            .collect())
    }

    pub fn ask_for_bodies(
        &mut self,
        space: SpaceId,
        rect: Option<Rect>,
        limit: u32,
    ) -> Result<Vec<QueryId>, Refused> {
        self.check_open(space)?;
        let rect = rect.unwrap_or(self.setup.world.space(space).bounds);
        let near = self
            .layout()
            .claims_in(space)
            .filter(|claim| claim.rect.grown(self.setup.world.reach).overlap(rect).is_some());
        let nodes = Set::from_iter(near.map(|claim| claim.node));
        Ok(nodes
            .into_iter()
            .map(|node| self.ask(node, |query| ToNode::Count { query, space, rect, limit }))
            .collect())
    }

    pub fn name_kinds(&self, BodySample { total, sample }: BodySample) -> api::Bodies {
        let bodies = sample.into_iter().map(|(id, kind, node, point)| {
            let [x, y] = point.to_units();
            api::Body {
                id: id.to_string(),
                kind: self.setup.world.kind(kind).name.into(),
                node,
                x,
                y,
            }
        });
        api::Bodies { total, bodies: bodies.collect() }
    }

    pub(super) fn ask<M: Into<Message>>(
        &mut self,
        process: ProcessId,
        question: impl FnOnce(QueryId) -> M,
    ) -> QueryId {
        self.last_query.0 += 1;
        self.outbox.push((process, question(self.last_query).into()));
        self.last_query
    }

    pub fn summarize(
        &self,
        Listing { id, kind, object_server, node }: Listing,
    ) -> api::EntitySummary {
        let kind = self.setup.world.kind(kind).name.into();
        api::EntitySummary { id: id.to_string(), kind, object_server, node }
    }

    pub fn describe(
        &self,
        Inspection { entity, epoch, body, handoffs }: Inspection,
    ) -> api::Entity {
        let position = body.as_ref().map(|body| {
            let pose = body.state.pose;
            let [x, y] = pose.point.to_units();
            api::Position { space: pose.space, x, y, z: units(pose.z) }
        });
        api::Entity {
            summary: self.summarize(entity),
            epoch: api::Epoch { term: epoch.term, counter: epoch.counter },
            incarnation: body.as_ref().map(|body| body.state.incarnation),
            position,
            fields: body.map(|body| body.content.fields.to_json()),
            handoffs,
        }
    }
}
