//! Players coming and going. A player has at most one session, and the newer login wins.

use worldmesh_base::id::{EntityId, KindId, Login, Session, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::Tick;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Party, ToGateway, ToMaster, ToNode};
use worldmesh_cluster::ticket::Ticket;
use worldmesh_game::body_state::{BodyState, Checkpoint, Life};
use worldmesh_game::space::Wish;
use worldmesh_game::{Abort, Hook, HookCall, NewBody, Random, RandomInternals, Refused};
use worldmesh_map::movement::Pose;
use worldmesh_protocol::CloseReason;
use worldmesh_protocol::fields::FieldMap;
use worldmesh_store::{Request, SavedBody, StoreError};

use crate::record::{Custody, Nature, Presence, Record};
use crate::saves::{STORE_FAILED, without_values};
use crate::server::ObjectServer;
use crate::transact::Job;

/// Bodies that the store is being asked for. Logins and inspections beyond it are refused.
const MAX_LOADING: usize = 10_000;

impl ObjectServer {
    pub(crate) fn login(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        session: Session,
        login: Login,
        ticket: Option<Ticket>,
    ) {
        if self.stopping {
            return close(cx, session, CloseReason::Stopping, "");
        }
        let Some(ticket) = ticket else { return self.resume(cx, id, session, login) };
        if let Err(error) = self.tickets.spend(&ticket, session) {
            return close(cx, session, CloseReason::BadTicket, &error.to_string());
        }
        if !self.transactions.has_room(id) || !self.records.contains_key(&id) && !self.load(id) {
            return close(cx, session, CloseReason::Unavailable, "the store is behind");
        }
        let away =
            || Record::new(id, KindId::default(), Nature::Player(Presence::Away), Custody::Loading);
        let record = self.records.entry(id).or_insert_with(away);
        let (older, is_loaded) = (record.session(), record.custody != Custody::Loading);
        (record.nature, record.login) = (Nature::Player(Presence::Knocking(session)), Some(login));
        if !is_loaded {
            self.names.insert(id, ticket.name);
        }
        self.lingering.swap_remove(&id);
        if let Some(older) = older {
            close(cx, older, CloseReason::Replaced, "");
            self.submit(cx, id, Job::Logout(older));
        }
        if is_loaded {
            self.submit(cx, id, Job::Login(session));
        }
    }

    /// Asks the store for a body. False if too many are being asked for.
    pub(crate) fn load(&mut self, id: EntityId) -> bool {
        if self.loading.len() < MAX_LOADING && !self.loading.contains_key(&id) {
            self.loading.insert(id, Vec::new());
            self.requests.push(Request::LoadBody(id));
        }
        self.loading.contains_key(&id)
    }

    pub(crate) fn note_loaded(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        loaded: Result<Option<SavedBody>, StoreError>,
    ) {
        let name = self.names.swap_remove(&id).unwrap_or_default();
        if self.records.get(&id).is_none_or(|record| record.custody != Custody::Loading) {
            return;
        }
        let Some(session) = self.records.swap_remove(&id).and_then(|record| record.session())
        else {
            return;
        };
        let nature = Nature::Player(Presence::Knocking(session));
        let record = match loaded {
            Ok(Some(saved)) => {
                self.record_from(saved, nature).map_err(|why| (CloseReason::Incompatible, why))
            }
            Ok(None) => {
                self.new_player(id, &name, nature).map_err(|why| (CloseReason::Unavailable, why))
            }
            Err(error) => {
                tracing::error!(entity = %id, %error, "refused a login");
                return close(cx, session, CloseReason::Unavailable, STORE_FAILED);
            }
        };
        match record {
            Ok(record) => {
                let login = Some(Login { first: session, resumes: 0 });
                self.records.insert(id, Record { login, ..record });
                self.submit(cx, id, Job::Login(session));
            }
            Err((reason, problem)) => {
                tracing::error!(entity = %id, problem, "refused a login");
                close(cx, session, reason, without_values(&problem));
            }
        }
    }

    pub(crate) fn new_player(
        &mut self,
        id: EntityId,
        name: &str,
        nature: Nature,
    ) -> Result<Record, String> {
        let (setup, world, mut random) =
            (&self.setup, &self.setup.world, Random::seeded(id.0).with_key(self.setup.random_key));
        let make = || {
            let NewBody { fields, position, space } = setup.new_player(id, name, &mut random);
            let kind =
                world.rules.kind_named(fields.name()).ok_or(Refused::UnknownKind(fields.name()))?;
            let zone = world.template_named(space).map(|template| SpaceId(template.into()));
            let zone = zone.filter(|&zone| !world.space(zone).is_instanced);
            let space = zone.ok_or_else(|| format!("`{space}` is no zone in the game's rules"))?;
            let pose = Pose { space, ..Pose::at(world.footing(space, position)) };
            let fields = FieldMap::encode(fields.fields())
                .map_err(|error| Abort::from(error.to_string()))?;
            Ok(Checkpoint {
                state: BodyState { random, ..BodyState::new(id, kind, pose, Tick(0)) }.into(),
                fields,
            })
        };
        let body = self
            .guard
            .run(&setup.pulse, HookCall::of_record(id, Hook::NewPlayer), make)
            .map_err(|failure| failure.to_string())?;
        let record = Record::new(id, body.state.kind, nature, Custody::Unplaced { not: None });
        Ok(Record { checkpoint: Some(body), ..record })
    }

    /// The login hook has had its say.
    pub(crate) fn answer_knock(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        session: Session,
        answer: Result<(), (CloseReason, String)>,
    ) {
        let knocking = Nature::Player(Presence::Knocking(session));
        let Some(record) = self.records.get_mut(&id).filter(|record| record.nature == knocking)
        else {
            return;
        };
        if let Err((reason, why)) = answer {
            return self.end_session(cx, id, Some((reason, &why)));
        }
        let new_in = record
            .checkpoint
            .as_ref()
            .filter(|body| body.state.life == Life::Unborn && record.custody.lessee().is_none());
        match new_in
            .map(|body| body.state.pose.space)
            .filter(|&zone| self.setup.world.space(zone).capacity.is_some())
        {
            Some(zone) => {
                record.nature = Nature::Player(Presence::Seating(session));
                let wish = Wish::Template { template: zone.template(), key: None };
                cx.send(
                    cx.master,
                    ToMaster::Seat {
                        party: Party::NewPlayer(id),
                        wish,
                        players_in: vec![SpaceId::WORLD],
                    },
                );
            }
            None => self.admit(cx, id, session),
        }
    }

    /// With no room in any copy, a new player starts in the main one.
    pub(crate) fn seat_new_player(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        space: Option<SpaceId>,
    ) {
        space.into_iter().for_each(|space| self.seats.take(id, (space, Tick(0)), cx.now));
        if let Some(Record {
            nature: Nature::Player(Presence::Seating(session)),
            checkpoint: Some(body),
            ..
        }) = self.records.get_mut(&id)
        {
            let session = *session;
            body.state.pose.space = space.unwrap_or(body.state.pose.space);
            self.admit(cx, id, session);
        }
    }

    /// Tells the player's gateway where its leased body is, and the node who steers it, if that is news.
    pub(crate) fn show_the_way(&mut self, cx: &mut Context, id: EntityId, is_new_session: bool) {
        let record = &self.records[&id];
        let (Some(node), Some(session), Some(login)) =
            (record.custody.lessee(), record.player(), record.login)
        else {
            return;
        };
        if is_new_session {
            cx.send(node, ToNode::Resteer { lease: record.lease(), session, login });
        }
        let (client, epoch, incarnation) = (session.client, record.epoch, record.incarnation());
        cx.send(session.gateway, ToGateway::Route { client, epoch, incarnation, node });
    }

    pub(crate) fn admit(&mut self, cx: &mut Context, id: EntityId, session: Session) {
        let record = &mut self.records[&id];
        record.nature = Nature::Player(Presence::Playing(session));
        match record.custody {
            Custody::Leased(_) => self.show_the_way(cx, id, true),
            Custody::Unplaced { .. } => self.place(cx, id),
            // The body is on its way here, and is granted again when it comes.
            Custody::Loading | Custody::Recalled(_) | Custody::Retiring(_) => {}
        }
    }

    /// Takes the player out of the world. `notice` is for a client that has not left by itself.
    pub(crate) fn end_session(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        notice: Option<(CloseReason, &str)>,
    ) {
        let record = &mut self.records[&id];
        let session = record.session();
        (record.nature, record.login) = (Nature::Player(Presence::Away), None);
        self.lingering.swap_remove(&id);
        self.recall(cx, id);
        if let Some(session) = session {
            notice.into_iter().for_each(|(reason, detail)| close(cx, session, reason, detail));
            self.submit(cx, id, Job::Logout(session));
        }
    }
}

pub fn close(cx: &mut Context, session: Session, reason: CloseReason, detail: &str) {
    cx.send(
        session.gateway,
        ToGateway::Close { client: session.client, reason, detail: detail.into() },
    );
}
