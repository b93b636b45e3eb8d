//! Who may enter, and at which gateway.
//!
//! A ticket holds its seat from when it is given until a gateway reports it used, or it expires. So the
//! world cannot overfill in a rush, however many login servers ask.

use std::time::Duration;

use worldmesh_admin_api::State;
use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{EntryAnswer, EntryRequest};
use worldmesh_cluster::member::HEARTBEAT_INTERVAL;
use worldmesh_config::Config;

use crate::Refused;
use crate::members::{Member, Members};
use crate::overload::AdmissionThrottle;
use crate::queue::EntryQueue;

/// Enough for a client to fall back on.
const MAX_OFFERED: usize = 8;

#[derive(Default)]
pub struct Admissions {
    queue: EntryQueue,
    throttle: AdmissionThrottle,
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

    pub fn expire(&mut self, now: Time) {
        self.keep_tickets(|&expires| now < expires);
        self.queue.drop_the_silent(now);
    }

    fn keep_tickets(&mut self, is_kept: impl Fn(&Time) -> bool) {
        self.seats.retain(|_, seat| {
            seat.tickets.retain(&is_kept);
            !seat.tickets.is_empty()
        });
    }

    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    /// Why admission is closed, if it is.
    pub fn closed(&self) -> Option<&str> {
        self.throttle.closed()
    }

    /// Once a round, with why arrivals must wait, if they must.
    pub fn note_overload(&mut self, now: Time, overload: Option<String>) {
        self.throttle.advance(now, overload);
    }

    /// Returns when the ticket expires, and the gateways to try, the least loaded first.
    fn seat_player(
        &mut self,
        now: Time,
        members: &Members,
        config: &Config,
        player: EntityId,
    ) -> (Time, Vec<String>) {
        let mut expected = Table::<ProcessId, u32>::default();
        for seat in self.seats.values() {
            *expected.entry(seat.gateway).or_default() += 1;
        }
        let mut gateways = Vec::from_iter(members.gateways());
        gateways.sort_by_cached_key(|gateway| {
            let is_silent = now - gateway.last_heard > 2 * HEARTBEAT_INTERVAL;
            (is_silent, gateway.clients().unwrap_or(0) + expected.get(&gateway.id).unwrap_or(&0))
        });
        let addresses =
            gateways.iter().filter_map(|gateway| gateway.application.client_address.clone());
        let first = gateways[0].id;
        let addresses = addresses.take(MAX_OFFERED).collect();
        let expires = self.next_expiry(now, config);
        let vacant = Seat { tickets: Vec::new(), gateway: first, renewable_until: expires };
        let seat = self.seats.entry(player).or_insert(vacant);
        seat.tickets.push(expires);
        seat.gateway = first;
        (expires, addresses)
    }

    fn next_expiry(&mut self, now: Time, config: &Config) -> Time {
        let life = Duration::from_secs(config.gateway.ticket_seconds.into());
        self.last_expiry = (now + life).max(Time(self.last_expiry.0 + 1));
        self.last_expiry
    }

    fn free_seats(&self, members: &Members, config: &Config) -> usize {
        let login = &config.login;
        let nodes = || members.node_reports().map(|(_, report)| report);
        let room = members.gateways().count() * config.gateway.max_clients as usize;
        let room = if login.max_players == 0 { room } else { room.min(login.max_players as usize) };
        // Gateways miss the players who are about to resume, and nodes those who are still logging in.
        let clients: u32 = members.living().filter_map(Member::clients).sum();
        let players = clients.max(nodes().map(|node| node.players).sum());
        // A new master knows neither until all have reported.
        let is_known = members.with(Role::Gateway, State::Up).all(|it| it.report.is_some());
        let free = room.saturating_sub(players as usize + self.seats.len());
        free.min(self.throttle.seats()) * usize::from(is_known)
    }

    /// `readiness` says why the cluster takes no players, if it takes none.
    pub fn answer(
        &mut self,
        now: Time,
        entry_request: &EntryRequest,
        members: &Members,
        config: &Config,
        readiness: Result<(), Refused>,
    ) -> EntryAnswer {
        let EntryRequest { account, player, ref others, skips_queue, since } = *entry_request;
        let held = others.iter().chain([&player]).filter_map(|it| self.seats.get(it));
        let renewable_until = held.map(|seat| seat.renewable_until).min().filter(|&it| now < it);
        let has_seat = renewable_until.is_some();
        let Some(ahead) = self.queue.join(account, since, now).or(skips_queue.then_some(0)) else {
            return EntryAnswer::Refused("the world and its queue are full".into());
        };
        if let Err(refused) = readiness {
            return EntryAnswer::Refused(refused.to_string());
        }
        if !skips_queue && !has_seat && ahead >= self.free_seats(members, config) {
            let wait = self.queue.wait_for(ahead, now);
            let wait_seconds = wait.map(|wait| wait.as_secs_f32().ceil() as u32);
            return EntryAnswer::Queued { position: ahead as u32 + 1, wait_seconds };
        }
        let (expires, gateways) = self.seat_player(now, members, config, player);
        self.queue.let_in(account, now);
        self.throttle.note_admitted();
        // A seat keeps its age when it passes to another of the account's characters.
        self.seats[&player].renewable_until = renewable_until.unwrap_or(expires);
        EntryAnswer::Seated { expires, gateways }
    }

    pub fn has_ticket(&self, player: EntityId) -> bool {
        self.seats.contains_key(&player)
    }

    /// Frees the player's seat. Returns a time before which all of its tickets so far expire, and no later one will.
    pub fn void_tickets(&mut self, now: Time, config: &Config, player: EntityId) -> Time {
        self.seats.swap_remove(&player);
        self.next_expiry(now, config)
    }
}
