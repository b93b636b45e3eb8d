//! The commented file that `init` writes. It is made from the defaults, so it cannot drift.

use std::fmt::Write;

use serde_json::Value;

use super::Config;
use super::sources::leaves;
use crate::game::Game;

const HEADER: &str = "\
# Worldmesh configuration. Every key is shown with its default: remove the # to change one.
# The environment overrides this file (WORLDMESH_WORLD__TICK_HZ=30), and --set overrides both.
";

const HELP: &[(&str, &str)] = &[
    ("world.bounds", "The world's min x, min y, max x and max y, in units."),
    ("world.tick_hz", "Ticks a second, from 5 to 128."),
    ("world.view_radius", "How far a player sees. A body leaves the view at a tenth more."),
    ("world.handoff_margin", "How far past a border a body goes before it changes nodes."),
    ("balance.enabled", "When false, the starting layout changes only for a death or a drain."),
    (
        "balance.min_load",
        "While the busiest node's load (its share of a tick) is below this, load splits nothing.",
    ),
    (
        "balance.migrations_per_second",
        "How fast each node hands bodies over after the layout changes.",
    ),
    ("gateway.bytes_per_second", "The budget for each client's view; 0 for none."),
    ("gateway.max_clients", "Connections on one gateway. More are refused."),
    ("gateway.ticket_seconds", "How long a ticket is good for."),
    (
        "gateway.linger_seconds",
        "How long a player's body waits for its client after its connection is lost.",
    ),
    (
        "gateway.chat_lines_per_minute",
        "How much one player may say. A line to the whole world counts five times.",
    ),
    (
        "store.url",
        "Empty for SQLite in the cluster's directory, \"sqlite:PATH\", or \"postgres://USER:PASSWORD@HOST/DATABASE\".",
    ),
    ("network.bind", "The address that this machine's processes listen on, for peers and clients."),
    (
        "network.master_port",
        "The master's TCP port for other processes; 0 for a free one. `up` counts on from it.",
    ),
    (
        "network.gateway_port",
        "A gateway's UDP port for clients; 0 for a free one. `up` counts on from it.",
    ),
    ("network.admin_bind", "The admin endpoint's address. Off loopback, reads need the token too."),
    (
        "network.admin_port",
        "The admin endpoint's TCP port; 0 for a free one. `up` counts on from it.",
    ),
    (
        "network.master",
        "The masters to try, as \"IP:PORT,IP:PORT\". Empty: the one in the cluster's directory.",
    ),
    (
        "network.death_timeout_ms",
        "The master declares a process dead after this long without a heartbeat.",
    ),
];

pub fn template<G: Game>() -> String {
    let defaults = serde_json::to_value(Config::defaults::<G>()).unwrap_or_default();
    let (mut text, mut current_section) = (HEADER.to_owned(), String::new());
    for (key, default) in leaves(&defaults) {
        let Some((section, name)) = key.split_once('.') else { continue };
        if section != current_section {
            current_section = section.to_owned();
            let _ = writeln!(text, "\n[{section}]");
        }
        let (helps, entry) = if section == "game" { (G::CONFIG_HELP, name) } else { (HELP, &*key) };
        if let Some((_, help)) = helps.iter().find(|(known, _)| *known == entry) {
            let _ = writeln!(text, "## {help}");
        }
        let _ = match (default, toml::Value::try_from(default)) {
            (Value::Null, _) | (_, Err(_)) => writeln!(text, "## {name} has no default."),
            (_, Ok(default)) => writeln!(text, "# {name} = {default}"),
        };
    }
    text
}
