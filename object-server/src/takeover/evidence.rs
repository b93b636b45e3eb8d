//! What a takeover makes of all that it has heard about one entity.
//!
//! The highest epoch among nodes and store wins, and a node wins a tie. A frozen copy goes on as if
//! nothing had happened only if it is certain that the body has not run since. Otherwise a durable body
//! is restored as a new incarnation, and a transient one is gone, since it may have been killed and
//! looted meanwhile.

use worldmesh_base::id::{EntityId, Epoch, Incarnation, Login, ProcessId, Session};
use worldmesh_base::table::Set;
use worldmesh_catalog::Subject;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Destination, RecordSnapshot, ToNode, ToObjectServer};
use worldmesh_cluster::takeover_report::{HeldBody, LostConnection, PlayingClient, TakeoverFact};
use worldmesh_protocol::CloseReason;
use worldmesh_protocol::input_state::InputState;
use worldmesh_store::SavedBody;

use crate::clients::close;
use crate::delivery::DeliveryState;
use crate::env::Env;
use crate::leases::Leases;
use crate::logins::Logins;
use crate::record::{BodyLocation, BodyRole, LoginStage, Record};
use crate::saves::{new_player, record_from};

#[derive(Default)]
pub struct EntityEvidence {
    pub saved: Option<SavedBody>,
    holdings: Vec<(ProcessId, HeldBody)>,
    /// The epochs whose frozen copies another node has run.
    taken: Vec<Epoch>,
    drivers: Vec<(Session, PlayingClient)>,
    absence: Option<LostConnection>,
    /// What gateways remember of connections that they have lost.
    lost: Vec<LostConnection>,
    snapshot: Option<RecordSnapshot>,
    has_left: bool,
}

impl EntityEvidence {
    pub fn add(&mut self, from: ProcessId, statement: TakeoverFact) {
        match statement {
            TakeoverFact::Holds(holding) => self.holdings.push((from, holding)),
            TakeoverFact::Took(lease) => self.taken.push(lease.epoch),
            TakeoverFact::Steers(driver) => {
                self.drivers.push((Session { gateway: from, client: driver.client }, driver))
            }
            TakeoverFact::Lingers(_, absence) => self.absence = Some(absence),
            TakeoverFact::Lost(_, absence) => self.lost.push(absence),
            TakeoverFact::Snapshot(_, snapshot) => self.snapshot = Some(snapshot),
            TakeoverFact::Left(_) => self.has_left = true,
            TakeoverFact::Envelope(_) | TakeoverFact::Vacancy(..) | TakeoverFact::Spent(..) => {}
        }
    }

    /// Has every other node let go of what it holds.
    fn take_winner(&mut self, cx: &mut Context) -> Option<(ProcessId, HeldBody)> {
        self.holdings.sort_by_key(|(_, holding)| holding.lease.epoch);
        let stored = self.saved.as_ref().map(|saved| saved.epoch);
        let winner = self.holdings.pop_if(|(_, holding)| Some(holding.lease.epoch) >= stored);
        for (node, HeldBody { lease, released_to, .. }) in self.holdings.drain(..) {
            match released_to {
                Some(_) => cx.send(node, ToNode::Superseded(lease)),
                None => cx.send(node, ToNode::Recall(lease)),
            }
        }
        winner
    }

    /// Who steered the newest copy on any node, even if the store has a newer, and whether it was leaving.
    fn steering(&self) -> Option<(InputState, bool)> {
        let (_, newest) = self.holdings.iter().max_by_key(|(_, holding)| holding.lease.epoch)?;
        let is_leaving =
            matches!(newest.released_to, Some(Destination::Record | Destination::Nowhere));
        Some((*newest.body.as_ref()?.state.steering.as_deref()?, is_leaving))
    }

    /// The newest that any gateway has sent inputs to.
    fn route(&self) -> Option<(Epoch, Incarnation)> {
        self.drivers.iter().filter_map(|(_, driver)| driver.route).max()
    }

    /// Whether the copy that `node` froze under `epoch` is certain to be the body's last state.
    fn is_last_word(
        &self,
        node: ProcessId,
        epoch: Epoch,
        to: Destination,
        living: &Set<ProcessId>,
    ) -> bool {
        match to {
            Destination::Nowhere => true,
            Destination::Node(next) => {
                living.contains(&node) && living.contains(&next) && !self.taken.contains(&epoch)
            }
            Destination::Record | Destination::AnyOtherNode => {
                self.saved.is_some() && self.route().is_none_or(|(newest, _)| newest <= epoch)
            }
        }
    }
}

/// Who plays an entity.
struct Player {
    session: Session,
    login: Login,
    channels: Vec<String>,
    is_connected: bool,
}

/// Returns the logins that were under way, to be made again.
pub fn judge(
    logins: &mut Logins<'_>,
    env: &mut Env<'_>,
    id: EntityId,
    mut case: EntityEvidence,
    living: &Set<ProcessId>,
) -> Vec<(ProcessId, ToObjectServer)> {
    let steering = case.steering();
    let winner = case.take_winner(env.cx);
    let is_certain = winner.as_ref().is_some_and(|(node, holding)| {
        holding
            .released_to
            .is_none_or(|to| case.is_last_word(*node, holding.lease.epoch, to, living))
    });
    let known = case.route().map(|(_, incarnation)| incarnation);
    let ticket = case.drivers.iter().find_map(|(_, driver)| driver.ticket.as_ref());
    let name = ticket.map(|ticket| ticket.name.clone()).unwrap_or_default();
    let player = find_player(env.cx, &mut case, steering);
    for LostConnection { session, .. } in case.lost.drain(..) {
        if player.as_ref().is_none_or(|player| player.session != session) {
            close(env.cx, session, CloseReason::Lapsed, "");
        }
    }
    let body_role = match (&player, &winner) {
        (Some(player), _) => BodyRole::Player(LoginStage::Playing(player.session)),
        _ if id.is_player() => BodyRole::Player(LoginStage::Away),
        (_, Some((_, holding))) => BodyRole::of(holding.kind, &env.setup.world),
        _ => BodyRole::Durable,
    };
    // A player whose save does not fit must not start as a new one, which would overwrite it.
    let is_new = case.saved.is_none();
    let is_retired =
        |it: &SavedBody| env.setup.world.catalog.is_retired(&Subject::Kind(it.kind.clone()));
    let stored = case.saved.take().filter(|saved| !is_retired(saved)).and_then(|saved| {
        record_from(env, saved, body_role)
            .inspect_err(|why| tracing::error!(entity = %id, "{why}"))
            .ok()
    });
    let is_stored = stored.is_some();
    let record = match &winner {
        Some((node, holding)) => Some(Record {
            epoch: holding.lease.epoch,
            spawn_slot: holding.spawn_slot,
            delivery: DeliveryState::adopted(holding),
            ..stored.map_or_else(
                || Record::new(id, holding.kind, body_role, BodyLocation::Leased(*node)),
                |stored| Record { location: BodyLocation::Leased(*node), ..stored },
            )
        }),
        None if id.is_player() && player.is_none() => None,
        None if id.is_player() && is_new => new_player(env, id, &name, body_role).ok(),
        None => stored,
    };

    if let Some(mut record) = record {
        record.login = player.as_ref().map(|player| player.login);
        let is_leaving = !is_certain && body_role == BodyRole::Transient
            || winner.as_ref().is_some_and(|(_, h)| h.released_to == Some(Destination::Nowhere));
        logins.leases.spawners().occupy(record.spawn_slot, id, is_leaving);
        logins.leases.records_mut().insert(record);
        if let Some(player) = &player {
            logins.transactions.attach_session(
                env,
                id,
                player.session,
                player.channels.clone(),
                case.snapshot,
            );
        }
        match winner {
            Some((node, holding)) if is_certain => adopt(logins.leases, env, node, holding),
            doubted => revive(logins.leases, env, id, doubted, is_stored, known),
        }
        if let Some(Player { is_connected: false, .. }) = player {
            logins.linger(env, id, case.absence.map(|absence| absence.until));
        }
        if id.is_player()
            && logins.leases.records().get(&id).is_some_and(|it| it.steerer().is_none())
        {
            logins.leases.recall(env, id);
        }
    } else if let Some(Player { session, .. }) = player {
        close(env.cx, session, CloseReason::Unavailable, "its body cannot be restored");
    }

    let login =
        |(session, PlayingClient { entity, client, login, ticket, .. }): (
            Session,
            PlayingClient,
        )| { (session.gateway, ToObjectServer::Login { entity, client, login, ticket }) };
    case.drivers.into_iter().map(login).collect()
}

/// The body goes on under its lease, or its handoff does.
fn adopt(leases: &mut Leases, env: &mut Env<'_>, node: ProcessId, holding: HeldBody) {
    let HeldBody { lease, body, released_to, .. } = holding;
    match (body, released_to) {
        (Some(body), Some(to)) => leases.take_back(env, node, lease.epoch, body, to),
        (body, _) => {
            let steered_by =
                body.as_ref().and_then(|body| body.state.steering.as_ref()).map(|s| s.session);
            if let Some(mut body) = body {
                leases.note_checkpoint(env, node, lease.epoch, &mut body);
            }
            let player = leases.records_mut()[&lease.entity].steerer();
            leases.show_the_way(env, lease.entity, player != steered_by);
        }
    }
}

/// The body goes on from a frozen copy or from the store, though it may have run since.
fn revive(
    leases: &mut Leases,
    env: &mut Env<'_>,
    id: EntityId,
    frozen: Option<(ProcessId, HeldBody)>,
    is_stored: bool,
    known: Option<Incarnation>,
) {
    if let Some((node, HeldBody { lease, body: Some(mut body), .. })) = frozen {
        leases.note_checkpoint(env, node, lease.epoch, &mut body);
        env.cx.send(node, ToNode::Superseded(lease));
        // The store has no row for a body that has despawned.
        if !is_stored && !id.is_player() {
            leases.records_mut()[&id].checkpoint = None;
        }
    } else if !id.is_player() {
        if let Some(body) = &mut leases.records_mut()[&id].checkpoint {
            body.state.mark_restored();
        }
        return leases.place(env, id);
    }
    if let Some(body) = &mut leases.records_mut()[&id].checkpoint {
        body.state.incarnation = body.state.incarnation.max(known.unwrap_or_default());
    }
    leases.restore(env, id);
    leases.place(env, id);
}
/// Leaves in the case only the drivers whose logins have yet to be admitted.
fn find_player(
    cx: &mut Context,
    case: &mut EntityEvidence,
    steering: Option<(InputState, bool)>,
) -> Option<Player> {
    let is_steering = |session| steering.is_some_and(|(steering, _)| steering.session == session);
    let is_in = |(session, driver): &mut (Session, PlayingClient)| {
        driver.is_admitted || is_steering(*session)
    };
    let mut admitted = Vec::from_iter(case.drivers.extract_if(.., is_in));
    admitted.sort_by_key(|(session, driver)| (is_steering(*session), driver.route));
    let newest = admitted.pop();
    for (session, _) in admitted {
        close(cx, session, CloseReason::Replaced, "");
    }

    if let Some((session, PlayingClient { login, channels, .. })) = newest {
        return Some(Player { session, login, channels, is_connected: true });
    }
    if let Some(LostConnection { session, login, channels, .. }) = case.absence.clone() {
        return Some(Player { session, login, channels, is_connected: false });
    }
    if steering.is_none() && !case.has_left {
        let LostConnection { session, login, channels, .. } =
            case.lost.iter().max_by_key(|absence| absence.until)?.clone();
        return Some(Player { session, login, channels, is_connected: false });
    }
    // No one knows whether it has logged out or lost its connection, so it is given time to resume.
    let (steering, _) = steering.filter(|&(_, is_leaving)| !case.has_left && !is_leaving)?;
    Some(Player {
        session: steering.session,
        login: steering.login,
        channels: Vec::new(),
        is_connected: false,
    })
}
