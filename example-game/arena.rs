//! The lobby's modes. Duels and brawls are fought in an arena, until the first player falls. A tug of war runs on the
//! clients, in lockstep or with one of them as its host.

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, Body, EntityId, Journey, Outcome, Point, Rect, Rules, SettingError, Space, Transaction,
    Vec2,
};

use crate::game::{Config, Example};
use crate::lobby::{self, LobbyGame, Match, MatchKind, MatchResult, Mode, Settings, Turn};
use crate::player::HEALTH;
use crate::talk::Message;

pub const ARENA: &str = "arena";
pub const DUEL: &str = "duel";
pub const BRAWL: &str = "brawl";
pub const TUG: &str = "tug";
pub const HOSTED_TUG: &str = "hosted tug";
/// A brawl's roles. A guard takes less from each blow.
pub const FIGHTER: &str = "fighter";
pub const GUARD: &str = "guard";
const ENTRANCE: Point = Point { x: 15 << 8, y: 15 << 8 };

/// What a player is in one match.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    pub in_match: EntityId,
    pub team: u8,
    pub is_guard: bool,
}

impl Side {
    /// Whether the body stands in the arena of that match.
    pub fn holds(&self, body: &Body<'_, Example>) -> bool {
        body.instance_key() == Some(self.in_match.0)
    }

    /// All enter on one spot, and each team then takes its side of that.
    pub fn line_up(&self, body: &mut Body<'_, Example>) {
        if self.holds(body) && body.position() == ENTRANCE {
            let across = if self.team == 0 { -1.5 } else { 1.5 };
            body.teleport(ENTRANCE.shifted(Vec2::new(across, f32::from(self.is_guard))));
        }
    }

    pub fn opposes(&self, other: Self) -> bool {
        self.in_match == other.in_match && self.team != other.team
    }

    pub fn lose(&self, body: &mut Body<'_, Example>) -> Outcome {
        lobby::finish_from_body(body, (0..2).map(|team| u8::from(team == self.team)).collect())
    }
}

pub fn declare(rules: Rules<Example>, config: &Config) -> Result<Rules<Example>, SettingError> {
    let arena = Space::instance(ARENA, Rect::from_units([0.0, 0.0, 30.0, 30.0]));
    lobby::add_to(rules.space(arena), config)
}

impl LobbyGame for Example {
    fn lobby_settings(config: &Config) -> Settings {
        // Few play at once, so ranges are wide.
        let mode = |name, kind, team_size| Mode {
            skill_range: 400,
            widening: 200,
            time_limit_s: 600,
            ..Mode::new(name, kind, 2, team_size)
        };
        let brawl = mode(BRAWL, MatchKind::Authoritative, 2).role(FIGHTER, 1).role(GUARD, 1);
        let turn = Turn { urls: vec![config.turn_url.clone()], secret: config.turn_secret.clone() };
        Settings {
            modes: vec![
                mode(DUEL, MatchKind::Authoritative, 1),
                Mode { min_players: 2, has_backfill: true, ..brawl },
                mode(TUG, MatchKind::Relayed, 1),
                Mode { min_players: 2, ..mode(HOSTED_TUG, MatchKind::Hosted, 2) },
            ],
            turn: (!config.turn_url.is_empty()).then_some(turn),
            pool: Some("lobby".into()),
            ..Settings::default()
        }
    }

    fn match_journey(
        transaction: &mut Transaction<'_, Self>,
        (id, played): (EntityId, &Match),
        players: &[EntityId],
    ) -> Result<Journey, Abort> {
        for participant in players.iter().filter_map(|&player| played.participant(player)) {
            let is_guard = participant.role.as_deref() == Some(GUARD);
            let side = Side { in_match: id, team: participant.team, is_guard };
            transaction.send_to_body(participant.player, Message::Enlist(side))?;
        }
        Ok(Journey::to(ARENA, ENTRANCE))
    }

    fn match_ended(
        transaction: &mut Transaction<'_, Self>,
        player: EntityId,
        result: &MatchResult,
    ) -> Outcome {
        transaction.open(player)?.matches_played += 1;
        if result.kind == MatchKind::Authoritative {
            transaction.send_to_body(player, Message::Heal(HEALTH))?;
        }
        Ok(())
    }
}
