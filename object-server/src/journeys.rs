//! Moves a party together, or not at all.
//!
//! The object server of the body that asks leads. It reserves every member, finds the place, gets
//! seats from the master, and only then tells all to go, in one tick. Until then a failure has moved
//! no one.

use std::time::Duration;

use worldmesh_base::id::{EntityId, EntityIdInternals, JourneyId, ProcessId, QueryId, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::Table;
use worldmesh_base::time::{DELIVERY_TICKS, Tick, Time};
use worldmesh_cluster::message::{
    ActionFailure, JourneyMessage, SeatHolder, ToMaster, ToObjectServer,
};
use worldmesh_game::JourneyError;
use worldmesh_game::envelope::{Envelope, EnvelopeContent, JourneyGoal};
use worldmesh_game::space::SpaceRequest;
use worldmesh_map::Spot;

use crate::env::{Effect, Env};
use crate::player_counts::PlayerCounts;
use crate::record::BodyRole;
use crate::records::Records;
use crate::saves::new_player;

/// From asking to the outcome. It is fixed, and long enough for every step, so that the outcome does
/// not depend on where the members are.
const JOURNEY_TICKS: u64 = 8;
const TIMEOUT: Duration = Duration::from_secs(3);
/// A member is free again after this long, even if its leader has died.
const RESERVATION: Duration = Duration::from_secs(6);
/// Journeys that one object server leads at once. Further ones fail.
const MAX_JOURNEYS: usize = 10_000;

struct Plan {
    asker: EntityId,
    asked: Tick,
    party: Vec<EntityId>,
    goal: JourneyGoal,
    unreserved: usize,
    /// The space of each player among those who are reserved.
    players_in: Vec<SpaceId>,
    deadline: Time,
    /// If an operator has asked for it, and not the game.
    query: Option<QueryId>,
}

impl Plan {
    fn new(
        env: &Env<'_>,
        asker: EntityId,
        asked: Tick,
        party: Vec<EntityId>,
        goal: JourneyGoal,
    ) -> Self {
        Self {
            asker,
            asked,
            unreserved: party.len(),
            party,
            goal,
            players_in: Vec::new(),
            deadline: env.cx.now + TIMEOUT,
            query: None,
        }
    }
}

fn starting_place(
    env: &mut Env<'_>,
    player: EntityId,
    name: &str,
) -> Result<(SpaceId, Spot), String> {
    let record = new_player(env, player, name, BodyRole::Transient)?;
    let pose = record.checkpoint.expect("a new player has a body").state.pose;
    Ok((pose.space, env.setup.world.spot_of(&pose)))
}

fn tell_operator(env: &mut Env<'_>, query: QueryId, outcome: Result<(), ActionFailure>) {
    env.cx.send(env.cx.master, ToMaster::Acted(query, outcome));
}

#[derive(Default)]
pub struct Journeys {
    last: JourneyId,
    led: Table<JourneyId, Plan>,
    reservations: Table<EntityId, ((ProcessId, JourneyId), Time)>,
}

impl Journeys {
    pub fn start_journey(
        &mut self,
        env: &mut Env<'_>,
        asker: EntityId,
        asked: Tick,
        party: Vec<EntityId>,
        goal: JourneyGoal,
    ) {
        let plan = Plan::new(env, asker, asked, party, goal);
        self.lead(env, plan);
    }

    /// For an operator. Without a place, the player goes to where the game would start them.
    pub fn move_player(
        &mut self,
        env: &mut Env<'_>,
        query: QueryId,
        (player, name): (EntityId, &str),
        to: Option<(SpaceId, Spot)>,
    ) {
        match to.map_or_else(|| starting_place(env, player, name), Ok) {
            Ok((zone, spot)) => {
                let wish = SpaceRequest::Template {
                    template: zone.template(),
                    key: None,
                    parameters: Vec::new(),
                };
                let plan = Plan::new(
                    env,
                    player,
                    env.tick(),
                    vec![player],
                    JourneyGoal::Place(wish, spot),
                );
                self.lead(env, Plan { query: Some(query), ..plan });
            }
            Err(why) => tell_operator(env, query, Err(ActionFailure::Failed(why))),
        }
    }

    fn lead(&mut self, env: &mut Env<'_>, plan: Plan) {
        // Unlike any other server's, since an answer goes to whoever owns the asker by then.
        self.last.0 = self.last.0.max(u64::from(env.cx.id.0) << 32) + 1;
        let journey = self.last;
        let party = plan.party.clone();
        self.led.insert(journey, plan);
        if self.led.len() > MAX_JOURNEYS {
            return self.fail_journey(env, journey, JourneyError::NoRoom);
        }
        for member in party {
            env.send_to_owner(
                member,
                ToObjectServer::Travel(JourneyMessage::Reserve { journey, member }),
            );
        }
    }

    pub fn handle_travel(
        &mut self,
        env: &mut Env<'_>,
        records: &Records,
        seats: &mut PlayerCounts,
        from: ProcessId,
        message: JourneyMessage,
    ) {
        match message {
            JourneyMessage::Reserve { journey, member } => {
                let outcome = self.reserve(env, records, member, (from, journey));
                env.send_to_server(
                    from,
                    ToObjectServer::Travel(JourneyMessage::Reserved { journey, outcome }),
                );
            }
            JourneyMessage::Reserved { journey, outcome: Err(why) } => {
                self.fail_journey(env, journey, why)
            }
            JourneyMessage::Reserved { journey, outcome: Ok(player_in) } => {
                let Some(plan) = self.led.get_mut(&journey) else { return };
                plan.players_in.extend(player_in);
                plan.unreserved -= 1;
                if plan.unreserved == 0 {
                    self.find_the_way(env, journey);
                }
            }
            JourneyMessage::Go { journey, member, due, to: (space, point) } => {
                let moves = env.setup.world.rate().start_of(due);
                self.reservations.insert(member, ((from, journey), moves));
                if member.is_player() {
                    seats.take(member, (space, due), env.cx.now);
                }
                env.emit(Effect::Receive(Envelope {
                    from: member,
                    to: member,
                    due,
                    content: EnvelopeContent::Relocate(space, point),
                }));
            }
            JourneyMessage::Stay { journey, member } => {
                self.release_member(member, (from, journey))
            }
        }
    }

    fn reserve(
        &mut self,
        env: &Env<'_>,
        records: &Records,
        member: EntityId,
        journey: (ProcessId, JourneyId),
    ) -> Result<Option<SpaceId>, JourneyError> {
        let record = records.get(&member).filter(|record| record.location.lease_holder().is_some());
        let record = record
            .filter(|record| record.is_wanted(env.is_stopping))
            .ok_or(JourneyError::Absent(member))?;
        let player_in = record
            .checkpoint
            .as_ref()
            .filter(|_| member.is_player())
            .map(|body| body.state.pose.space);
        match self.reservations.entry(member).or_insert((journey, env.cx.now + RESERVATION)) {
            (holder, _) if *holder == journey => Ok(player_in),
            _ => Err(JourneyError::Busy(member)),
        }
    }

    fn release_member(&mut self, member: EntityId, journey: (ProcessId, JourneyId)) {
        if self.reservations.get(&member).is_some_and(|&(holder, _)| holder == journey) {
            self.reservations.swap_remove(&member);
        }
    }

    fn find_the_way(&mut self, env: &mut Env<'_>, journey: JourneyId) {
        let plan = &self.led[&journey];
        let wish = match plan.goal.clone() {
            JourneyGoal::Entity(to) => {
                let from = plan.asker;
                let due = plan.asked + DELIVERY_TICKS;
                return env.emit(Effect::Send(Envelope {
                    from,
                    to,
                    due,
                    content: EnvelopeContent::Locate(journey),
                }));
            }
            JourneyGoal::Place(wish, _) => wish,
        };
        let main = match wish {
            SpaceRequest::Template { template, .. } => SpaceId(template.into()),
            SpaceRequest::Exactly(space) => space.main(),
        };
        let template = env.setup.world.space(main);
        if !template.is_instanced && template.capacity.is_none() {
            return self.set_out(env, journey, Some(main));
        }
        let party = SeatHolder::Journey(journey);
        let players_in = plan.players_in.clone();
        env.cx.send(env.cx.master, ToMaster::Seat { party, wish, players_in });
    }

    pub fn note_located(
        &mut self,
        env: &mut Env<'_>,
        journey: JourneyId,
        target: EntityId,
        place: Option<(SpaceId, Spot)>,
    ) {
        match (self.led.get_mut(&journey), place) {
            (Some(plan), Some((space, point))) => {
                plan.goal = JourneyGoal::Place(SpaceRequest::Exactly(space), point);
                self.find_the_way(env, journey);
            }
            _ => self.fail_journey(env, journey, JourneyError::Absent(target)),
        }
    }

    pub fn set_out(&mut self, env: &mut Env<'_>, journey: JourneyId, space: Option<SpaceId>) {
        let Some(space) = space else {
            return self.fail_journey(env, journey, JourneyError::NoRoom);
        };
        if let Some(Plan { asked, party, goal: JourneyGoal::Place(_, point), query, .. }) =
            self.led.swap_remove(&journey)
        {
            if let Some(query) = query {
                tell_operator(env, query, Ok(()));
            }
            let due = self.outcome_tick(env, asked);
            for member in party {
                env.send_to_owner(
                    member,
                    ToObjectServer::Travel(JourneyMessage::Go {
                        journey,
                        member,
                        due,
                        to: (space, point),
                    }),
                );
            }
        }
    }

    fn fail_journey(&mut self, env: &mut Env<'_>, journey: JourneyId, why: JourneyError) {
        let Some(Plan { asker, asked, party, query, .. }) = self.led.swap_remove(&journey) else {
            return;
        };
        // A record that is no player's has no body to tell.
        let to = if asker.has_record_hooks() && !asker.is_player() { party[0] } else { asker };
        for member in party {
            env.send_to_owner(
                member,
                ToObjectServer::Travel(JourneyMessage::Stay { journey, member }),
            );
        }
        if let Some(query) = query {
            let failure = match why {
                JourneyError::Absent(_) => ActionFailure::Absent,
                why => ActionFailure::Failed(why.to_string()),
            };
            return tell_operator(env, query, Err(failure));
        }
        let due = self.outcome_tick(env, asked);
        env.emit(Effect::Send(Envelope {
            from: asker,
            to,
            due,
            content: EnvelopeContent::JourneyFailed(why),
        }));
    }

    fn outcome_tick(&self, env: &mut Env<'_>, asked: Tick) -> Tick {
        (asked + JOURNEY_TICKS).max(env.tick() + DELIVERY_TICKS)
    }

    /// Fails those whose askers are to get another owner.
    pub fn abandon_journeys(&mut self, env: &mut Env<'_>, is_leaving: impl Fn(EntityId) -> bool) {
        let doomed = self.led.iter().filter(|(_, plan)| is_leaving(plan.asker));
        for journey in Vec::from_iter(doomed.map(|(&journey, _)| journey)) {
            self.fail_journey(env, journey, JourneyError::TimedOut);
        }
    }

    pub fn expire_journeys(&mut self, env: &mut Env<'_>) {
        self.reservations.retain(|_, &mut (_, until)| env.cx.now < until);
        let overdue = self.led.iter().filter(|(_, plan)| env.cx.now >= plan.deadline);
        for journey in Vec::from_iter(overdue.map(|(&journey, _)| journey)) {
            self.fail_journey(env, journey, JourneyError::TimedOut);
        }
    }
}
