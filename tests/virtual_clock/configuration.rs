//! The configuration, as an operator writes it.

use serde::{Deserialize, Serialize};
use worldmesh_config::{Config, ConfigFile, SettingError, Sources, template};
use worldmesh_game::{AnyGame, BodyHooks, Game, Kind, NewPlayer, Rules, Spawn};

struct Tiny;

#[derive(Serialize, Deserialize)]
struct TinyConfig {
    speed: f32,
    radius: f32,
}

impl Default for TinyConfig {
    fn default() -> Self {
        Self { speed: 0.1, radius: 10.0 }
    }
}

impl Game for Tiny {
    type Config = TinyConfig;
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();
    const CONFIG_HELP: &'static [(&'static str, &'static str)] =
        &[("speed", "Fast."), ("radius", "Far.")];

    fn rules(&self, config: &TinyConfig) -> Result<Rules<Self>, SettingError> {
        SettingError::check_range("game.speed", config.speed, 0.1..=9.0)?;
        Ok(Rules::new(config.speed).query_radius(config.radius).kind(Kind::of::<()>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new((), player.bounds().centre())
    }
}

impl BodyHooks<Tiny> for () {}

fn load(text: &str, environment: &[(&str, &str)], overrides: &[&str]) -> Result<Config, String> {
    let sources = Sources {
        file: Some(ConfigFile { name: "w.toml".into(), text: text.into() }),
        environment: environment.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        overrides: overrides.iter().map(ToString::to_string).collect(),
    };
    worldmesh_script::load(&Tiny.into(), &sources)
        .map(|setup| setup.config)
        .map_err(|error| error.to_string())
}

#[test]
fn the_environment_overrides_the_file_and_set_overrides_both() {
    let environment = [
        ("WORLDMESH_WORLD__TICK_HZ", "40"),
        ("WORLDMESH_WORLD__VIEW_RADIUS", "50"),
        ("WORLDMESH_HOME", "x"),
    ];
    let file = "[world]\ntick_hz = 30\nview_radius = 40\nbounds = [-5, 0, 100.5, 100]";
    let world = load(file, &environment, &["world.tick_hz=50"]).unwrap().world;
    assert_eq!(
        (world.bounds, world.view_radius, world.tick_hz),
        ([-5.0, 0.0, 100.5, 100.0], 50.0, 50)
    );
}

#[test]
fn an_error_in_a_file_names_the_key_and_the_line() {
    for (text, expected) in [
        (
            "[world]\n\ntickhz = 3",
            "line 3: unknown key `world.tickhz`; the nearest valid key is `world.tick_hz`",
        ),
        (
            "[gateway]\nmin_load = 1",
            "line 2: unknown key `gateway.min_load`; the nearest valid key is `balance.min_load`",
        ),
        ("game.sped = 1", "line 1: unknown key `game.sped`; the nearest valid key is `game.speed`"),
        ("[world]\ntick_hz = 0", "line 2: `world.tick_hz` must be from 5 to 128, not 0"),
        (
            "[world]\ntick_hz = \"fast\"",
            "line 2: `world.tick_hz` cannot be \"fast\": expected a whole number from 0 to 65535",
        ),
        (
            "[world]\nview_radius = nan",
            "line 2: `world.view_radius` cannot be nan: expected a finite number",
        ),
        (
            "[world]\nbounds = [0, 0, 9]",
            "line 2: `world.bounds` cannot be [0, 0, 9]: expected an array of length 4",
        ),
        (
            "\nworld = { bounds = [90, 0, 0, 90] }",
            "line 2: `world.bounds` must be [min x, min y, max x, max y], at least 16 units each way",
        ),
        ("[game]\nspeed = 10", "line 2: `game.speed` must be from 0.1 to 9, not 10"),
        ("[game]\nspeed = true", "line 2: `game.speed` cannot be true: expected a number"),
    ] {
        assert_eq!(load(text, &[], &[]).unwrap_err(), format!("w.toml, {expected}"));
    }
    assert!(
        load("\n[world\n", &[], &[]).unwrap_err().starts_with("w.toml, line 2: not valid TOML")
    );
}

#[test]
fn an_error_elsewhere_names_its_source() {
    assert_eq!(
        load("", &[], &["world.tick_hz"]).unwrap_err(),
        "--set world.tick_hz: expected KEY=VALUE"
    );
    let error = load("", &[("WORLDMESH_BALANCE__ENABLED", "no")], &[]).unwrap_err();
    assert_eq!(
        error,
        "environment variable WORLDMESH_BALANCE__ENABLED: `balance.enabled` cannot be \"no\": expected true or false"
    );
}

#[test]
fn a_border_zone_that_is_too_wide_is_refused_at_start_up() {
    assert!(
        load("", &[], &["game.radius=5000"])
            .unwrap_err()
            .contains("the game's border zone of 5002 units")
    );
}

#[test]
fn the_template_explains_every_key_and_shows_its_default() {
    let text = template(&AnyGame::new(Tiny).keys);
    let lines: Vec<&str> = text.lines().skip(2).collect();
    assert!(
        lines
            .array_windows()
            .all(|[above, line]| !line.starts_with("# ") || above.starts_with("## ")),
        "{text}"
    );
    let uncommented: Vec<_> =
        lines.iter().map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
    assert!(uncommented.contains(&"speed = 0.1"));
    assert_eq!(
        load(&uncommented.join("\n"), &[], &[]),
        Ok(Config::defaults(&AnyGame::new(Tiny).keys))
    );
}
