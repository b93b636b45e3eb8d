//! Adds up what the bots find, and says which promises that breaks.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_client::EntityId;

use crate::excuses::{BrokenPromise, Excuses, Incident, Span};
use crate::report::{FirstIncident, Latency, Report};

const PERCENTILES: [f64; 11] = [0.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 99.0, 99.9, 99.99, 100.0];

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
    /// If faults are expected. What they account for is then no violation.
    pub excuses: Option<Excuses>,
    /// By when each began. Without `excuses`, only the first of each kind is kept, and the longest stall.
    incidents: Table<(BrokenPromise, EntityId, EntityId, Time), Incident>,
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
    lapses: u64,
    logouts: u64,
    /// Bots that still waited for a gateway, or for their inputs to apply, when the run ended.
    pub stranded: u64,
    pub first_hook_failure: Option<String>,
}

impl Tally {
    pub fn new(max_gap: Duration) -> Self {
        Self {
            report: Report { slowest_pace: 1.0, ..Report::default() },
            latency_us: Histogram::new_with_max(3_600_000_000, 3).expect("these bounds are valid"),
            longest_gap: Duration::ZERO,
            max_gap,
            excuses: None,
            incidents: Table::default(),
            lapses: 0,
            logouts: 0,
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

    /// A stall is noted again as it grows.
    pub fn note(&mut self, incident: Incident) {
        let Incident { broken_promise, player, subject, span, count } = incident;
        match broken_promise {
            _ if count == 0 => return,
            BrokenPromise::Refusal => self.refusals += count,
            BrokenPromise::Lapse => self.lapses += count,
            BrokenPromise::Logout => self.logouts += count,
            BrokenPromise::Resume => self.report.resumes += count,
            BrokenPromise::Flicker => self.report.flickers += count,
            BrokenPromise::Jump => self.report.jumps += count,
            BrokenPromise::LostInput => self.report.inputs_lost += count,
            BrokenPromise::Stall => {}
        }
        if self.excuses.is_some() {
            let known = self
                .incidents
                .entry((broken_promise, player, subject, span.from))
                .or_insert(Incident { count: 0, ..incident });
            known.span = span;
            known.count =
                if broken_promise == BrokenPromise::Stall { 1 } else { known.count + count };
        } else {
            let key = (broken_promise, EntityId::default(), EntityId::default(), Time(0));
            let known = self.incidents.entry(key).or_insert(incident);
            if broken_promise == BrokenPromise::Stall && span.length() > known.span.length() {
                *known = incident;
            }
        }
    }

    /// A bot that rests finds out only at its next input what a restore has lost, so this goes by when the loss was.
    pub fn has_lost_input_since(&self, start: Time) -> bool {
        self.incidents
            .values()
            .any(|it| it.broken_promise == BrokenPromise::LostInput && it.span.until >= start)
    }

    /// `unexplained` are flickers too. A bot may still explain one that is recent, so ask when the run is over.
    pub fn has_flicker_in(&self, span: Span, unexplained: &[Incident]) -> bool {
        let mut all = self.incidents.values().chain(unexplained);
        all.any(|it| it.broken_promise == BrokenPromise::Flicker && it.span.meets(span))
    }

    /// If the longest gap has grown since the last call, notes that it did so by `elapsed`.
    pub fn date_longest_gap(&mut self, elapsed: Duration) {
        let gap_ms = self.longest_gap.as_secs_f64() * 1000.0;
        if gap_ms > std::mem::replace(&mut self.report.longest_gap_ms, gap_ms) {
            self.report.longest_gap_at_s = (elapsed.as_secs_f64() * 10.0).round() / 10.0;
        }
    }

    /// `unexplained` are flickers too.
    pub fn report(&self, unexplained: &[Incident]) -> Report {
        let flickers = self.report.flickers + unexplained.len() as u64;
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
            violations: self.violations(unexplained),
            ..self.report.clone()
        }
    }

    /// `elapsed` gives the scenario's time.
    pub fn first_incidents(
        &self,
        unexplained: &[Incident],
        elapsed: impl Fn(Time) -> Duration,
    ) -> BTreeMap<String, FirstIncident> {
        let all = self.incidents.values().chain(unexplained).copied();
        let mut counted = match &self.excuses {
            Some(excuses) => excuses.unexcused(all),
            None => all.collect(),
        };
        counted.sort_by_key(|incident| incident.span.from);
        let mut firsts = BTreeMap::new();
        for Incident { broken_promise, player, subject, span, .. } in counted {
            firsts.entry(broken_promise.label().into()).or_insert(FirstIncident {
                player: player.to_string(),
                subject: (subject != player).then(|| subject.to_string()),
                at_s: (elapsed(span.from).as_secs_f64() * 10.0).round() / 10.0,
            });
        }
        firsts
    }

    fn violations(&self, unexplained: &[Incident]) -> Vec<String> {
        let report = &self.report;
        let incidents = self.incidents.values().chain(unexplained).copied();
        let unexcused = self.excuses.as_ref().map(|excuses| excuses.unexcused(incidents));
        // Without excuses all of them count.
        let judge = |broken_promise, all: u64| match &unexcused {
            None => (all, None),
            Some(incidents) => {
                let mut own =
                    incidents.iter().filter(|it| it.broken_promise == broken_promise).peekable();
                let first = own.peek().map(|it| describe(it));
                (own.map(|it| it.count).sum(), first)
            }
        };
        let plain = |count| (count, None);
        let refusals = judge(BrokenPromise::Refusal, self.refusals);
        let lapses = judge(BrokenPromise::Lapse, self.lapses);
        let logouts = judge(BrokenPromise::Logout, self.logouts);
        let disconnects = report.disconnects - self.lapses - self.logouts + lapses.0 + logouts.0;
        let counts = [
            (
                BrokenPromise::Refusal.label(),
                (refusals.0, refusals.1.or(self.first_refusal.clone())),
            ),
            (
                BrokenPromise::Lapse.label(),
                (disconnects, lapses.1.or(logouts.1).or(self.first_disconnect.clone())),
            ),
            ("deaths", plain(if self.excuses.is_some() { 0 } else { report.deaths })),
            ("bots that were not playing at the end", plain(self.stranded)),
            (
                BrokenPromise::Resume.label(),
                judge(BrokenPromise::Resume, report.resumes - report.moves),
            ),
            (
                BrokenPromise::Flicker.label(),
                judge(BrokenPromise::Flicker, report.flickers + unexplained.len() as u64),
            ),
            (BrokenPromise::Jump.label(), judge(BrokenPromise::Jump, report.jumps)),
            ("view errors", plain(report.view_errors)),
            ("bodies seen in walls", plain(report.in_walls)),
            (BrokenPromise::LostInput.label(), judge(BrokenPromise::LostInput, report.inputs_lost)),
            ("inputs repeated", plain(report.inputs_repeated)),
            ("seconds over a client's budget", plain(self.seconds_over_budget)),
            ("failed hooks", (report.hook_failures, self.first_hook_failure.clone())),
            (BrokenPromise::Stall.label(), judge(BrokenPromise::Stall, 0)),
        ];
        let mut violations = Vec::new();
        for (what, (count, first)) in counts {
            match first {
                _ if count == 0 => {}
                Some(first) => violations.push(format!("{what}: {count} (the first: {first})")),
                None => violations.push(format!("{what}: {count}")),
            }
        }
        if self.longest_gap > self.max_gap && self.excuses.is_none() {
            violations.push(format!("a body stalled for {} ms", self.longest_gap.as_millis()));
        }
        violations
    }
}

fn describe(Incident { player, subject, span, .. }: &Incident) -> String {
    let [from, until] = [span.from, span.until].map(|time| (time - Time(0)).as_secs_f32());
    let seeing = if subject == player { String::new() } else { format!(" seeing {subject}") };
    format!("player {player}{seeing} from {from:.2} to {until:.2} s, which no fault accounts for")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flicker_counts_at_its_own_time_and_so_does_an_unexplained_departure() {
        let second = |second| Span::at(Time(0) + Duration::from_secs(second));
        let flicker = Incident::new(BrokenPromise::Flicker, EntityId(1), second(5));
        let mut tally = Tally::new(Duration::from_secs(1));
        assert!(tally.has_flicker_in(second(5), &[flicker]));
        assert!(!tally.has_flicker_in(second(5), &[]));
        tally.note(flicker);
        assert!(tally.has_flicker_in(second(5), &[]));
        assert!(!tally.has_flicker_in(second(6), &[]));
    }
}
