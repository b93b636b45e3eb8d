//! The simulator's flags, and how numbers are read.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, value_parser};
use worldmesh_base::geometry::Point;
use worldmesh_base::id::EntityId;

use super::{Configuration, MAX_BOTS, Target};

#[derive(Args)]
pub struct SimOptions {
    /// How many bots [default: 100, or all of a trace]
    #[arg(long, global = true, value_name = "N", value_parser = bots())]
    pub bots: Option<u32>,
    /// Seconds to run, once all bots are in [default: 30, or all of a trace]
    #[arg(long, global = true, value_name = "S", value_parser = seconds)]
    pub duration: Option<Duration>,
    /// Decides where the bots go
    #[arg(long, global = true, value_name = "K", default_value_t = 1)]
    pub seed: u64,
    /// How the bots reach their gateways
    #[arg(long, global = true, value_name = "NAME", default_value = "quic")]
    pub transport: Transport,
    /// Count it as a violation if a bot's body stalls for more than this many seconds
    #[arg(long, global = true, value_name = "S", default_value = "1", value_parser = seconds)]
    pub max_gap: Duration,
    /// Leave the first so many seconds out of the rates, latencies and ages. Violations count from the start
    #[arg(long, global = true, value_name = "S", default_value = "0", value_parser = seconds)]
    pub warm_up: Duration,
    /// Report what the promises allow across a crash, without counting it as a violation
    #[arg(long, global = true)]
    pub expect_faults: bool,
    /// Write the report to this file, as JSON
    #[arg(long, global = true, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write a page with charts of the run to this file
    #[arg(long, global = true, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub target: Target,
    /// The first bot's player id [default: random, so that two runs do not log each other out]
    #[arg(long, global = true, value_name = "ID")]
    #[arg(value_parser = value_parser!(u64).range(1..=EntityId::MAX_PLAYER.0 - u64::from(MAX_BOTS)))]
    pub first_player: Option<u64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Transport {
    Quic,
    Webtransport,
    Websocket,
}

impl From<Transport> for worldmesh_bots::Transport {
    fn from(transport: Transport) -> Self {
        match transport {
            Transport::Quic => Self::Quic,
            Transport::Webtransport => Self::WebTransport,
            Transport::Websocket => Self::WebSocket,
        }
    }
}

#[derive(Subcommand)]
pub enum Scenario {
    /// Bots spread evenly, and keep moving
    Wander,
    /// Bots start spread, gather within 5 s, and mill about
    Crowd {
        /// Where they gather [default: the middle of the largest region]
        #[arg(long, value_name = "X,Y", value_parser = point, allow_hyphen_values = true)]
        at: Option<Point>,
        /// The crowd's radius [default: 60]
        #[arg(long, value_name = "R", value_parser = amount)]
        radius: Option<f64>,
        /// Send them home after this many seconds
        #[arg(long, value_name = "S", value_parser = seconds)]
        disperse_after: Option<Duration>,
    },
    /// Bots cross borders, pace on them and circle their corners
    Border,
    /// Bots follow a CSV file with the columns id, t (in seconds), x and y
    Replay {
        /// The trace
        file: PathBuf,
        /// Play it this many times as fast
        #[arg(long, value_name = "F", default_value_t = 1.0, value_parser = factor)]
        speed: f64,
        /// Scale it to fill the world
        #[arg(long)]
        fit: bool,
        /// Only read the file, and say what is in it
        #[arg(long)]
        check: bool,
    },
    /// Run whole clusters on a virtual clock, under random faults. It needs no running cluster
    Chaos {
        /// From A up to but not including B. A single seed also prints its faults
        #[arg(long, value_name = "A..B", value_parser = seeds)]
        seeds: Range<u64>,
        #[command(flatten)]
        configuration: Configuration,
    },
}

impl Scenario {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Wander => "wander",
            Self::Crowd { .. } => "crowd",
            Self::Border => "border",
            Self::Replay { .. } => "replay",
            Self::Chaos { .. } => "chaos",
        }
    }
}

pub fn bots() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=MAX_BOTS.into())
}

fn seeds(text: &str) -> Result<Range<u64>, &'static str> {
    let ends = text
        .split_once("..")
        .and_then(|(a, b)| Some(a.trim().parse().ok()?..b.trim().parse().ok()?));
    ends.filter(|seeds| !seeds.is_empty()).ok_or("expected A..B with A below B, as in 0..100")
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|number| (0.0..=1e7).contains(number))
        .ok_or("expected a number from 0 to 10000000")
}

fn factor(text: &str) -> Result<f64, &'static str> {
    amount(text)
        .ok()
        .filter(|number| (0.001..=1000.0).contains(number))
        .ok_or("expected a number from 0.001 to 1000")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    amount(text).map(Duration::from_secs_f64)
}

fn point(text: &str) -> Result<Point, &'static str> {
    let parsed = text
        .split_once(',')
        .and_then(|(x, y)| Point::from_units(x.trim().parse().ok()?, y.trim().parse().ok()?));
    parsed.ok_or("expected two finite numbers, as in 500,500")
}
