//! The example game. Monsters gather around players and follow them, and fight back when struck.
//! They drop loot, which players trade, sell, mail, or give to their clubs and guilds. A party can ride to the crypt, whose monsters strike first,
//! as do those of a map. Players fight each other only in the arena.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Game, Kind, NewPlayer, Point, Population, Rect, Rules, SettingError, Space, Spawn, Vec2,
};

use crate::horse::{self, Horse};
use crate::loot::Loot;
use crate::missile::Missile;
use crate::monster::{self, Monster};
use crate::player::Player;
use crate::purse::{Balance, Purse};
use crate::talk::{Command, Event, Message};
use crate::{arena, club, delving, landmarks, services};

/// Within this distance, a player and a monster count as near each other.
pub const NEAR: f32 = 24.0;

pub const CRYPT: &str = "crypt";
pub const HARBOUR: &str = "harbour";
/// Where one comes in, in both.
pub const DOOR: [f64; 2] = [10.0, 50.0];

/// Where people start, from the middle of the world.
const SQUARE: Vec2 = Vec2::new(-16.0, -24.0);

pub struct Example;

#[derive(Serialize, Deserialize)]
pub struct Config {
    pub npcs_per_player: u16,
    pub max_speed: f32,
    pub avoidance: bool,
    pub harbour_capacity: u32,
    pub turn_url: String,
    pub turn_secret: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            npcs_per_player: 4,
            max_speed: 8.0,
            avoidance: true,
            harbour_capacity: 0,
            turn_url: String::new(),
            turn_secret: String::new(),
        }
    }
}

impl Game for Example {
    type Config = Config;
    type Command = Command;
    type Message = Message;
    type Event = Event;
    type Record = Purse;

    const CONFIG_HELP: &'static [(&'static str, &'static str)] = &[
        ("npcs_per_player", "About how many monsters keep each player company."),
        ("max_speed", "How fast a player walks, in units a second. A horse is half as fast again."),
        ("avoidance", "Whether bodies steer around their neighbours."),
        (
            "harbour_capacity",
            "New players start in a harbour, with so many to each copy; 0 for no harbour.",
        ),
        (
            "turn_url",
            "A TURN server for hosted matches, as in \"turn:turn.example.com\". Empty: none.",
        ),
        ("turn_secret", "That server's `static-auth-secret`."),
    ];

    const PAGE: &'static [(&'static str, &'static [u8])] =
        &[("game.js", include_bytes!("game.js"))];

    const STARTER_SCRIPTS: &'static [(&'static str, &'static str)] = &[
        ("bounty.luau", include_str!("starter/bounty.luau")),
        ("wolf.luau", include_str!("starter/wolf.luau")),
    ];

    const DEMO_MAP: Option<&'static str> = Some(include_str!("demo.tmx"));

    fn rules(&self, config: &Config) -> Result<Rules<Self>, SettingError> {
        SettingError::check_range("game.npcs_per_player", config.npcs_per_player, 0..=200)?;
        SettingError::check_range("game.max_speed", config.max_speed, 1.0..=200.0)?;
        let walk = config.max_speed;
        let small = Rect::from_units([0.0, 0.0, 100.0, 100.0]);
        let rules = Rules::new(walk * horse::PACE)
            .query_radius(NEAR)
            // A horse appears where its rider stood, which may be two steps back by then.
            .carry_radius(walk / 4.0)
            .rewind(Duration::from_millis(150))
            .replies::<Balance>()
            .kind(Kind::of::<Player>().speed(walk))
            .kind(
                Kind::of::<Monster>()
                    .speed(walk)
                    .watches::<Player>(monster::ALERT_RADIUS, monster::GIVE_UP_RADIUS),
            )
            .kind(Kind::of::<Loot>().seen_within(30.0))
            .kind(Kind::of::<Missile>())
            .kind(Kind::of::<Horse>())
            .space(Space::instance(CRYPT, small).capacity(5));
        let rules = arena::declare(services::declare(club::declare(rules), config)?, config)?;
        let rules = delving::declare(rules);
        Ok(match config.harbour_capacity {
            0 => rules,
            players => rules.space(Space::zone(HARBOUR, small).capacity(players)),
        })
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        let body = Player { name: player.name().into(), ..Player::default() };
        match player.config().harbour_capacity {
            // People, who have names, start together and in sight of a border. Bots start anywhere.
            0 if !body.name.is_empty() => {
                let square = bounds.centre().shifted(SQUARE);
                Spawn::new(body, square.shifted(player.random().in_disc() * 6.0))
            }
            0 => Spawn::new(body, player.random().point_in(bounds)),
            _ => Spawn::new(body, Point::at(DOOR[0], DOOR[1])).in_zone(HARBOUR),
        }
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        landmarks::stock(space);
        if space.name() == CRYPT {
            let hall = Point::at(45.0, 50.0);
            let tomb = Point::at(85.0, 50.0);
            space
                .spawner("guards", Monster::guard(30), hall)
                .scatter(6, 12.0)
                .respawn_after(Duration::from_secs(30));
            space.spawner("keeper", Monster::guard(200), tomb);
        }
    }
}
