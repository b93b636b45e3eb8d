//! Measures the real cores on one thread and without sockets: figures in docs/performance.md.
//!
//! `cargo bench --workspace --bench cores -- [aoi] [instances] [levels=FILE] [matcher] [node] [planner] [views[=BOTS]] [scale[=BOTS]]`.

mod aoi;
mod drift;
mod instances;
mod levels;
mod matcher;
mod node;
mod planner;
mod scale;
mod views;

use std::time::{Duration, Instant};

fn main() {
    let mut chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if chosen.is_empty() {
        chosen.extend(
            ["aoi", "instances", "matcher", "node", "planner", "views", "scale"].map(Into::into),
        );
    }
    for word in chosen {
        match word.split_once('=').unwrap_or((&word, "")) {
            ("aoi", _) => aoi::run(),
            ("instances", _) => instances::run(),
            ("levels", file) => levels::run(file),
            ("matcher", _) => matcher::run(),
            ("node", _) => node::run(),
            ("planner", _) => planner::run(),
            ("views", bots) => views::run(bots.parse().unwrap_or(10_000)),
            ("scale", bots) => scale::run(bots.parse().unwrap_or(8)),
            _ => panic!("there is no benchmark `{word}`"),
        }
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed()
}

/// A mean would count the moments in which the machine ran something else.
fn median<T: Ord + Copy>(samples: impl IntoIterator<Item = T>) -> T {
    let mut samples = Vec::from_iter(samples);
    samples.sort();
    samples[samples.len() / 2]
}
