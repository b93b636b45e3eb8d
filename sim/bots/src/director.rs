//! Leads a run through its phases, on real sockets and on the virtual clock alike.

use std::time::Duration;

use worldmesh_admin_api::{Cluster, Region};
use worldmesh_base::time::Time;
use worldmesh_client::{CloseReason, EntityId, Me, Point, SpaceId};

use crate::checker::Roster;
use crate::departures::DepartureChecker;
use crate::excuses::{BrokenPromise, Incident, Span};
use crate::ground::Ground;
use crate::report::Report;
use crate::runner::Runner;
use crate::scenario::Part;
use crate::serving::{ProcessAssignments, Stay};
use crate::tally::Tally;

/// How long the cluster is given to let a bot start, to apply the last inputs, and to bring views
/// to rest. What is still wrong after it counts.
const PATIENCE: Duration = Duration::from_secs(15);
/// Once a bot has had to queue, the scenario starts after this long with those who are in.
const QUEUE_PATIENCE: Duration = Duration::from_secs(10);
/// The imbalance is sampled only after this.
const WARM_UP: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The bots that are there from the start are logging in.
    Joining,
    /// The scenario's clock runs, and rates are measured.
    Running,
    /// The bots have stopped, and wait for their last inputs to apply.
    Resting,
    /// Each bot compares its view with where the others stand.
    Comparing,
    Over,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Connecting,
    Connected,
    Started,
    Resting,
    Compared,
    /// Its time has not come, or it has gone.
    Absent,
}

struct Actor {
    status: Status,
    /// Once it has got in.
    player: Option<EntityId>,
    has_body: bool,
    body: Me,
    has_queued: bool,
    login: Option<Login>,
}

/// A bot's latest try at getting in.
struct Login {
    player: EntityId,
    since: Time,
    /// The address that it has dialled last.
    gateway: String,
    /// That of the gateway which has the login until the bot has resumed elsewhere.
    holder: String,
}

/// Why a bot is out, though it has not left by itself.
pub struct Disconnection {
    /// Absent unless a gateway has closed the connection.
    pub reason: Option<CloseReason>,
    pub text: String,
}

impl Disconnection {
    pub fn failed(cause: impl ToString) -> Self {
        Self { reason: None, text: cause.to_string() }
    }
}

impl From<&worldmesh_client::Error> for Disconnection {
    fn from(error: &worldmesh_client::Error) -> Self {
        let reason = match *error {
            worldmesh_client::Error::Closed { reason, .. } => Some(reason),
            _ => None,
        };
        Self { reason, text: error.to_string() }
    }
}

pub struct Director {
    pub tally: Tally,
    pub departures: DepartureChecker,
    pub ground: Ground,
    /// When to forget the rates so far.
    pub warm_up: Option<Duration>,
    phase: Phase,
    /// When the phase began, or last saw a bot get in.
    phase_since: Time,
    started: Option<Time>,
    first_queued: Option<Time>,
    /// Without one, the scenario runs until it is cut.
    duration: Option<Duration>,
    actors: Vec<Actor>,
    /// The bots whose time to join has not come, the latest first.
    waiting: Vec<(Duration, Runner)>,
    roster: Roster,
    regions: Vec<Region>,
    last_sample: Option<Cluster>,
    pub serving: ProcessAssignments,
}

impl Director {
    pub fn new(ground: Ground, duration: Option<Duration>, max_gap: Duration) -> Self {
        Self {
            tally: Tally::new(max_gap),
            departures: DepartureChecker::default(),
            ground,
            warm_up: None,
            phase: Phase::Joining,
            phase_since: Time(0),
            started: None,
            first_queued: None,
            duration,
            actors: Vec::new(),
            waiting: Vec::new(),
            roster: Roster::default(),
            regions: Vec::new(),
            last_sample: None,
            serving: ProcessAssignments::default(),
        }
    }

    /// Adds bots, and returns their indices.
    pub fn cast(&mut self, parts: Vec<Part>) -> std::ops::Range<usize> {
        let first = self.actors.len();
        for part in parts {
            self.actors.push(Actor {
                status: Status::Absent,
                player: None,
                has_body: part.has_body,
                body: Me::default(),
                has_queued: false,
                login: None,
            });
            self.waiting.push((part.joins, Runner::new(self.actors.len() - 1, part)));
        }
        self.waiting.sort_by_key(|(joins, bot)| std::cmp::Reverse((*joins, bot.index)));
        first..self.actors.len()
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The scenario's clock. It stands at zero until all who join at once are in.
    pub fn elapsed(&self, now: Time) -> Duration {
        self.started.map_or(Duration::ZERO, |started| now - started)
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// Where the bots that are in the world stand.
    pub fn positions(&self) -> Vec<Point> {
        let present = self.actors.iter().filter(|actor| {
            actor.has_body && actor.status > Status::Connected && actor.status != Status::Absent
        });
        present.map(|actor| actor.body.position).collect()
    }

    pub fn is_out_of_patience(&self, now: Time) -> bool {
        now - self.phase_since > PATIENCE
    }

    /// Ends the scenario at the next [`Self::advance`].
    pub fn cut(&mut self) {
        self.duration = Some(Duration::ZERO);
    }

    /// Moves on if the phase is done, and returns the bots whose time to join has come.
    pub fn advance(&mut self, now: Time) -> Vec<Runner> {
        let elapsed = self.elapsed(now);
        let mut due = Vec::new();
        self.tally.date_longest_gap(elapsed);
        if self.warm_up.take_if(|span| elapsed >= *span).is_some() {
            self.tally.forget_rates();
        }
        while matches!(self.phase, Phase::Joining | Phase::Running)
            && let Some((_, bot)) = self.waiting.pop_if(|(joins, _)| *joins <= elapsed)
        {
            self.actors[bot.index].status = Status::Connecting;
            self.tally.report.bots += 1;
            due.push(bot);
        }

        let least = self.actors.iter().map(|actor| actor.status).min().unwrap_or(Status::Absent);
        let all_are = |status| {
            least >= status || (least > Status::Connecting && self.is_out_of_patience(now))
        };
        let have_all_left = least == Status::Absent && self.waiting.is_empty();
        let has_waited_for_queue =
            self.first_queued.is_some_and(|since| now - since > QUEUE_PATIENCE);
        let next = match self.phase {
            Phase::Joining if all_are(Status::Started) || has_waited_for_queue => Phase::Running,
            Phase::Running
                if self.duration.is_some_and(|duration| elapsed >= duration || have_all_left) =>
            {
                Phase::Resting
            }
            Phase::Resting if all_are(Status::Resting) => Phase::Comparing,
            Phase::Comparing if least >= Status::Compared => Phase::Over,
            _ => return due,
        };
        self.phase = next;
        self.phase_since = now;
        self.started.get_or_insert(now);
        if next == Phase::Comparing {
            // A player who left and came back is listed twice, and the later stay counts.
            let stand = |actor: &Actor| {
                Some((
                    actor.player?,
                    (actor.has_body && actor.status != Status::Absent).then_some(actor.body),
                ))
            };
            self.roster = self.actors.iter().filter_map(stand).collect();
        }
        due
    }

    /// Whether bots that are not in yet should go on trying.
    pub fn takes_newcomers(&self) -> bool {
        matches!(self.phase, Phase::Joining | Phase::Running)
    }

    /// The bot asks for a ticket.
    pub fn note_asking(&mut self, now: Time, index: usize, player: EntityId) {
        self.actors[index].status = Status::Connecting;
        self.actors[index].login =
            Some(Login { player, since: now, gateway: String::new(), holder: String::new() });
        self.note_relations(now, index);
    }

    pub fn note_queued(&mut self, now: Time, index: usize) {
        self.first_queued.get_or_insert(now);
        self.tally.report.queued +=
            u64::from(!std::mem::replace(&mut self.actors[index].has_queued, true));
    }

    /// The run has ended before the bot's turn.
    pub fn note_still_waiting(&mut self, now: Time, index: usize) {
        self.note_queued(now, index);
        self.tally.report.waiting += 1;
        self.actors[index].status = Status::Absent;
    }

    pub fn note_dialled(&mut self, now: Time, index: usize, gateway: &str) {
        if let Some(login) = &mut self.actors[index].login {
            login.gateway = gateway.into();
        }
        self.note_relations(now, index);
    }

    /// The gateway that the bot has dialled last has taken it.
    pub fn note_welcomed(&mut self, index: usize) {
        if let Some(login) = &mut self.actors[index].login {
            login.holder = login.gateway.clone();
        }
    }

    pub fn note_connected(&mut self, now: Time, index: usize, player: EntityId) {
        self.note_welcomed(index);
        self.actors[index].status = Status::Connected;
        self.tally.report.connected +=
            u64::from(self.actors[index].player.replace(player).is_none());
        self.departures.enrol(player);
        self.phase_since = now;
    }

    pub fn note_body(&mut self, index: usize, body: &Me, has_started: bool, is_idle: bool) {
        let actor = &mut self.actors[index];
        actor.body = *body;
        // The game may still move a player who has come to rest, as when their match ends.
        if let Some(Some(stand)) = self.roster.get_mut(&body.id) {
            *stand = *body;
        }
        actor.status = actor.status.max(match self.phase {
            Phase::Resting if is_idle => Status::Resting,
            _ if has_started => Status::Started,
            _ => Status::Connected,
        });
    }

    pub fn note_compared(&mut self, index: usize, view_errors: u64) {
        self.actors[index].status = Status::Compared;
        self.tally.report.view_errors += view_errors;
    }

    /// The bot is out. `unasked` is the reason, if it did not leave by itself.
    pub fn note_gone(&mut self, now: Time, index: usize, unasked: Option<Disconnection>) {
        let was = std::mem::replace(&mut self.actors[index].status, Status::Absent);
        if let Some(player) = self.actors[index].player {
            self.roster.swap_remove(&player);
            self.departures.note_left(player);
        }
        let Some(Login { player, since, .. }) = self.actors[index].login else { return };
        match (unasked, was) {
            (None, _) => {}
            (Some(why), Status::Connecting) => {
                self.tally.note(Incident::new(
                    BrokenPromise::Refusal,
                    player,
                    Span { from: since, until: now },
                ));
                self.tally.first_refusal.get_or_insert(why.text);
            }
            (Some(why), _) => {
                self.tally.report.disconnects += 1;
                if why.reason == Some(CloseReason::Lapsed) {
                    self.tally.note(Incident::new(BrokenPromise::Lapse, player, Span::at(now)));
                } else if why.reason == Some(CloseReason::Stopping) {
                    self.tally.note(Incident::new(BrokenPromise::Logout, player, Span::at(now)));
                }
                self.tally.first_disconnect.get_or_insert(why.text);
            }
        }
    }

    /// Takes what the admin API says, once a second.
    pub fn note_sample(&mut self, now: Time, cluster: &Cluster, regions: Vec<Region>) {
        self.regions = regions;
        self.regions.retain(|region| region.space == SpaceId::WORLD);
        let last = self.last_sample.replace(cluster.clone());
        if let Some(last) = last.filter(|_| self.phase != Phase::Joining) {
            // A new master counts only what the processes that are still running have done.
            let report = &mut self.tally.report;
            report.handoffs += cluster.handoffs.saturating_sub(last.handoffs);
            report.hook_failures += cluster.hook_failures.saturating_sub(last.hook_failures);
            report.layout_changes += cluster.layout_version.0.saturating_sub(last.layout_version.0);
        }
        if self.phase == Phase::Running && self.elapsed(now) >= WARM_UP {
            self.tally.imbalances.push(cluster.imbalance);
        }
    }

    pub fn note_serving_processes(&mut self, now: Time, serving: ProcessAssignments) {
        self.serving = serving;
        for index in 0..self.actors.len() {
            self.note_relations(now, index);
        }
    }

    fn note_relations(&mut self, now: Time, index: usize) {
        let Actor { status, has_body, body, login, .. } = &self.actors[index];
        let (Some(excuses), Some(login)) = (&mut self.tally.excuses, login) else { return };
        if *status != Status::Absent {
            let stay = match status {
                Status::Connecting => Stay::Entering,
                _ if *has_body => Stay::InBody(body),
                _ => Stay::WithoutBody,
            };
            for (process, tie) in
                self.serving.ties(login.player, [&login.gateway, &login.holder], stay)
            {
                excuses.note_relation(now, login.player, process, tie);
            }
        }
    }

    pub fn report(&self) -> Report {
        let unexplained = self.departures.unexplained();
        let mut report = self.tally.report(&unexplained);
        report.first_incidents =
            self.tally.first_incidents(&unexplained, |time| self.elapsed(time));
        report
    }
}
