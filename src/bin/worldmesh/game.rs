//! The example game. Players walk and avoid their neighbours. NPCs appear around them, wander, follow
//! whoever comes near, and vanish when no one is left.

use serde::{Deserialize, Serialize};
use worldmesh::{
    Body, EntityId, Game, Kind, KindId, Neighbour, Random, Rect, Rules, SettingError, Spawn, Step,
    Vec2,
};

use crate::{npc, player};

pub const PLAYER: KindId = KindId(0);
pub const NPC: KindId = KindId(1);

/// Within this distance, a player and an NPC count as near each other.
pub const NEAR: f32 = 24.0;

pub struct Example;

#[derive(Serialize, Deserialize)]
pub struct Config {
    pub npcs_per_player: u16,
    pub max_speed: f32,
    pub avoidance: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { npcs_per_player: 4, max_speed: 8.0, avoidance: true }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fields {
    /// A player's steps, in all.
    pub steps: u64,
    /// The player that an NPC follows.
    pub following: Option<EntityId>,
    /// Where an NPC goes while it follows no one.
    pub heading: [f32; 2],
}

impl Game for Example {
    type Config = Config;
    type Fields = Fields;

    const CONFIG_HELP: &'static [(&'static str, &'static str)] = &[
        ("npcs_per_player", "About how many NPCs keep each player company."),
        ("max_speed", "How fast a player walks, in units a second."),
        ("avoidance", "Whether bodies steer around their neighbours."),
    ];

    fn rules(&self, config: &Config) -> Result<Rules, SettingError> {
        SettingError::check_range("game.npcs_per_player", config.npcs_per_player, 0..=200)?;
        SettingError::check_range("game.max_speed", config.max_speed, 1.0..=200.0)?;
        let npc = Kind::new(NPC, "npc").watches(&[PLAYER], npc::ALERT_RADIUS, npc::GIVE_UP_RADIUS);
        Ok(Rules::new(config.max_speed)
            .query_radius(NEAR)
            .kind(Kind::new(PLAYER, "player"))
            .kind(npc))
    }

    fn new_player(&self, bounds: Rect, random: &mut Random) -> Spawn<Fields> {
        let [across, up] = [(); 2].map(|()| random.between(0.0, 1.0).into());
        Spawn::new(PLAYER, bounds.point_at(across, up), Fields::default())
    }

    fn step(&self, body: &mut Body<'_, Self>, step: Step) -> Vec2 {
        player::step(body, step)
    }

    fn tick(&self, body: &mut Body<'_, Self>) {
        if body.kind() == PLAYER { player::tick(body) } else { npc::tick(body) }
    }

    fn timer(&self, body: &mut Body<'_, Self>, _: u32) {
        if body.kind() == PLAYER { player::call_npcs(body) } else { npc::think(body) }
    }

    fn enter(&self, body: &mut Body<'_, Self>, other: Neighbour) {
        body.fields().following.get_or_insert(other.id);
    }

    fn leave(&self, body: &mut Body<'_, Self>, other: EntityId) {
        body.fields().following.take_if(|followed| *followed == other);
    }
}

/// Keeps the body's one timer running, at uneven intervals so that a crowd does not act as one.
pub fn keep_timer(body: &mut Body<'_, Example>, mean_seconds: f32) {
    if !body.has_timer(0) {
        let seconds = body.random().between(0.5, 1.5) * mean_seconds;
        body.set_timer(0, std::time::Duration::from_secs_f32(seconds))
            .expect("a body may have one timer");
    }
}

/// A push away from whoever stands too close, as a share of the top speed.
pub fn avoidance(body: &mut Body<'_, Example>) -> Vec2 {
    const PERSONAL_SPACE: f32 = 1.5;
    const STRENGTH: f32 = 0.6;
    if !body.config().avoidance {
        return Vec2::ZERO;
    }
    let mut push = Vec2::ZERO;
    for other in body.nearby(PERSONAL_SPACE) {
        let away = other.position.offset_to(body.position());
        push += away.try_normalize().unwrap_or_else(|| body.random().direction())
            * (1.0 - away.length() / PERSONAL_SPACE);
    }
    push.clamp_length_max(1.0) * STRENGTH
}
