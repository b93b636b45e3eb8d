//! The commented file that `init` writes, and the reference. Both are made from the defaults, so neither can drift.

use std::fmt::Write;

use serde_json::Value;

use crate::sources::leaves;
use crate::{Config, GameKeys};

const HEADER: &str = "\
# Worldmesh configuration. Every key is shown with its default: remove the # to change one.
# The environment overrides this file (WORLDMESH_WORLD__TICK_HZ=30), and --set overrides both.
";

const HELP: &[(&str, &str)] = &[
    ("world.bounds", "The world's min x, min y, max x and max y, in units. A map brings its own."),
    (
        "world.map",
        "The open world's map: Tiled's, Moving AI's, or a level as .gltf, .glb or .obj. Empty: open ground.",
    ),
    (
        "world.maps",
        "The same for zones and instances, each by its name, as in `maps.crypt = \"crypt.glb\"`.",
    ),
    ("world.data", "A folder of data files, as .csv, .tsv, .json or .toml. Empty: none."),
    ("world.walker.radius", "How far from a level's walls a body keeps, in units."),
    ("world.walker.height", "The headroom that a body needs in a level."),
    ("world.walker.climb", "The highest step that a body takes in a level."),
    ("world.walker.slope", "The steepest floor of a level, in degrees."),
    (
        "world.bake_cache",
        "The folder in which baked levels are kept. Empty: ~/.cache/worldmesh/navmeshes.",
    ),
    (
        "world.collision_layer",
        "The layer of a Tiled map whose tiles or shapes are walls, in any letter case.",
    ),
    ("world.tile_size", "The side of a map's tile, in units."),
    ("world.path_budget", "What one search for a path may cost, in steps of about 10 ns."),
    ("world.tick_hz", "Ticks a second, from 5 to 128."),
    ("world.view_radius", "How far a player sees. A body leaves the view at a tenth more."),
    ("world.handoff_margin", "How far past a border a body goes before it changes nodes."),
    ("game.scripts", "A folder of Luau scripts, or one script. Empty: none."),
    ("balance.enabled", "When false, the starting layout changes only for a death or a drain."),
    (
        "balance.min_load",
        "While the busiest node's load (its share of a tick) is below this, load splits nothing.",
    ),
    (
        "balance.target_load",
        "The load for each node by which the master counts how many nodes it wants.",
    ),
    (
        "balance.migrations_per_second",
        "How fast each node hands bodies over after the layout changes.",
    ),
    ("gateway.bytes_per_second", "The budget for each client's view; 0 for none."),
    ("gateway.max_clients", "Connections on one gateway. More are refused."),
    (
        "gateway.follow_ground",
        "With four gateways or more, a player who logs in or jumps out of sight moves to the gateway of their neighbours.",
    ),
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
        "gateway.show_layout",
        "Where clients may ask for the borders and their node: \"nowhere\", \"loopback\" or \"anywhere\".",
    ),
    (
        "login.max_players",
        "With so many in the world, others queue; 0 for all that the gateways take.",
    ),
    ("login.max_load", "While the busiest node's load is above this, arrivals queue."),
    (
        "login.guests",
        "Where one may play without a password: \"nowhere\", \"loopback\" or \"anywhere\".",
    ),
    ("login.registration", "Whether anyone may make an account with a password."),
    (
        "login.allow_list_only",
        "When true, only game masters and accounts marked `allowed` may enter.",
    ),
    ("login.min_client_version", "Older clients are told to update, as in \"1.4.0\". Empty: any."),
    ("login.max_characters", "For each account."),
    ("login.session_hours", "How long a player stays signed in."),
    ("login.attempts_per_address", "Sign-ins and registrations a minute, on each login server."),
    ("login.attempts_per_account", "Passwords that may be tried on one account in a minute."),
    (
        "login.origins",
        "Pages that may connect besides those on a login server's host, as in [\"https://example.com\"].",
    ),
    (
        "login.proxies",
        "How many proxies of yours stand before a login server. They bring TLS, and each adds to X-Forwarded-For.",
    ),
    ("login.page", "Whether login servers serve the playable page."),
    ("login.jwt_issuer", "The `iss` of your own accounts' tokens."),
    ("login.jwt_audience", "Their `aud`, or a list of which any will do."),
    ("login.jwt_keys", "The JWK set that signs them: a file, or an https:// URL."),
    ("login.realm", "This cluster's name in the list of realms."),
    (
        "login.realms",
        "The other realms that this cluster's accounts can enter: each name with the URL of its login server.",
    ),
    ("login.home", "The URL of the login server that holds this realm's accounts. Empty: its own."),
    (
        "tls.certificate",
        "The PEM chain for browsers and logins, reloaded when it changes. Empty: development mode.",
    ),
    ("tls.key", "Its private key, as PEM."),
    (
        "store.url",
        "Empty for SQLite in the cluster's directory, \"sqlite:PATH\", or \"postgres://USER:PASSWORD@HOST/DATABASE\".",
    ),
    ("network.bind", "The address that this machine's processes listen on, for peers and clients."),
    (
        "network.advertise",
        "The DNS name or address at which other processes reach this one. Empty: `bind`.",
    ),
    (
        "network.keys",
        "This role's folder from `certs`. Empty: the keys in the cluster's directory.",
    ),
    (
        "network.link_port",
        "Any other role's TCP port for processes; 0 for a free one. `up` counts on from it.",
    ),
    (
        "network.pool",
        "An object server with this set owns only the kinds of record that the game puts in that pool.",
    ),
    (
        "network.metrics_port",
        "The TCP port for /metrics and the probes; 0 for a free one. `up` counts on from it.",
    ),
    (
        "network.admin_hosts",
        "Names by which the admin endpoint may be reached, besides localhost and `advertise`.",
    ),
    (
        "network.gateway_address",
        "A gateway's public \"HOST:PORT\", behind a proxy or a port mapping. `up` takes several with commas between, or counts on.",
    ),
    ("network.login_address", "The same for a login server."),
    (
        "network.plain_http",
        "True says that a proxy or the network protects passwords and the admin token, so no TLS is needed off loopback.",
    ),
    ("gateway.behind_tls_proxy", "True if a proxy ends TLS before the gateways' WebSockets."),
    (
        "store.audit_days",
        "The audit log's entries are pruned after so many days; 0 keeps them all.",
    ),
    ("log.format", "\"text\", or \"json\" for one object a line."),
    ("log.level", "The least that is logged: \"error\", \"warn\", \"info\" or \"debug\"."),
    (
        "network.master_port",
        "The master's TCP port for other processes; 0 for a free one. `up` counts on from it.",
    ),
    (
        "network.gateway_port",
        "A gateway's UDP and TCP port for clients; 0 for a free one. `up` counts on from it.",
    ),
    ("network.login_port", "A login server's TCP port; 0 for a free one. `up` counts on from it."),
    (
        "network.public_host",
        "The name by which clients reach this machine's gateways and login servers. Empty: `advertise`.",
    ),
    (
        "network.admin_bind",
        "The admin endpoint's address. Off loopback it speaks HTTPS, and every read needs the token.",
    ),
    (
        "network.admin_port",
        "The admin endpoint's TCP port; 0 for a free one. `up` counts on from it.",
    ),
    (
        "network.master",
        "The masters to try, as \"HOST:PORT,HOST:PORT\". Empty: the one in the cluster's directory.",
    ),
    (
        "network.death_timeout_ms",
        "The master declares a process dead after this long without a heartbeat.",
    ),
];

struct Key {
    section: String,
    name: String,
    help: Option<&'static str>,
    default: Option<toml::Value>,
}

fn keys(game: &GameKeys) -> Vec<Key> {
    let defaults = serde_json::to_value(Config::defaults(game)).unwrap_or_default();
    let describe = |(key, default): (String, &Value)| {
        let (section, name) = key.split_once('.')?;
        let own = game.help.iter().find(|(known, _)| section == "game" && *known == name);
        let help = own.or(HELP.iter().find(|(known, _)| *known == key)).map(|&(_, help)| help);
        let default = toml::Value::try_from(default).ok().filter(|_| !default.is_null());
        Some(Key { section: section.into(), name: name.into(), help, default })
    };
    leaves(&defaults).into_iter().filter_map(describe).collect()
}

pub fn template(game: &GameKeys) -> String {
    let mut text = HEADER.to_owned();
    for keys in keys(game).chunk_by(|a, b| a.section == b.section) {
        let _ = writeln!(text, "\n[{}]", keys[0].section);
        for Key { name, help, default, .. } in keys {
            for help in help.iter() {
                let _ = writeln!(text, "## {help}");
            }
            let _ = match default {
                Some(default) => writeln!(text, "# {name} = {default}"),
                None => writeln!(text, "## {name} has no default."),
            };
        }
    }
    text
}

/// Every key, as a table in Markdown.
pub fn reference(game: &GameKeys) -> String {
    let row = |Key { section, name, help, default }| {
        let default = default.map_or("none".into(), |default| format!("`{default}`"));
        format!("| `{section}.{name}` | {default} | {} |\n", help.unwrap_or_default())
    };
    format!(
        "| key | default | meaning |\n|---|---|---|\n{}",
        String::from_iter(keys(game).into_iter().map(row))
    )
}
