//! Players coming and going. A player has at most one session, and the newer login wins.

mod resume;
mod tickets;

use worldmesh_base::id::{EntityId, KindId, Login, QueryId, Session, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::message::{ActionFailure, SeatHolder, ToGateway, ToMaster};
use worldmesh_cluster::ticket::Ticket;
use worldmesh_game::body_state::LifeStage;
use worldmesh_game::space::SpaceRequest;
use worldmesh_protocol::CloseReason;
use worldmesh_store::{Request, SavedBody, StoreError};

use crate::clients::close;
use crate::env::Env;
use crate::leases::Leases;
use crate::player_counts::PlayerCounts;
use crate::record::{BodyLocation, BodyRole, LoginStage, Record};
use crate::records::Records;
use crate::saves::{STORE_FAILED, new_player, record_from, without_values};
use crate::transact::{Task, Transactions};

/// Bodies that the store is being asked for. Logins and inspections beyond it are refused.
const MAX_LOADING: usize = 10_000;

/// What is kept of logins, besides each player's state in its record.
#[derive(Default)]
pub struct LoginState {
    tickets: tickets::Tickets,
    /// The players who have no connection, and until when they may resume.
    lingering: Table<EntityId, Time>,
    /// The bodies that the store is loading, each with the admin queries that wait for it.
    loading: Table<EntityId, Vec<QueryId>>,
    /// The names of those among them who are logging in, in case they are new.
    names: Table<EntityId, String>,
}

impl LoginState {
    pub fn note_spent(&mut self, player: EntityId, expires: Time, session: Session) {
        self.tickets.note_spent(player, expires, session);
    }

    pub fn forget_expired_tickets(&mut self, now: Time) {
        self.tickets.forget_expired(now);
    }

    /// The admin queries that waited for the store to load that body.
    pub fn finish_load(&mut self, id: EntityId) -> Vec<QueryId> {
        self.loading.swap_remove(&id).unwrap_or_default()
    }

    pub fn check_invariants(&self, records: &Records) {
        for id in self.lingering.keys() {
            let is_playing = records.get(id).is_some_and(|record| record.player().is_some());
            assert!(is_playing, "player {id} lingers, and so is in the world");
        }
    }
}

/// Logs players in and out, with the parts that this takes.
pub struct Logins<'a> {
    pub state: &'a mut LoginState,
    pub leases: &'a mut Leases,
    pub transactions: &'a mut Transactions,
    pub seats: &'a mut PlayerCounts,
}

impl Logins<'_> {
    pub fn login(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        session: Session,
        login: Login,
        ticket: Option<Ticket>,
    ) {
        if env.is_stopping {
            return close(env.cx, session, CloseReason::Stopping, "");
        }
        let Some(ticket) = ticket else { return self.resume(env, id, session, login) };
        if let Err(error) = self.state.tickets.spend(&ticket, session) {
            return close(env.cx, session, CloseReason::BadTicket, &error.to_string());
        }
        if !self.transactions.has_room(id)
            || !self.leases.records().contains(&id) && !self.load(env, id)
        {
            return close(env.cx, session, CloseReason::Unavailable, "the store is behind");
        }
        let records = self.leases.records_mut();
        let away = BodyRole::Player(LoginStage::Away);
        records.insert_if_absent(Record::new(id, KindId::default(), away, BodyLocation::Loading));
        let record = &mut records[&id];
        let older = record.session();
        let is_loaded = record.location != BodyLocation::Loading;
        record.body_role = BodyRole::Player(LoginStage::AwaitingHook(session));
        record.login = Some(login);
        if !ticket.name.is_empty() {
            env.ask_store(Request::NamePlayer(id, ticket.name.clone()));
        }
        if !is_loaded {
            self.state.names.insert(id, ticket.name);
        }
        self.state.lingering.swap_remove(&id);
        if let Some(older) = older {
            close(env.cx, older, CloseReason::Replaced, "");
            self.transactions.submit(env, id, Task::Logout(older));
        }
        if is_loaded {
            self.transactions.submit(env, id, Task::Login(session));
        }
    }

    pub fn logout(&mut self, env: &mut Env<'_>, id: EntityId, session: Session, may_resume: bool) {
        if self.leases.records().get(&id).and_then(Record::session) != Some(session) {
            return;
        }
        if may_resume {
            self.linger(env, id, None);
        } else {
            self.end_session(env, id, None);
        }
    }

    /// Ends the login of any ticket that expires before `before`, and voids those that are unused.
    pub fn kick(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        before: Time,
        notice: (CloseReason, &str),
    ) -> Result<(), ActionFailure> {
        self.state.tickets.void(id, before);
        let login = self.leases.records().get(&id).and_then(|record| record.login);
        if login.is_none_or(|login| self.state.tickets.has_shown_since(id, login.first, before)) {
            return Err(ActionFailure::Absent);
        }
        self.end_session(env, id, Some(notice));
        Ok(())
    }

    /// Takes out of the world all that the store is to keep.
    pub fn put_all_away(&mut self, env: &mut Env<'_>) {
        for id in self.leases.ids_where(|record| record.session().is_some()) {
            self.end_session(env, id, Some((CloseReason::Stopping, "")));
        }
        for id in self.leases.ids_where(|record| record.body_role == BodyRole::Durable) {
            self.leases.recall(env, id);
        }
    }

    /// Has an admin query wait for a body from the store. False if too many are being asked for.
    pub fn load_for_query(&mut self, env: &mut Env<'_>, id: EntityId, query: QueryId) -> bool {
        let is_loading = self.load(env, id);
        if is_loading {
            self.state.loading[&id].push(query);
        }
        is_loading
    }

    /// Asks the store for a body. False if too many are being asked for.
    fn load(&mut self, env: &mut Env<'_>, id: EntityId) -> bool {
        if self.state.loading.len() < MAX_LOADING && !self.state.loading.contains_key(&id) {
            self.state.loading.insert(id, Vec::new());
            env.ask_store(Request::LoadBody(id));
        }
        self.state.loading.contains_key(&id)
    }

    pub fn note_loaded(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        loaded: Result<Option<SavedBody>, StoreError>,
    ) {
        let name = self.state.names.swap_remove(&id).unwrap_or_default();
        if self
            .leases
            .records()
            .get(&id)
            .is_none_or(|record| record.location != BodyLocation::Loading)
        {
            return;
        }
        let loading = self.leases.records_mut().remove(&id).expect("it is being loaded");
        let Some(session) = loading.session() else { return };
        let body_role = BodyRole::Player(LoginStage::AwaitingHook(session));
        let record =
            match loaded {
                Ok(Some(saved)) => record_from(env, saved, body_role)
                    .map_err(|why| (CloseReason::Incompatible, why)),
                Ok(None) => new_player(env, id, &name, body_role)
                    .map_err(|why| (CloseReason::Unavailable, why)),
                Err(error) => {
                    tracing::error!(entity = %id, %error, "refused a login");
                    return close(env.cx, session, CloseReason::Unavailable, STORE_FAILED);
                }
            };
        match record {
            Ok(record) => {
                self.leases.records_mut().insert(Record { login: loading.login, ..record });
                self.transactions.submit(env, id, Task::Login(session));
            }
            Err((reason, problem)) => {
                tracing::error!(entity = %id, problem, "refused a login");
                close(env.cx, session, reason, without_values(&problem));
            }
        }
    }

    /// The login hook has had its say.
    pub fn answer_login(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        session: Session,
        answer: Result<(), (CloseReason, String)>,
    ) {
        let awaiting_hook = BodyRole::Player(LoginStage::AwaitingHook(session));
        let Some(record) = self
            .leases
            .records_mut()
            .get_mut(&id)
            .filter(|record| record.body_role == awaiting_hook)
        else {
            return;
        };
        if let Err((reason, why)) = answer {
            return self.end_session(env, id, Some((reason, &why)));
        }
        let new_in = record.checkpoint.as_ref().filter(|body| {
            body.state.life == LifeStage::Unborn
                && record.location.lease_holder().is_none()
                && record.has_body()
        });
        match new_in
            .map(|body| body.state.pose.space)
            .filter(|&zone| env.setup.world.space(zone).capacity.is_some())
        {
            Some(zone) => {
                record.body_role = BodyRole::Player(LoginStage::Seating(session));
                let wish = SpaceRequest::Template {
                    template: zone.template(),
                    key: None,
                    parameters: Vec::new(),
                };
                env.cx.send(
                    env.cx.master,
                    ToMaster::Seat {
                        party: SeatHolder::NewPlayer(id),
                        wish,
                        players_in: vec![SpaceId::WORLD],
                    },
                );
            }
            None => self.admit(env, id, session),
        }
    }

    /// With no room in any copy, a new player starts in the main one.
    pub fn seat_new_player(&mut self, env: &mut Env<'_>, id: EntityId, space: Option<SpaceId>) {
        if let Some(space) = space {
            self.seats.take(id, (space, Tick(0)), env.cx.now);
        }
        if let Some(Record {
            body_role: BodyRole::Player(LoginStage::Seating(session)),
            checkpoint: Some(body),
            ..
        }) = self.leases.records_mut().get_mut(&id)
        {
            let session = *session;
            body.state.pose.space = space.unwrap_or(body.state.pose.space);
            self.admit(env, id, session);
        }
    }

    pub fn admit(&mut self, env: &mut Env<'_>, id: EntityId, session: Session) {
        let record = &mut self.leases.records_mut()[&id];
        record.body_role = BodyRole::Player(LoginStage::Playing(session));
        let has_body = record.has_body();
        match record.location {
            // An earlier login may have left its body in the world.
            _ if !has_body => self.leases.recall(env, id),
            BodyLocation::Leased(_) => self.leases.show_the_way(env, id, true),
            BodyLocation::Unplaced { .. } => self.leases.place(env, id),
            // The body is on its way here, and is granted again when it comes.
            BodyLocation::Loading | BodyLocation::Recalled(_) | BodyLocation::Retiring(_) => {}
        }
        // Without a route, the gateway must still be able to tell the shard's next owner that it is in.
        let has_route =
            has_body && matches!(self.leases.records()[&id].location, BodyLocation::Leased(_));
        if !has_route {
            env.cx.send(session.gateway, ToGateway::Admitted(session.client));
        }
    }

    /// Takes the player out of the world. `notice` is for a client that has not left by itself.
    pub fn end_session(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        notice: Option<(CloseReason, &str)>,
    ) {
        let Some(record) = self.leases.records_mut().get_mut(&id) else { return };
        let session = record.session();
        record.body_role = BodyRole::Player(LoginStage::Away);
        record.login = None;
        self.state.lingering.swap_remove(&id);
        self.leases.recall(env, id);
        if let Some(session) = session {
            if let Some((reason, detail)) = notice {
                close(env.cx, session, reason, detail);
            }
            self.transactions.submit(env, id, Task::Logout(session));
        }
    }
}
