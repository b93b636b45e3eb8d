//! Who may enter, and at which gateway.
//!
//! A ticket holds its seat from when it is given until a gateway reports it used, or it expires. So the
//! world cannot overfill in a rush, however many login servers ask.

use std::time::Duration;

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{Knock, Verdict};
use worldmesh_cluster::member::HEARTBEAT_INTERVAL;
use worldmesh_cluster::message::{ToGateway, ToObjectServer};
use worldmesh_protocol::CloseReason;
use worldmesh_protocol::chat::{Channel, Line, LineInternals};

use crate::Master;
use crate::admin::Refused;
use crate::admin::api::State;
use crate::members::Member;
use crate::overload::Throttle;
use crate::queue::Queue;

/// Enough for a client to fall back on.
const MAX_OFFERED: usize = 8;

#[derive(Default)]
pub struct Admissions {
    pub queue: Queue,
    pub throttle: Throttle,
    seats: Table<EntityId, Seat>,
    last_expiry: Time,
}

/// Room that is kept for a player for as long as they have a ticket to use.
struct Seat {
    /// When each unused ticket expires.
    tickets: Vec<Time>,
    /// The one that the newest names first.
    gateway: ProcessId,
    /// Until then its holder may have another ticket without queueing. Asking again does not put it off.
    renewable_until: Time,
}

impl Admissions {
    pub fn note_used(&mut self, tickets: &[Time]) {
        let used = Set::from_iter(tickets);
        self.keep_tickets(|expires| !used.contains(expires));
    }

    pub fn tend(&mut self, now: Time) {
        self.keep_tickets(|&expires| now < expires);
        self.queue.drop_the_silent(now);
    }

    fn keep_tickets(&mut self, is_kept: impl Fn(&Time) -> bool) {
        self.seats.retain(|_, seat| {
            seat.tickets.retain(&is_kept);
            !seat.tickets.is_empty()
        });
    }
}

/// All times here are the cluster's.
impl Master {
    /// Returns when the ticket expires, and the gateways to try, the least loaded first.
    fn seat_player(&mut self, now: Time, player: EntityId) -> Result<(Time, Vec<String>), Refused> {
        self.readiness()?;
        let mut expected = Table::<ProcessId, u32>::default();
        for seat in self.admissions.seats.values() {
            *expected.entry(seat.gateway).or_default() += 1;
        }
        let mut gateways = Vec::from_iter(self.gateways());
        gateways.sort_by_cached_key(|gateway| {
            let is_silent = now - gateway.last_heard > 2 * HEARTBEAT_INTERVAL;
            (is_silent, gateway.clients().unwrap_or(0) + expected.get(&gateway.id).unwrap_or(&0))
        });
        let addresses =
            gateways.iter().filter_map(|gateway| gateway.application.client_address.clone());
        let (first, addresses) = (gateways[0].id, addresses.take(MAX_OFFERED).collect());
        let expires = self.next_expiry(now);
        let vacant = Seat { tickets: Vec::new(), gateway: first, renewable_until: expires };
        let seat = self.admissions.seats.entry(player).or_insert(vacant);
        seat.tickets.push(expires);
        seat.gateway = first;
        if !std::mem::replace(&mut self.is_open, true) {
            self.publish(now);
        }
        Ok((expires, addresses))
    }

    fn next_expiry(&mut self, now: Time) -> Time {
        let life = Duration::from_secs(self.config.gateway.ticket_seconds.into());
        self.admissions.last_expiry = (now + life).max(Time(self.admissions.last_expiry.0 + 1));
        self.admissions.last_expiry
    }

    /// Those that have a directory.
    pub(crate) fn gateways(&self) -> impl Iterator<Item = &Member> {
        self.members.with(Role::Gateway, State::Up).filter(|member| member.directory > 0)
    }

    fn free_seats(&self) -> usize {
        let (login, nodes) =
            (&self.config.login, || self.members.node_reports().map(|(_, report)| report));
        let room = self.gateways().count() * self.config.gateway.max_clients as usize;
        let room = if login.max_players == 0 { room } else { room.min(login.max_players as usize) };
        // Gateways miss the players who are about to resume, and nodes those who are still logging in.
        let clients: u32 = self.members.living().filter_map(Member::clients).sum();
        let players = clients.max(nodes().map(|node| node.players).sum());
        // A new master knows neither until all have reported.
        let is_known = self.members.with(Role::Gateway, State::Up).all(|it| it.report.is_some());
        let free = room.saturating_sub(players as usize + self.admissions.seats.len());
        free.min(self.admissions.throttle.seats()) * usize::from(is_known)
    }

    pub(crate) fn answer_knock(&mut self, now: Time, knock: Knock) -> Verdict {
        let Knock { account, player, others, skips_queue, since } = knock;
        let held = others.iter().chain([&player]).filter_map(|it| self.admissions.seats.get(it));
        let renewable_until = held.map(|seat| seat.renewable_until).min().filter(|&it| now < it);
        let has_seat = renewable_until.is_some();
        let Some(ahead) =
            self.admissions.queue.join(account, since, now).or(skips_queue.then_some(0))
        else {
            return Verdict::Refused("the world and its queue are full".into());
        };
        if !skips_queue && !has_seat && ahead >= self.free_seats() && self.readiness().is_ok() {
            let wait = self.admissions.queue.wait_for(ahead, now);
            let wait_seconds = wait.map(|wait| wait.as_secs_f32().ceil() as u32);
            return Verdict::Queued { position: ahead as u32 + 1, wait_seconds };
        }
        match self.seat_player(now, player) {
            Ok((expires, gateways)) => {
                self.admissions.queue.let_in(account, now);
                self.admissions.throttle.note_admitted();
                // A seat keeps its age when it passes to another of the account's characters.
                self.admissions.seats[&player].renewable_until = renewable_until.unwrap_or(expires);
                others
                    .into_iter()
                    .for_each(|other| _ = self.expel(now, other, CloseReason::Replaced, ""));
                Verdict::Seated { expires, gateways }
            }
            Err(refused) => Verdict::Refused(refused.to_string()),
        }
    }

    pub(crate) fn has_ticket(&self, player: EntityId) -> bool {
        self.admissions.seats.contains_key(&player)
    }

    /// Ends the player's login if there is one, and voids the tickets given so far.
    pub(crate) fn expel(
        &mut self,
        now: Time,
        entity: EntityId,
        reason: CloseReason,
        detail: &str,
    ) -> Result<(), Refused> {
        self.admissions.seats.swap_remove(&entity);
        let (before, detail) = (self.next_expiry(now), detail.into());
        self.tell_owner(entity, ToObjectServer::Kick { entity, before, reason, detail })
    }

    pub fn tell_owner(&mut self, entity: EntityId, message: ToObjectServer) -> Result<(), Refused> {
        let owner = self.directory.shards.owner_of(entity);
        let owner = owner.ok_or_else(|| Refused::Unavailable("no object server is up".into()))?;
        self.outbox.push((owner, message.into()));
        Ok(())
    }

    pub(crate) fn broadcast(&mut self, text: &str) {
        let line = Line::new(EntityId::OPERATOR, Channel::World, text);
        for (gateway, _) in self.directory.doors(Role::Gateway) {
            self.outbox.push((gateway, ToGateway::Broadcast(line.clone()).into()));
        }
    }
}
