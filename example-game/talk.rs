//! What clients, bodies and records say to each other. A record's own commands are in `purse.rs`.

use serde::{Deserialize, Serialize};
use worldmesh::{EntityId, Vec2};

use crate::arena::Side;
use crate::purse::{Goods, Terms};

/// From a client to its body.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Command {
    /// `seen` is the tick of the client's last news of the target, so that lag spoils no blow.
    Strike {
        target: EntityId,
        seen: u64,
    },
    /// Burns every monster around, and throws it back.
    Nova,
    /// A short rush to where the player aims, or else faces.
    Dash,
    Shoot {
        direction: Vec2,
    },
    Grab(EntityId),
    Mount,
    Dismount,
    Sneak(bool),
    /// From 1 to 32, or 0 for none. A party sees its own sneaks, and enters the crypt together.
    JoinParty(u8),
    EnterCrypt,
    /// Out of an instance, or out of the harbour.
    Leave,
    Visit(EntityId),
    EnterVault,
    EnterTower,
    /// Pulls a lever, or climbs a ladder.
    Use,
}

/// To a body.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Message {
    Hit {
        by: EntityId,
        damage: u32,
    },
    /// From a monster, to whoever struck the last blow.
    Slain,
    Grab,
    /// Between a rider and a horse, either way.
    Dismiss,
    Heal(u32),
    /// Throws a monster that way.
    Knock(Vec2),
    /// From the lobby, to a player who is on the way to an arena.
    Enlist(Side),
}

/// To clients.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Hit {
        by: EntityId,
        damage: u32,
    },
    Fell,
    Nova,
    /// The rest are for one player alone.
    Looted(Goods),
    Offered(Terms),
    Traded,
    Stranded(String),
}
