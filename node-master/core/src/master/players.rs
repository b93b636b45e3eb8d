//! What the master does for single players: lets them in, finds them room in a space, and puts them out.

use worldmesh_admin_api::EventKind;
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{AccountId, ClientId, EntityId, ProcessId, QueryId, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{Census, EntryAnswer, EntryRequest};
use worldmesh_cluster::message::{SeatHolder, ToGateway, ToLogin, ToObjectServer};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::space::SpaceRequest;
use worldmesh_map::Spot;
use worldmesh_protocol::CloseReason;
use worldmesh_protocol::chat::{Channel, Line, LineInternals};

use super::Master;
use crate::Refused;
use crate::members::Member;

/// Answers that wait for their space to be stored. Further parties find no room.
const MAX_SEATED: usize = 10_000;
const MAX_RECENT_BANS: usize = 256;

/// All times here are the cluster's.
impl Master {
    pub(super) fn answer_entry_request(
        &mut self,
        now: Time,
        entry_request: EntryRequest,
    ) -> EntryAnswer {
        let readiness = self.readiness();
        let verdict = self.admissions.answer(
            now,
            &entry_request,
            &self.members,
            &self.setup.config,
            readiness,
        );
        if let EntryAnswer::Seated { .. } = verdict {
            if !self.is_open {
                self.is_open = true;
                self.publish(now);
            }
            for other in entry_request.others {
                let _ = self.expel(now, other, CloseReason::Replaced, "");
            }
        }
        verdict
    }

    pub(super) fn census(&self) -> Census {
        Census {
            takes_players: self.readiness().is_ok(),
            players: self.members.living().filter_map(Member::clients).sum(),
            queued: self.admissions.queued() as u32,
        }
    }

    /// Has the login servers pass a ban on to the other realms.
    pub fn announce_ban(&mut self, account: AccountId, reason: &str) {
        if self.recent_bans.len() == MAX_RECENT_BANS {
            self.recent_bans.pop_front();
        }
        self.recent_bans.push_back((account, reason.into()));
        for (login, _) in self.announcer.directory().client_addresses(Role::Login) {
            self.outbox.push((login, ToLogin::Banned(account, reason.into()).into()));
        }
    }

    /// For a login server that has just joined, since the one before may have died with bans still to pass on.
    pub(super) fn repeat_bans(&mut self, login: ProcessId) {
        for (account, reason) in &self.recent_bans {
            self.outbox.push((login, ToLogin::Banned(*account, reason.clone()).into()));
        }
    }

    pub(super) fn place_client(
        &mut self,
        gateway: ProcessId,
        client: ClientId,
        space: SpaceId,
        point: Point,
    ) {
        let max_clients = self.setup.config.gateway.max_clients;
        // A move would wait on whatever is in trouble, while a client that stays plays on.
        let is_calm = self.readiness().is_ok() && self.admissions.closed().is_none();
        if is_calm
            && let Some(node) = self.announcer.layout().node_at(space, point)
            && let Some(address) =
                self.gateway_ground.place(gateway, node, &self.members, max_clients)
        {
            self.outbox.push((gateway, ToGateway::MoveTo { client, address }.into()));
        }
    }

    pub fn has_ticket(&self, player: EntityId) -> bool {
        self.admissions.has_ticket(player)
    }

    pub(super) fn seat(
        &mut self,
        now: Time,
        server: ProcessId,
        party: SeatHolder,
        wish: SpaceRequest,
        players_in: &[SpaceId],
    ) {
        let has_room = self.seated.len() < MAX_SEATED;
        let world = &self.setup.world;
        let wish = self
            .spaces
            .follow_editions(wish, world, self.editions.mark.has_begun())
            .filter(|_| has_room);
        let seated = wish.and_then(|wish| self.spaces.seat(now, wish, players_in, world));
        if let Some((space, true)) = seated {
            let template = self.setup.world.space(space);
            let why =
                if template.is_instanced { "a party is on its way" } else { "the others are full" };
            self.record(
                now,
                EventKind::Open,
                format!("space {space} of `{}`: {why}", template.name),
            );
            self.balancer.open_space(space, &self.members);
            self.publish(now);
        }
        match seated.map(|(space, _)| space) {
            Some(space) if self.announcer.layout().space(space).is_none() => {
                self.seated.push((server, party, space))
            }
            space => self.outbox.push((server, ToObjectServer::Seated { party, space }.into())),
        }
    }

    /// Ends the player's login if there is one, and voids the tickets given so far.
    pub fn expel(
        &mut self,
        now: Time,
        entity: EntityId,
        reason: CloseReason,
        detail: &str,
    ) -> Result<(), Refused> {
        let before = self.admissions.void_tickets(now, &self.setup.config, entity);
        let detail = detail.into();
        self.tell_owner(
            entity,
            ToObjectServer::Kick { entity, before, reason, detail, query: None },
        )
    }

    /// The same for an operator, who is told whether there was a login.
    pub fn kick(
        &mut self,
        now: Time,
        entity: EntityId,
        detail: String,
    ) -> Result<QueryId, Refused> {
        let before = self.admissions.void_tickets(now, &self.setup.config, entity);
        let reason = CloseReason::Kicked;
        let kick =
            |query| ToObjectServer::Kick { entity, before, reason, detail, query: Some(query) };
        Ok(self.ask(self.owner_of(entity)?, kick))
    }

    /// Has the player's object server read their mute and their name from the store.
    pub fn announce_sanction(&mut self, player: EntityId) -> Result<QueryId, Refused> {
        Ok(self.ask(self.owner_of(player)?, |query| ToObjectServer::Sanctioned(query, player)))
    }

    /// Without a zone or a point, they go to where the game starts new players.
    pub fn move_player(
        &mut self,
        entity: EntityId,
        name: String,
        zone: Option<&str>,
        point: Option<Point>,
    ) -> Result<QueryId, Refused> {
        let to =
            (zone.is_some() || point.is_some()).then(|| self.place_in(zone, point)).transpose()?;
        Ok(self.ask(self.owner_of(entity)?, |query| ToObjectServer::Move {
            query,
            entity,
            name,
            to,
        }))
    }

    /// The defaults are the open world, and the centre.
    fn place_in(
        &self,
        zone: Option<&str>,
        point: Option<Point>,
    ) -> Result<(SpaceId, Spot), Refused> {
        let world = &self.setup.world;
        let named = |name| {
            let space = world.template_named(name).map(|template| SpaceId(template.into()));
            space.filter(|&space| !world.space(space).is_instanced).ok_or_else(|| {
                Refused::Invalid(format!(
                    "`space` must be the open world or a zone, and `{name}` is neither"
                ))
            })
        };
        let space = zone.map_or(Ok(SpaceId::WORLD), named)?;
        let bounds = world.space(space).bounds;
        match point.unwrap_or(bounds.centre()) {
            point if bounds.contains(point) => Ok((space, point.into())),
            _ => Err(Refused::Invalid(format!(
                "`x` and `y` must be within the bounds {:?}",
                bounds.to_units()
            ))),
        }
    }

    /// Each shard's players count only by its present owner's report.
    pub fn players_in_world(&self) -> u64 {
        let ownerships = &self.announcer.directory().shards.ownerships;
        let mut players = 0;
        for member in self.members.living() {
            for &(Shard(shard), count) in
                member.server_report().into_iter().flat_map(|it| &it.players)
            {
                if ownerships.get(shard as usize).is_some_and(|it| it.owner == Some(member.id)) {
                    players += u64::from(count);
                }
            }
        }
        players
    }

    pub(super) fn owner_of(&self, entity: EntityId) -> Result<ProcessId, Refused> {
        let owner = self.announcer.directory().shards.owner_of(entity);
        owner.ok_or_else(|| Refused::Unavailable("no object server is up".into()))
    }

    pub fn tell_owner(&mut self, entity: EntityId, message: ToObjectServer) -> Result<(), Refused> {
        let owner = self.owner_of(entity)?;
        self.outbox.push((owner, message.into()));
        Ok(())
    }

    pub fn broadcast(&mut self, text: &str) {
        let line = Line::new(EntityId::OPERATOR, Channel::World, text);
        for (gateway, _) in self.announcer.directory().client_addresses(Role::Gateway) {
            self.outbox.push((gateway, ToGateway::Broadcast(line.clone()).into()));
        }
    }
}
