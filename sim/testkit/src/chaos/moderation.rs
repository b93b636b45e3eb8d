//! Some bots report each other while the faults go on, and the staff mute them. No report may be lost or made up, and in
//! the end just the muted must be kept from speaking.

use std::ops::Range;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use worldmesh_base::id::{EntityId, ProcessId, RequestId};
use worldmesh_base::table::{Set, Table};
use worldmesh_client::{Channel, Event, RequestError, Session};
use worldmesh_protocol::Refusal;
use worldmesh_store::{Mute, ReportFilter, Reports, Sanctions};

use super::Coverage;
use crate::{BotId, Simulation};

const REPORTS_PER_STEP: f64 = 0.04;
const MUTES_PER_STEP: f64 = 0.03;
/// Enough for a line to come back, on the slowest links.
const ECHO: Duration = Duration::from_millis(700);
const USABLE: &str = "a store in memory can be used";
const ALL: ReportFilter = ReportFilter { is_open: None, reported: None, before: u64::MAX };

pub struct Moderation {
    random: ChaCha8Rng,
    /// Those that play no part in the game's scenario.
    bots: Range<usize>,
    muted: Set<EntityId>,
    /// Whose mute has changed, with the master that has announced it.
    changed: Table<EntityId, Option<ProcessId>>,
    /// The reports whose outcome is known, each with whether it was filed.
    answered: Vec<((EntityId, RequestId), bool)>,
    /// Whose line was said, or else was refused for a mute.
    speakers: Vec<(EntityId, bool)>,
}

/// From now on its events are kept.
fn session_of(cluster: &mut Simulation, bot: BotId) -> Option<&mut Session> {
    let client = cluster.clients.get_mut(&bot).filter(|client| client.is_connected)?;
    client.history.get_or_insert_default();
    client.connection.session_mut()
}

impl Simulation {
    /// Has the bot report that player. Returns the speaker, the channel and the text of each line that the staff get.
    pub fn report_player(
        &mut self,
        bot: BotId,
        player: EntityId,
    ) -> Vec<(EntityId, String, String)> {
        self.session_mut(bot).report(player, "rude").expect("the report is valid");
        self.run_for(ECHO);
        let filed = self.store.reports(ALL, 1).expect(USABLE).pop().expect("the report is filed");
        filed.report.chat.into_iter().map(|line| (line.from, line.channel, line.text)).collect()
    }
}

impl Moderation {
    pub fn new(seed: u64, bots: Range<usize>) -> Self {
        Self {
            random: ChaCha8Rng::seed_from_u64(seed),
            bots,
            muted: Set::default(),
            changed: Table::default(),
            answered: Vec::new(),
            speakers: Vec::new(),
        }
    }

    pub fn step(&mut self, cluster: &mut Simulation) {
        self.take_events(cluster);
        let [bot, other] = [(); 2].map(|()| BotId(self.random.random_range(self.bots.clone())));
        let other = cluster.player(other);
        if self.random.random_bool(REPORTS_PER_STEP)
            && let Some(session) = session_of(cluster, bot)
        {
            // It is not sent while the bot resumes, or if the other is the bot itself.
            let _ = session.report(other, "rude");
        }
        if self.random.random_bool(MUTES_PER_STEP) {
            let mutes = !self.muted.swap_remove(&other) && self.muted.insert(other);
            let mute = mutes.then(|| Mute { until: None, reason: String::new() });
            cluster.store.set_mute(other, mute).expect(USABLE);
            self.announce(cluster, other);
        }
    }

    fn announce(&mut self, cluster: &mut Simulation, player: EntityId) {
        let is_sent = cluster.ask_master(|master, _| master.announce_sanction(player).is_ok());
        self.changed.insert(player, (is_sent == Some(true)).then_some(cluster.master));
    }

    fn take_events(&mut self, cluster: &mut Simulation) {
        for bot in self.bots.clone().map(BotId) {
            let player = cluster.player(bot);
            let history = cluster.clients.get_mut(&bot).and_then(|client| client.history.as_mut());
            for event in history.map(std::mem::take).unwrap_or_default() {
                match event {
                    Event::Answered { outcome: Err(RequestError::Unknown), .. } => {}
                    Event::Answered { request, outcome, .. } => {
                        self.answered.push(((player, request), outcome.is_ok()))
                    }
                    Event::Chat(line) if line.from == player => self.speakers.push((player, true)),
                    Event::Refused { code, .. } if code == Refusal::MUTED => {
                        self.speakers.push((player, false))
                    }
                    _ => {}
                }
            }
        }
    }

    /// For a cluster that has healed. Returns what is wrong.
    pub fn check(mut self, cluster: &mut Simulation, coverage: &mut Coverage) -> Vec<String> {
        // As the staff do when their request has failed.
        for (player, master) in self.changed.clone() {
            if master != Some(cluster.master) {
                self.announce(cluster, player);
            }
        }
        cluster.run_for(*cluster.shape.links.cluster_delay.end());
        for bot in self.bots.clone().map(BotId) {
            if let Some(session) = session_of(cluster, bot) {
                let _ = session.say(Channel::Nearby, "hello");
            }
        }
        cluster.run_for(ECHO);
        self.take_events(cluster);

        let stored = cluster.store.reports(ALL, u32::MAX).expect(USABLE);
        let stored =
            Set::from_iter(stored.iter().map(|it| (it.report.reporter, it.report.request)));
        let mut violations = Vec::new();
        for (report, is_filed) in &self.answered {
            if stored.contains(report) != *is_filed {
                violations.push(format!(
                    "player {} was told wrongly whether a report was filed",
                    report.0
                ));
            }
        }
        for (player, has_spoken) in &self.speakers {
            if self.muted.contains(player) == *has_spoken {
                violations.push(format!("the chat of player {player} does not follow their mute"));
            }
        }
        let silenced = self.speakers.iter().filter(|(_, has_spoken)| !has_spoken).count();
        coverage.engine.extend([
            ("reports filed", stored.len() as u64),
            ("lines of the muted refused", silenced as u64),
        ]);
        violations
    }
}
