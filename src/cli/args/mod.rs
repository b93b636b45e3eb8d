//! The commands and their flags. Scripts rely on these names: add to them, and rename none.

mod operations;
mod people;
mod sim;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use worldmesh_base::role::Role;
use worldmesh_bots::Admin;
use worldmesh_config::{Config, ConfigFile, Sources};
use worldmesh_game::world::World;
use worldmesh_game::{AnyGame, Setup};
use worldmesh_map::MapInternals;

use super::cluster_dir::ClusterDir;
use crate::testing;
pub use operations::{BalancerCommand, Logs, RegionCommand};
pub use people::{PlayerCommand, StaffCommand};
pub use sim::{Scenario, SimOptions};
use sim::{bots, seconds};

const DEFAULT_CONFIG: &str = "worldmesh.toml";
pub const MAX_BOTS: u32 = 100_000;

/// One continuous game world on many processes
#[derive(Parser)]
#[command(version)]
pub struct Arguments {
    /// The cluster's directory: its keys, store, logs and cluster.json
    #[arg(long, global = true, default_value = ".worldmesh", display_order = 100)]
    pub dir: PathBuf,
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// Also returns the game's own scenarios that are to be played. It exits if the arguments are wrong,
    /// and prints the completions if those are asked for, since only it knows every scenario.
    pub fn read(
        mut scenarios: Vec<Box<dyn testing::Scenario>>,
    ) -> (Self, Vec<Box<dyn testing::Scenario>>) {
        let mut command = Self::command();
        for (index, scenario) in scenarios.iter().enumerate() {
            let name = scenario.name();
            if Scenario::has_subcommand(name)
                || scenarios[..index].iter().any(|other| other.name() == name)
            {
                command
                    .error(ErrorKind::ArgumentConflict, format!("two scenarios are named `{name}`"))
                    .exit();
            }
        }
        let own = scenarios
            .iter()
            .map(|scenario| clap::Command::new(scenario.name()).about(scenario.about()));
        let command = command.mut_subcommand("sim", |sim| {
            sim.subcommands(own).subcommand_required(true).arg_required_else_help(true)
        });
        let matches = command.clone().get_matches();
        if let Some(&shell) = matches
            .subcommand_matches("completions")
            .and_then(|it| it.get_one::<clap_complete::Shell>("shell"))
        {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut { command }, super::program(), &mut script);
            super::say(String::from_utf8_lossy(&script).trim_end());
        }
        let named = matches.subcommand_matches("sim").and_then(|sim| sim.subcommand_name());
        scenarios.retain(|scenario| [Some(scenario.name()), Some("chaos")].contains(&named));
        (Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()), scenarios)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a cluster, crowd bots into one area, and watch the world re-partition
    Demo(Demo),
    /// Write a commented configuration file, and starter scripts beside it
    Init {
        /// Where to write it
        #[arg(default_value = DEFAULT_CONFIG)]
        file: PathBuf,
    },
    /// Run a whole cluster on this machine, with each role as its own process
    Up(Up),
    /// Show the cluster at a glance
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Print the dashboard's address, with the token that lets it make changes
    Dashboard(Target),
    /// Print the logs of the cluster in --dir, merged in order of time
    Logs(Logs),
    /// Take all work from a process, and wait until it is empty
    Drain {
        /// The process, as `status` shows it
        id: u32,
        #[command(flatten)]
        target: Target,
    },
    /// Find a player, look at them, or act on them
    Player {
        #[command(subcommand)]
        command: PlayerCommand,
        #[command(flatten)]
        target: Target,
    },
    /// Say who may use the admin API under their own name, and see what they have done
    Staff {
        #[command(subcommand)]
        command: StaffCommand,
        #[command(flatten)]
        target: Target,
    },
    /// Pause the balancer, or see what it would do
    Balancer {
        #[command(subcommand)]
        command: BalancerCommand,
        #[command(flatten)]
        target: Target,
    },
    /// Split, merge, move or pin a region by hand
    Region {
        #[command(subcommand)]
        command: RegionCommand,
        #[command(flatten)]
        target: Target,
    },
    /// Replace each process of the cluster that `up` runs, in turn, while play goes on
    Restart,
    /// Drive a running cluster with bots, and check its promises
    Sim {
        #[command(flatten)]
        options: SimOptions,
        #[command(subcommand)]
        scenario: Option<Scenario>,
    },
    /// Switch the running cluster to changed scripts, settings, data files and maps, at one tick
    Reload {
        /// Send only the scripts in this folder [default: the master reads all its files again]
        scripts: Option<PathBuf>,
        /// Say what would change, and stop there
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Look into the saves in the store, also while the cluster runs
    #[command(subcommand)]
    Saves(SavesCommand),
    /// Look into this build, before it is rolled in
    #[command(subcommand)]
    Build(BuildCommand),
    /// Write the game's types for a client. It needs no running cluster
    Bindings(Bindings),
    /// Look into a map. It needs no running cluster
    #[command(subcommand)]
    Map(MapCommand),
    /// Copy the store to a file, also while the cluster runs
    Backup(BackupOptions),
    /// Fill an empty store from a backup, of either kind of store
    Restore(BackupOptions),
    /// Issue keys for a cluster on many machines: a folder for each role
    Certs {
        /// Where to put them. Folders that are there already are kept
        out: PathBuf,
    },
    /// Print the script by which a shell completes these commands
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Run the master: membership, the layout, the shard map and the admin endpoint
    NodeMaster(RoleOptions),
    /// Run a node, which simulates the bodies in its regions
    Node(RoleOptions),
    /// Run an object server, which owns and stores entities' records
    ObjectServer(RoleOptions),
    /// Run a gateway, which holds clients' connections
    Gateway(RoleOptions),
    /// Run a login server, which signs players in, hands out tickets and serves the playable page
    Login(RoleOptions),
    /// Run a map server, which finds paths for the nodes
    MapServer(RoleOptions),
}

#[derive(Args)]
pub struct Bindings {
    /// The client's language
    #[arg(long, value_parser = worldmesh_bindings::Language::NAMES)]
    pub lang: String,
    /// The folder to write to. Files there that were not generated are left alone
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Write nothing, and fail if the files are out of date
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub configuration: Configuration,
}

#[derive(Subcommand)]
pub enum MapCommand {
    /// Read a map, and say what is in it
    Check {
        /// A Tiled .tmx or .world, a Moving AI .map, or a level as .gltf, .glb or .obj
        map: PathBuf,
        /// Also draw its floor from above, as a PNG
        #[arg(long, value_name = "FILE")]
        picture: Option<PathBuf>,
        #[command(flatten)]
        configuration: Configuration,
    },
    /// Print the length of the shortest path for each problem, one to a line: in tiles, or in a level's units
    Path {
        /// A Tiled .tmx or .world, a Moving AI .map, or a level as .gltf, .glb or .obj
        map: PathBuf,
        /// The problems: a Moving AI scenario, or for a level `x y z x y z` on each line
        #[arg(long, value_name = "FILE")]
        scen: PathBuf,
        /// For a level, also print each path's points, as `x y z` in its own axes
        #[arg(long)]
        points: bool,
        #[command(flatten)]
        configuration: Configuration,
    },
}

/// The cluster that a command is for, if not the one in `--dir`.
#[derive(Args)]
pub struct Target {
    /// The admin endpoint of a cluster other than the one in --dir
    #[arg(long, global = true, value_name = "URL")]
    admin: Option<String>,
    /// That cluster's admin token [default: $WORLDMESH_TOKEN]
    #[arg(long, global = true, value_name = "T", requires = "admin")]
    token: Option<String>,
}

impl Target {
    pub fn admin(&self, dir: &ClusterDir) -> anyhow::Result<Admin> {
        let Some(url) = &self.admin else { return dir.admin() };
        let token = self.token.clone().or_else(|| std::env::var("WORLDMESH_TOKEN").ok());
        let token =
            token.ok_or_else(|| anyhow::anyhow!("--admin needs --token, or WORLDMESH_TOKEN"))?;
        Ok(Admin::new(url, token.trim()))
    }
}

#[derive(Args, Clone)]
pub struct Configuration {
    /// The configuration file [default: worldmesh.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Override one key, as in --set world.tick_hz=30
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Configuration {
    pub fn load(&self, game: &AnyGame) -> anyhow::Result<Setup> {
        let setup = worldmesh_script::load(game, &self.sources()?)?;
        for (space, map) in &setup.world.assets.maps {
            for warning in map.map.warnings() {
                eprintln!("warning: the map of `{space}`: {warning}");
            }
        }
        Ok(setup)
    }

    /// Without reading the map or the scripts.
    pub fn keys(&self, game: &AnyGame) -> anyhow::Result<Config> {
        Ok(self.sources()?.config(&game.keys)?)
    }

    pub fn sources(&self) -> anyhow::Result<Sources> {
        let path = self
            .config
            .clone()
            .or_else(|| Some(PathBuf::from(DEFAULT_CONFIG)).filter(|path| path.exists()));
        let as_text = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Ok(Sources {
            file: path.as_deref().map(ConfigFile::read).transpose()?,
            environment: std::env::vars_os().filter_map(as_text).collect(),
            overrides: self.set.clone(),
        })
    }

    /// With one more `KEY=VALUE`, which only `--set` overrides.
    pub fn with_default(mut self, setting: &str) -> Self {
        self.set.insert(0, setting.into());
        self
    }
}

#[derive(Subcommand)]
pub enum BuildCommand {
    /// Ask the running cluster's master whether this build fits, and change nothing. It fails if not
    Check(Configuration),
}

#[derive(Subcommand)]
pub enum SavesCommand {
    /// Try every save against this build, and change nothing. It fails if one does not fit
    Check(Configuration),
}

#[derive(Args)]
pub struct BackupOptions {
    /// The backup
    pub file: PathBuf,
    #[command(flatten)]
    pub configuration: Configuration,
}

#[derive(Args)]
pub struct RoleOptions {
    #[command(flatten)]
    pub configuration: Configuration,
    /// Answer `up` on standard input, and stop when that ends
    #[arg(long, hide = true)]
    pub supervised: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Counts {
    /// How many nodes
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    pub nodes: u16,
    /// How many gateways
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u16).range(1..=64))]
    pub gateways: u16,
    /// How many object servers
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u16).range(1..=64))]
    pub object_servers: u16,
    /// How many login servers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(0..=64))]
    pub logins: u16,
    /// How many map servers [default: 1 if there is a map]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(0..=64))]
    pub map_servers: Option<u16>,
    /// How many masters: one leads, and the others stand by
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=8))]
    pub masters: u16,
}

impl Counts {
    /// With a map server if the game has any map, unless a number has been given.
    pub fn for_world(self, world: &World) -> Self {
        Self { map_servers: self.map_servers.or(Some(world.has_maps().into())), ..self }
    }

    /// Each role with its number, the masters first.
    pub fn by_role(self) -> [(Role, u16); 6] {
        [
            (Role::NodeMaster, self.masters),
            (Role::Node, self.nodes),
            (Role::ObjectServer, self.object_servers),
            (Role::Gateway, self.gateways),
            (Role::Login, self.logins),
            (Role::MapServer, self.map_servers.unwrap_or(0)),
        ]
    }
}

#[derive(Args)]
pub struct Up {
    #[command(flatten)]
    pub counts: Counts,
    #[command(flatten)]
    pub configuration: Configuration,
    /// Start one more object server, for the kinds of record in this pool. Repeat it for more
    #[arg(long = "pool", value_name = "NAME")]
    pub pools: Vec<String>,
    /// Reload whenever the configuration, a script, a data file or a map is saved
    #[arg(long)]
    pub watch: bool,
    /// Leave a process that dies dead
    #[arg(long)]
    pub no_restart: bool,
    /// Remove nodes when the load is low, down to so many [default: --nodes]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    pub min_nodes: Option<u16>,
    /// Add nodes when the load is high, up to so many [default: --nodes]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    pub max_nodes: Option<u16>,
}

#[derive(Args)]
pub struct Demo {
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = bots())]
    pub bots: u32,
    /// Seconds to run, once all bots are in
    #[arg(long, value_name = "S", default_value = "40", value_parser = seconds)]
    pub duration: Duration,
    /// Count it as a violation if a bot's body stalls for more than this many seconds
    #[arg(long, value_name = "S", default_value = "1", value_parser = seconds)]
    pub max_gap: Duration,
    #[command(flatten)]
    pub counts: Counts,
    #[command(flatten)]
    pub configuration: Configuration,
}
