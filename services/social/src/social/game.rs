//! What a game implements for the services.

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh::{Abort, EntityId, Fields, Game, Journey, Transaction};

use super::leaderboards::Placing;
use super::{Goods, Inventory, Request, Settings};

/// The game's type for an item.
pub type Item<G> = <<G as Game>::Record as Inventory>::Item;
/// The game's type by which a client points at an item that its player has.
pub type Choice<G> = <<G as Game>::Record as Inventory>::Choice;

/// A game that has services. Each hook runs in the transaction that it decides on, and may run more than once.
#[allow(unused_variables)]
pub trait SocialGame: Game<Record: Inventory> {
    /// A struct with the fields of a player's body that their party sees at any distance, or `()`.
    type PartyFields: Fields + Serialize + DeserializeOwned;

    /// The limits, fees and leaderboards.
    fn settings(config: &Self::Config) -> Settings {
        Settings::default()
    }

    /// Refuses a player's request, or gives its price. The price is taken only if the request succeeds.
    fn price(
        transaction: &mut Transaction<'_, Self>,
        player: EntityId,
        request: &Request<Choice<Self>>,
    ) -> Result<u64, Abort> {
        Ok(0)
    }

    /// Where a party goes whose leader has asked for `destination`.
    fn party_journey(
        transaction: &mut Transaction<'_, Self>,
        leader: EntityId,
        destination: &str,
    ) -> Result<Journey, Abort> {
        Err(Abort::with_code("not_found", "a party cannot travel there"))
    }

    /// What a place on a leaderboard has earned when its season ends. It comes by mail.
    fn reward(
        transaction: &mut Transaction<'_, Self>,
        placing: &Placing,
    ) -> Result<Goods<Item<Self>>, Abort> {
        Ok(Goods::default())
    }
}
