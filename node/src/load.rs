//! A node's load: the CPU time of its ticks, spread over the work counted in them.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::SpaceId;
use worldmesh_base::time::TickRate;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::report::{Bucket, RegionShare};

use crate::pace::TickBatch;

/// Counted work is in about nanoseconds. On the virtual clock it is taken for exactly that.
pub const TICK_WORK: u64 = 10_000;
pub const BODY_WORK: u32 = 250;
pub const SLEEPER_WORK: u32 = 10;
pub const GHOST_WORK: u64 = 50;

const LOAD_WINDOW: Duration = Duration::from_secs(2);
/// The price of work is averaged for longer than the load. The planner should see a crowd move at
/// once, and not see that a machine had a slow second.
const PRICE_WINDOW: Duration = Duration::from_secs(10);
/// A histogram is cut until its load is in at least so many equal parts: fewer in a large cluster, so that the
/// planner has about as many in all as for a smaller one.
const PARTS: RangeInclusive<usize> = 24..=96;
const PARTS_OF_A_CLUSTER: usize = 6144;

#[derive(Debug, Default, Clone, Copy)]
pub struct Work {
    pub bodies: u64,
    /// The tick itself, and its ghosts.
    pub overhead: u64,
}

impl Work {
    pub fn total(self) -> u64 {
        self.bodies + self.overhead
    }
}

/// One body, for the histogram.
pub struct Weight {
    pub space: SpaceId,
    pub point: Point,
    pub work: u32,
}

pub struct LoadMeter {
    rate: TickRate,
    /// The newest first.
    rounds: VecDeque<Sample>,
}

struct Sample {
    round: TickBatch,
    work: Work,
    cpu: Duration,
}

impl LoadMeter {
    pub fn new(rate: TickRate) -> Self {
        Self { rate, rounds: VecDeque::new() }
    }

    pub fn record(&mut self, round: TickBatch, work: Work, cpu: Duration) {
        self.rounds.push_front(Sample { round, work, cpu });
        self.rounds.truncate(self.rate.ticks_in(PRICE_WINDOW) as usize);
    }

    /// The rounds that ended within that much of the cluster's time, however few a slowed node has run.
    fn last(&self, window: Duration) -> impl Iterator<Item = &Sample> {
        let window = self.rate.ticks_in(window);
        let mut age = 0;
        self.rounds.iter().take_while(move |sample| {
            age += sample.round.due;
            age - sample.round.due < window
        })
    }

    /// The share of a tick that one unit of work has cost.
    fn price(&self, window: Duration) -> f64 {
        let work: u64 = self.last(window).map(|it| it.work.total()).sum();
        let cpu: Duration = self.last(window).map(|it| it.cpu).sum();
        cpu.div_duration_f64(self.rate.period()) / work.max(1) as f64
    }

    pub fn load(&self) -> f32 {
        let work: u64 = self.last(LOAD_WINDOW).map(|it| it.work.bodies).sum();
        let ticks: u64 = self.last(LOAD_WINDOW).map(|it| it.round.run).sum();
        (self.price(LOAD_WINDOW) * work as f64 / ticks.max(1) as f64) as f32
    }

    /// The median and the 99th percentile of a tick's CPU time, in microseconds.
    pub fn tick_cpu_us(&self) -> [u32; 2] {
        let mut times: Vec<u32> = self
            .last(PRICE_WINDOW)
            .map(|it| it.cpu.as_micros() as u32 / it.round.run.max(1) as u32)
            .collect();
        times.sort_unstable();
        [50, 99].map(|percent| times.get(times.len() * percent / 100).copied().unwrap_or(0))
    }

    /// Buckets of about equal load, so they are small where bodies are dense.
    pub fn histogram(&self, mut weights: Vec<Weight>, nodes: usize) -> Vec<Bucket> {
        let price = self.price(PRICE_WINDOW);
        let mut buckets = Vec::new();
        let limit = work_of(&weights)
            / (PARTS_OF_A_CLUSTER / nodes.max(1)).clamp(*PARTS.start(), *PARTS.end()) as u64;
        weights.sort_by_key(|weight| weight.space);
        let mut parts: Vec<_> = weights.chunk_by_mut(|a, b| a.space == b.space).collect();
        while let Some(part) = parts.pop() {
            let bounds = part.iter().map(|weight| Rect::of(weight.point)).reduce(Rect::union);
            let Some(rect) = bounds else { continue };
            let width = rect.max.x - rect.min.x;
            let height = rect.max.y - rect.min.y;
            let work = work_of(part);
            if work <= limit || width.max(height) == 1 {
                let load = (work as f64 * price) as f32;
                let bodies = part.len() as u32;
                buckets.push(Bucket { space: part[0].space, rect, load, bodies });
                continue;
            }
            // Cut in the middle of the box and not at the median, which would leave buckets that
            // span the empty ground between two crowds.
            let centre = rect.centre();
            let is_low =
                |at: Point| if width >= height { at.x < centre.x } else { at.y < centre.y };
            let cut = partition(part, |weight| is_low(weight.point));
            parts.extend(<[_; 2]>::from(part.split_at_mut(cut)));
        }
        buckets
    }
}

/// Divides a node's `load` among its regions. A body counts for the one that it is nearest to.
pub fn shares(weights: &[Weight], cx: &Context, load: f32) -> Vec<RegionShare> {
    let regions = cx.layout.regions().filter(|region| region.claim.node == cx.id);
    let mut shares: Vec<_> =
        regions.map(|r| (r.claim, RegionShare { region: r.id, bodies: 0, load: 0.0 })).collect();
    let price = load / work_of(weights).max(1) as f32;
    for &Weight { space, point, work } in weights {
        let first = shares.partition_point(|(claim, _)| claim.space < space);
        let in_space = shares[first..].iter_mut().take_while(|(claim, _)| claim.space == space);
        if let Some((_, share)) =
            in_space.min_by_key(|(claim, _)| claim.rect.clamp(point).distance_squared(point))
        {
            share.bodies += 1;
            share.load += work as f32 * price;
        }
    }
    shares.into_iter().map(|(_, share)| share).collect()
}

fn work_of(weights: &[Weight]) -> u64 {
    weights.iter().map(|weight| u64::from(weight.work)).sum()
}

/// Moves those that pass to the front, and returns their number.
fn partition(weights: &mut [Weight], passes: impl Fn(&Weight) -> bool) -> usize {
    let mut front = 0;
    for index in 0..weights.len() {
        // Without a branch, which would be guessed wrong every other time.
        let step = usize::from(passes(&weights[index]));
        weights.swap(front, index);
        front += step;
    }
    front
}
