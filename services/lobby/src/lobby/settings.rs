//! A game's modes, and the lobby's limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, Relay, SettingError};

use crate::social::support::not_found;

pub const MAX_PLAYERS: usize = 128;
pub const MAX_TEAM_SIZE: usize = 64;
pub const MAX_ROLES: usize = 8;
const MAX_REGIONS: usize = 32;
const MAX_MODES: usize = 64;
const MAX_NAME_BYTES: usize = 32;
const DAY: Duration = Duration::from_secs(24 * 3600);

/// Where a match runs.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MatchKind {
    /// In an instance, by the game's own hooks.
    #[default]
    Authoritative,
    /// On the clients, in lockstep. The server orders their inputs into frames.
    Relayed,
    /// On one player's client, to which the others connect.
    Hosted,
}

/// A part that some of each team play, such as the healer's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role {
    /// Its name.
    pub name: String,
    /// How many of each team play it.
    pub count: u8,
}

/// One way to play. Write the fields that differ, and end with `..Mode::new(…)`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mode {
    /// Its name.
    pub name: String,
    /// Where its matches run.
    pub kind: MatchKind,
    /// How many teams play. A dungeon has one, and in a free-for-all each player is a team.
    pub teams: u8,
    /// The players in each.
    pub team_size: u8,
    /// With how few a room's owner can start. A queue fills every place.
    pub min_players: u8,
    /// Those that a queue fills each team with. They add up to the team's size, or there are none.
    pub roles: Vec<Role>,
    /// How far from a new ticket's rating the others' may be. A new player has 1,500.
    pub skill_range: u32,
    /// How much that grows in each second of waiting.
    pub widening: u32,
    /// How long players have to accept a match from the queue. With 0, it starts at once.
    pub ready_check_s: u32,
    /// Whether the queue fills the place of a player who leaves one of its matches.
    pub has_backfill: bool,
    /// Whether the queue's matches change ratings. Those of players' own rooms never do.
    pub is_rated: bool,
    /// Whether others can watch its relayed matches, except in a room that is unlisted or has a password.
    pub has_spectators: bool,
    /// After this long, a match ends without a result.
    pub time_limit_s: u32,
}

impl Mode {
    /// So many teams of that size, with the defaults that `docs/lobby.md` gives.
    pub fn new(name: &str, kind: MatchKind, teams: u8, team_size: u8) -> Self {
        Self {
            name: name.into(),
            kind,
            teams,
            team_size,
            min_players: teams.saturating_mul(team_size),
            roles: Vec::new(),
            skill_range: 100,
            widening: 25,
            ready_check_s: 15,
            has_backfill: false,
            is_rated: teams > 1,
            has_spectators: true,
            time_limit_s: 2 * 3600,
        }
    }

    /// Adds a role.
    pub fn role(mut self, name: &str, count: u8) -> Self {
        self.roles.push(Role { name: name.into(), count });
        self
    }

    /// The players in a full match.
    pub fn players(&self) -> usize {
        usize::from(self.teams) * usize::from(self.team_size)
    }

    /// How many of a team play each role. Without roles, all play the first.
    pub fn places(&self) -> [u8; MAX_ROLES] {
        let mut places = [0; MAX_ROLES];
        places[0] = self.team_size;
        for (place, role) in places.iter_mut().zip(&self.roles) {
            *place = role.count;
        }
        places
    }

    /// How far from a ticket's rating the others' may be, when it has waited so long.
    pub fn range_after(&self, wait_ms: u64) -> u32 {
        let growth = wait_ms.saturating_mul(self.widening.into()) / 1000;
        self.skill_range.saturating_add(growth.try_into().unwrap_or(u32::MAX))
    }

    fn check(&self) -> Result<(), String> {
        let most =
            if self.kind == MatchKind::Authoritative { MAX_PLAYERS } else { Relay::MAX_SEATS };
        let in_roles: usize = self.roles.iter().map(|role| usize::from(role.count)).sum();
        if !(1..=most).contains(&self.players()) || usize::from(self.team_size) > MAX_TEAM_SIZE {
            Err(format!(
                "it must have from 1 to {most} players, and at most {MAX_TEAM_SIZE} in a team"
            ))
        } else if !(1..=self.players()).contains(&self.min_players.into()) {
            Err(format!("`min_players` must be from 1 to {}", self.players()))
        } else if !self.roles.is_empty() && in_roles != usize::from(self.team_size) {
            Err(format!("its roles add up to {in_roles}, and a team has {}", self.team_size))
        } else if !(1..=7 * DAY.as_secs()).contains(&self.time_limit_s.into()) {
            Err("`time_limit_s` must be from a second to a week".into())
        } else if self.ready_check_s > 600 {
            Err("`ready_check_s` must be at most 600".into())
        } else {
            check_names("roles", self.roles.iter().map(|role| &role.name), MAX_ROLES)
        }
    }
}

/// A TURN server of the studio's, such as a coturn with `use-auth-secret`.
#[derive(Clone)]
pub struct Turn {
    /// Such as `turn:turn.example.com:3478`.
    pub urls: Vec<String>,
    /// Its `static-auth-secret`, which no client is given.
    pub secret: String,
}

/// Write those that differ, and end with `..Settings::default()`.
#[derive(Clone)]
pub struct Settings {
    /// The ways to play.
    pub modes: Vec<Mode>,
    /// The names by which players say where they are. A match has players who share one.
    pub regions: Vec<String>,
    /// For hosted matches whose players cannot reach each other.
    pub turn: Option<Turn>,
    /// The pool of object servers for the lobby's records, timers and relays.
    pub pool: Option<String>,
    /// How often a player may ask the lobby, after a burst of 120.
    pub requests_per_minute: u32,
    /// How often a player may try to join a room, and so guess a code or a password, after a burst of 10.
    pub joins_per_minute: u32,
    /// How long a room or a match keeps a player who has left the game.
    pub patience: Duration,
    /// How long a ticket waits before it is given up.
    pub ticket_lifetime: Duration,
    /// How long a relayed match can be replayed, at least.
    pub replay_lifetime: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            modes: Vec::new(),
            regions: Vec::new(),
            turn: None,
            pool: None,
            requests_per_minute: 240,
            joins_per_minute: 20,
            patience: Duration::from_secs(60),
            ticket_lifetime: Duration::from_secs(3600),
            replay_lifetime: 7 * DAY,
        }
    }
}

impl Settings {
    pub(super) fn mode(&self, name: &str) -> Result<&Mode, Abort> {
        let mode = self.modes.iter().find(|mode| mode.name == name);
        mode.ok_or_else(|| not_found("there is no such mode"))
    }

    pub(super) fn region(&self, name: &str) -> Result<usize, Abort> {
        let place = self.regions.iter().position(|region| region == name);
        place.ok_or_else(|| not_found("there is no such region"))
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        let unfit = |why| SettingError::new("game", format!("has lobby settings in which {why}"));
        check_names("modes", self.modes.iter().map(|mode| &mode.name), MAX_MODES).map_err(unfit)?;
        check_names("regions", self.regions.iter(), MAX_REGIONS).map_err(unfit)?;
        for mode in &self.modes {
            mode.check().map_err(|why| unfit(format!("`{}` is unfit: {why}", mode.name)))?;
        }
        let year = 366 * DAY.as_secs();
        for (name, value, most) in [
            ("requests_per_minute", self.requests_per_minute.into(), 60_000),
            ("joins_per_minute", self.joins_per_minute.into(), 60_000),
            ("patience", self.patience.as_secs(), year),
            ("ticket_lifetime", self.ticket_lifetime.as_secs(), year),
            ("replay_lifetime", self.replay_lifetime.as_secs(), 100 * year),
        ] {
            if !(1..=most).contains(&value) {
                return Err(unfit(format!("`{name}` is {value}, and must be from 1 to {most}")));
            }
        }
        match &self.turn {
            Some(turn) if turn.secret.is_empty() || turn.urls.is_empty() => {
                Err(unfit("`turn` lacks its URL or its secret".into()))
            }
            _ => Ok(()),
        }
    }
}

fn check_names<'a>(
    what: &str,
    names: impl Iterator<Item = &'a String>,
    most: usize,
) -> Result<(), String> {
    let names = Vec::from_iter(names);
    if names.len() > most {
        return Err(format!("there are over {most} {what}"));
    }
    for (place, name) in names.iter().enumerate() {
        if names[..place].contains(name) || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Err(format!(
                "`{name}` among the {what} must be unique, and of 1 to {MAX_NAME_BYTES} bytes"
            ));
        }
    }
    Ok(())
}
