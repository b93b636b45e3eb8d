//! The flags of the commands that look at and steer a running cluster.

use clap::{Args, Subcommand};

use crate::cli::logs::LEVELS;

#[derive(Subcommand)]
pub enum BalancerCommand {
    /// Let load change the layout no more
    Pause,
    /// Let it again
    Resume,
    /// Say what the planner would do now, and why
    Plan,
}

#[derive(Subcommand)]
pub enum RegionCommand {
    /// Show every region
    List,
    /// Cut a region in two
    Split {
        /// The region
        id: u32,
        /// The coordinate that the cut fixes [default: that of the longer side]
        #[arg(long, value_parser = ["x", "y"])]
        axis: Option<String>,
        /// Where to cut [default: the middle]
        #[arg(long, value_name = "N", allow_hyphen_values = true, value_parser = coordinate)]
        at: Option<f64>,
        /// Who gets the high side [default: the emptiest other node]
        #[arg(long, value_name = "ID")]
        node: Option<u32>,
    },
    /// Give a region's ground to what lies beside it
    Merge {
        /// The region
        id: u32,
    },
    /// Give a region to another node
    Move {
        /// The region
        id: u32,
        /// Who gets it
        #[arg(long, value_name = "ID")]
        node: u32,
    },
    /// Keep the balancer from changing a region
    Pin {
        /// The region
        id: u32,
    },
    /// Let it again
    Unpin {
        /// The region
        id: u32,
    },
}

#[derive(Args)]
pub struct Logs {
    /// Go on printing new lines
    #[arg(long, short)]
    pub follow: bool,
    /// Only the lines of this process
    #[arg(long, value_name = "ID")]
    pub process: Option<u64>,
    /// Only the lines about this entity
    #[arg(long, value_name = "ID")]
    pub entity: Option<u64>,
    /// Only lines that are at least this grave
    #[arg(long, value_parser = LEVELS)]
    pub level: Option<String>,
}

fn coordinate(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|at: &f64| at.is_finite()).ok_or("expected a finite number")
}
