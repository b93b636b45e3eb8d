//! What a hook reads without a lock. At first each such call is refused. The engine then fetches the answer, and runs
//! the hook again.

use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;

use worldmesh_protocol::fields::{FieldMap, Fields};

use super::Transaction;
use crate::tables::{RowKey, RowPage, RowRead};
use crate::{Game, Refused, Setup, TransactionState};

/// For one transaction.
const MAX_LOOKUPS: usize = 64;
const MAX_PLAYERS: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lookup {
    Rows(RowRead),
    /// In that table.
    RowsByKey(u64, Vec<RowKey>),
    PlayerNamed(String),
    Names(Vec<EntityId>),
    /// With the fields of their bodies that are wanted. The players' object servers answer this, and the store all others.
    Places(Vec<EntityId>, Vec<&'static str>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found {
    Rows(RowPage),
    RowsByKey(Vec<Option<FieldMap>>),
    Player(Option<EntityId>),
    Names(Vec<Option<String>>),
    Places(Vec<Option<Whereabouts>>),
    Refusal(Refused),
}

/// A player who is logged in, with their body as of its last checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Whereabouts {
    /// Absent in a session without a body.
    pub place: Option<(SpaceId, Point)>,
    pub instance_key: Option<u64>,
    /// Those that were asked for.
    pub fields: FieldMap,
}

/// What any hook can know of a player.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PlayerInfo {
    /// The player.
    pub id: EntityId,
    /// Their character's name, if they have one.
    pub name: Option<String>,
    /// Whether they are logged in, with a body or without one.
    pub is_online: bool,
    /// While they are in the world: the name of their space, and where they stood up to a second ago.
    pub place: Option<(&'static str, Point)>,
    /// If that is in an instance: its [`crate::Journey::instance_key`].
    pub instance_key: Option<u64>,
}

impl TransactionState {
    pub(super) fn look_up(&mut self, lookup: Lookup) -> Result<&Found, Refused> {
        match self.found.iter().find(|(known, _)| *known == lookup) {
            Some((_, Found::Refusal(refusal))) => Err(refusal.clone()),
            Some((_, found)) => Ok(found),
            None if self.wanted_lookups.contains(&lookup) => Err(Refused::NotRead),
            None if self.found.len() + self.wanted_lookups.len() == MAX_LOOKUPS => {
                Err(Refused::TooMany {
                    what: "queries in one transaction".into(),
                    limit: MAX_LOOKUPS as u64,
                })
            }
            None => {
                self.wanted_lookups.push(lookup);
                Err(Refused::NotRead)
            }
        }
    }

    fn find_player(&mut self, name: &str) -> Result<Option<EntityId>, Refused> {
        match self.look_up(Lookup::PlayerNamed(name.into()))? {
            Found::Player(player) => Ok(*player),
            _ => unreachable!("each lookup has its kind of answer"),
        }
    }

    fn players(
        &mut self,
        setup: &Setup,
        ids: &[EntityId],
        fields: Vec<&'static str>,
    ) -> Result<Vec<(PlayerInfo, Option<FieldMap>)>, Refused> {
        if ids.len() > MAX_PLAYERS {
            return Err(Refused::TooMany {
                what: "players in one call".into(),
                limit: MAX_PLAYERS as u64,
            });
        } else if let Some(&other) = ids.iter().find(|id| !id.is_player()) {
            return Err(Refused::NotAPlayer(other));
        }
        // Both are asked for before either error is passed on, so that they are fetched together.
        let names = self.look_up(Lookup::Names(ids.into())).cloned();
        let places = self.look_up(Lookup::Places(ids.into(), fields)).cloned();
        let (Found::Names(names), Found::Places(places)) = (names?, places?) else {
            unreachable!("each lookup has its kind of answer")
        };
        let mut players = Vec::new();
        for ((&id, name), found) in ids.iter().zip(names).zip(places) {
            let place = found.as_ref().and_then(|found| found.place);
            let player = PlayerInfo {
                id,
                name,
                is_online: found.is_some(),
                place: place.map(|(space, point)| (setup.world.space(space.main()).name, point)),
                instance_key: found.as_ref().and_then(|found| found.instance_key),
            };
            players.push((player, place.and(found).map(|found| found.fields)));
        }
        Ok(players)
    }
}

/// Players. Pass each error on with `?`, as for [`Self::open`].
impl<G: Game> Transaction<'_, G> {
    /// The player with that name, in any letter case. An account's character comes first. A guest, or a player with a
    /// backend's ticket, is found only while no other has had the same name.
    pub fn find_player(&mut self, name: &str) -> Result<Option<EntityId>, Refused> {
        self.state_mut().find_player(name)
    }

    /// The names of up to 256 players, and whether and where they are playing.
    pub fn players(&mut self, ids: &[EntityId]) -> Result<Vec<PlayerInfo>, Refused> {
        Ok(self.players_with::<()>(ids)?.into_iter().map(|(player, _)| player).collect())
    }

    /// The same, each with its body's fields as they were up to a second ago. `F` is any struct with some of those
    /// fields. It is absent for a player who is away, or whose body has such a field of another type.
    pub fn players_with<F: Fields>(
        &mut self,
        ids: &[EntityId],
    ) -> Result<Vec<(PlayerInfo, Option<F>)>, Refused> {
        let setup = self.setup;
        let names = F::FIELDS.iter().map(|field| field.name).collect();
        let players = self.state_mut().players(setup, ids, names)?.into_iter();
        Ok(players
            .map(|(player, fields)| (player, fields.and_then(|it| it.decode().ok())))
            .collect())
    }
}
