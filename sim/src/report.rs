//! What a run has measured. Scripts rely on these names: add to them, and rename none.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

const PERCENTILES: [f64; 11] = [0.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 99.0, 99.9, 99.99, 100.0];

/// The bots measure every figure from what arrived on their sockets, except `handoffs`,
/// `layout_changes`, `imbalance_median`, `hook_failures` and the audit, which come from the admin API.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Bots asked for.
    pub bots: u64,
    /// Bots that got in.
    pub connected: u64,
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
    /// Times that a body entered a view twice, or walked out of one within 80% of its radius.
    pub flickers: u64,
    /// Times that a bot's own body went back in time, or further than its inputs could take it.
    pub jumps: u64,
    /// After all bots stop: bots that are missing, extra or misplaced in each other's views.
    pub view_errors: u64,
    /// Times that a bot saw a body in a wall, its own or another.
    pub in_walls: u64,
    /// Inputs that a body did not apply, or applied changed or out of order.
    pub inputs_lost: u64,
    /// Inputs that a body applied more than once.
    pub inputs_repeated: u64,
    /// From sending an input to seeing it applied.
    pub input_latency_ms: Latency,
    #[doc(hidden)]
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
    /// What else it has counted, by name.
    pub counts: BTreeMap<String, u64>,
    /// The promises that were broken. Empty on success.
    pub violations: Vec<String>,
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

/// A sum and the number of its terms.
#[derive(Debug, Default)]
pub struct Mean(f64, f64);

impl Mean {
    pub fn add(&mut self, sum: usize, terms: usize) {
        self.0 += sum as f64;
        self.1 += terms as f64;
    }

    fn value(&self) -> f64 {
        self.0 / self.1.max(1.0)
    }
}

/// What all the bots add to as they go.
pub struct Tally {
    /// Holds the plain counts.
    pub report: Report,
    pub latency_us: Histogram<u64>,
    pub longest_gap: Duration,
    /// A longer gap is a violation.
    pub max_gap: Duration,
    /// What the promises allow across a crash is then no violation.
    pub expects_faults: bool,
    pub oldest_update: Duration,
    /// Time in the world while measuring, summed over bots, and what came in that time.
    pub bot_time: Duration,
    pub ticks: u64,
    pub bytes: u64,
    pub visible: Mean,
    pub near_updated: Mean,
    pub imbalances: Vec<f64>,
    pub seconds_over_budget: u64,
    pub first_refusal: Option<String>,
    pub refusals: u64,
    pub first_disconnect: Option<String>,
    excused_disconnects: u64,
    /// Bots that still waited for a gateway, or for their inputs to apply, when the run ended.
    pub stranded: u64,
    pub first_hook_failure: Option<String>,
}

impl Tally {
    pub fn new(max_gap: Duration) -> Self {
        Self {
            report: Report::default(),
            latency_us: Histogram::new_with_max(3_600_000_000, 3).expect("these bounds are valid"),
            longest_gap: Duration::ZERO,
            max_gap,
            expects_faults: false,
            excused_disconnects: 0,
            stranded: 0,
            oldest_update: Duration::ZERO,
            bot_time: Duration::ZERO,
            ticks: 0,
            bytes: 0,
            visible: Mean::default(),
            near_updated: Mean::default(),
            imbalances: Vec::new(),
            seconds_over_budget: 0,
            first_refusal: None,
            refusals: 0,
            first_disconnect: None,
            first_hook_failure: None,
        }
    }

    pub fn forget_rates(&mut self) {
        (self.bot_time, self.ticks, self.bytes, self.oldest_update) = Default::default();
        (self.visible, self.near_updated, self.report.updates_received) = Default::default();
        self.latency_us.clear();
    }

    /// Faults may refuse a login, and have ended so many in a way that is allowed.
    pub fn excuse_logins(&mut self, lapsed: usize) {
        (self.refusals, self.excused_disconnects) = (0, lapsed as u64);
    }

    /// If the longest gap has grown since the last call, notes that it did so by `elapsed`.
    pub fn date_longest_gap(&mut self, elapsed: Duration) {
        let gap_ms = self.longest_gap.as_secs_f64() * 1000.0;
        if gap_ms > std::mem::replace(&mut self.report.longest_gap_ms, gap_ms) {
            self.report.longest_gap_at_s = (elapsed.as_secs_f64() * 10.0).round() / 10.0;
        }
    }

    /// `unexplained` are flickers too.
    pub fn report(&self, unexplained: u64) -> Report {
        let flickers = self.report.flickers + unexplained;
        let rounded = |value: f64| (value * 100.0).round() / 100.0;
        let millis = |span: Duration| rounded(span.as_secs_f64() * 1000.0);
        let per_second = |count: u64| count as f64 / self.bot_time.as_secs_f64().max(1e-9);
        let latency =
            |quantile| millis(Duration::from_micros(self.latency_us.value_at_quantile(quantile)));
        let mut imbalances = self.imbalances.clone();
        imbalances.sort_by(f64::total_cmp);
        let middle = |index: usize| imbalances.get(index / 2).copied();
        let median = middle(imbalances.len()).zip(middle(imbalances.len().saturating_sub(1)));
        Report {
            input_latency_ms: Latency { p50: latency(0.5), p99: latency(0.99), max: latency(1.0) },
            input_latency_by_percentile: PERCENTILES.map(|it| (it, latency(it / 100.0))).into(),
            longest_gap_ms: millis(self.longest_gap),
            imbalance_median: median.map(|(high, low)| high.midpoint(low)),
            snapshot_hz: rounded(per_second(self.ticks)),
            near_hz: rounded(per_second(self.ticks) * self.near_updated.value()),
            oldest_update_ms: millis(self.oldest_update),
            visible_mean: rounded(self.visible.value()),
            bytes_per_client_second: rounded(per_second(self.bytes)),
            flickers,
            violations: self.violations(flickers),
            ..self.report.clone()
        }
    }

    fn violations(&self, flickers: u64) -> Vec<String> {
        let report = &self.report;
        let unless_expected = |count| if self.expects_faults { 0 } else { count };
        let counts = [
            ("bots that could not get in", self.refusals, &self.first_refusal),
            ("disconnects", report.disconnects - self.excused_disconnects, &self.first_disconnect),
            ("bots that were not playing at the end", self.stranded, &None),
            ("resumes", unless_expected(report.resumes - report.moves), &None),
            ("flickers", unless_expected(flickers), &None),
            ("jumps", unless_expected(report.jumps), &None),
            ("view errors", report.view_errors, &None),
            ("bodies seen in walls", report.in_walls, &None),
            ("inputs lost", unless_expected(report.inputs_lost), &None),
            ("inputs repeated", report.inputs_repeated, &None),
            ("seconds over a client's budget", self.seconds_over_budget, &None),
            ("failed hooks", report.hook_failures, &self.first_hook_failure),
        ];
        let broken = counts.into_iter().filter(|&(_, count, _)| count > 0);
        let stall = (self.longest_gap > self.max_gap && !self.expects_faults)
            .then(|| format!("a body stalled for {} ms", self.longest_gap.as_millis()));
        broken
            .map(|(what, count, first)| match first {
                Some(first) => format!("{what}: {count} (the first: {first})"),
                None => format!("{what}: {count}"),
            })
            .chain(stall)
            .collect()
    }
}
