//! What a run has measured. Scripts rely on these names: add to them, and rename none.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The bots measure every figure from what arrived on their sockets, except `handoffs`,
/// `layout_changes`, `deaths`, `imbalance_median`, `hook_failures` and the audit, which come from the admin API.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Bots asked for.
    pub bots: u64,
    /// Bots that got in.
    pub connected: u64,
    /// Bots that stood in the queue.
    pub queued: u64,
    /// Those of them whose turn had not come when the run ended.
    pub waiting: u64,
    /// Bots that were dropped without asking.
    pub disconnects: u64,
    /// Times that a bot lost its gateway, and went on at another.
    pub resumes: u64,
    /// Those of them in which a draining gateway had asked it to go, and nothing was on its way.
    pub moves: u64,
    /// Bodies that changed node during the run.
    pub handoffs: u64,
    /// How often the layout changed during the run.
    pub layout_changes: u64,
    /// Processes that the master declared dead during the run.
    pub deaths: u64,
    /// The lowest share of its ticks that any bot's node said it was running. It is 1 if none slowed.
    pub slowest_pace: f64,
    /// Times that a body entered a view twice, or walked out of one within 80% of its radius.
    pub flickers: u64,
    /// Times that a bot's own body went back in time, or further than its inputs could take it.
    pub jumps: u64,
    /// After all bots stop: bots that are missing, extra or misplaced in each other's views.
    pub view_errors: u64,
    /// Times that a bot saw a body in a wall, its own or another.
    pub in_walls: u64,
    /// Times that a bot's prediction of its own position was wrong, not counting jumps.
    pub corrections: u64,
    /// Inputs that a body did not apply, or applied changed or out of order.
    pub inputs_lost: u64,
    /// Inputs that a body applied more than once.
    pub inputs_repeated: u64,
    /// From sending an input to seeing it applied.
    pub input_latency_ms: Latency,
    /// Pairs of a percentile and the latency of inputs at it, in milliseconds. It is not in the JSON.
    #[serde(skip)]
    pub input_latency_by_percentile: Vec<(f64, f64)>,
    /// The longest time for which the tick on a bot's own body did not advance.
    pub longest_gap_ms: f64,
    /// The second of the scenario at which that gap ended.
    pub longest_gap_at_s: f64,
    /// The admin API's imbalance, sampled each second after the first 10.
    pub imbalance_median: Option<f64>,
    /// Ticks received a second.
    pub snapshot_hz: f64,
    /// Updates a second for the 32 nearest moving bodies.
    pub near_hz: f64,
    /// The age of the stalest moving body in any view.
    pub oldest_update_ms: f64,
    /// Bodies in view.
    pub visible_mean: f64,
    /// Updates of other bodies, in all.
    pub updates_received: u64,
    /// Payload downstream.
    pub bytes_per_client_second: f64,
    /// The most that any bot was sent for one second's ticks.
    pub bytes_per_client_second_max: u64,
    /// Events, lines of chat and refusals that did not fit a bot's budget.
    pub events_missed: u64,
    /// Calls of the game's hooks that panicked, hung or gave up during the run.
    pub hook_failures: u64,
    /// The committed transactions that the scenario's audit has counted in the store.
    pub transactions: u64,
    /// What that audit has found wrong.
    pub audit_errors: u64,
    /// The matches that it has found played to their end.
    pub matches: u64,
    /// From a ticket to the start of its match.
    pub match_wait_ms: Latency,
    /// What else it has counted, by name.
    pub counts: BTreeMap<String, u64>,
    /// The promises that were broken. Empty on success.
    pub violations: Vec<String>,
    /// By a violation's first words, such as `flickers`: for whom and when it first happened. It lacks those that are
    /// only counted, such as view errors. Unless faults are expected, `stalls` has the longest.
    pub first_incidents: BTreeMap<String, FirstIncident>,
}

/// One time that a promise was broken. Its ids are text, since JSON's numbers cannot hold them all.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FirstIncident {
    /// For whom.
    pub player: String,
    /// The other body that they saw, if there was one.
    pub subject: Option<String>,
    /// The second of the scenario.
    pub at_s: f64,
}

/// Percentiles of a delay, in milliseconds.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The longest.
    pub max: f64,
}

impl Latency {
    pub(crate) fn of(mut delays: Vec<Duration>) -> Self {
        delays.sort_unstable();
        let at = |percent: usize| {
            let place = delays.len().saturating_sub(1) * percent / 100;
            delays.get(place).map_or(0.0, |delay| delay.as_secs_f64() * 1000.0)
        };
        Self { p50: at(50), p99: at(99), max: at(100) }
    }
}
