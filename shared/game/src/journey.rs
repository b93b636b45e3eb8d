//! A move to another space, or to another body, for one or for a party.

use serde::Serialize;
use worldmesh_base::id::EntityId;
use worldmesh_map::Spot;
use worldmesh_protocol::fields::Payload;

use crate::Refused;
use crate::envelope::JourneyGoal;
use crate::outcome::{MAX_TRAVELLERS, encode};
use crate::space::SpaceRequest;
use crate::world::World;

/// Every process keeps them for each open instance.
const MAX_PARAMETER_BYTES: usize = 1024;

/// Where to go, and who goes. All of them arrive in the same tick, or none moves.
#[derive(Debug, Clone)]
pub struct Journey {
    end: JourneyEnd,
    key: Option<u64>,
    party: Option<Vec<EntityId>>,
    parameters: Option<Result<Payload, Refused>>,
}

#[derive(Debug, Clone)]
enum JourneyEnd {
    Place(String, Spot),
    Entity(EntityId),
}

/// Why a journey has failed.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    thiserror::Error,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
#[non_exhaustive]
pub enum JourneyError {
    /// One of the party, or the body that it was to go to, is not in the world.
    #[error("entity {0} is not in the world")]
    Absent(EntityId),
    /// One of the party is on another journey.
    #[error("entity {0} is on another journey")]
    Busy(EntityId),
    /// The space has no room for the party, or too many spaces are open.
    #[error("there is no room")]
    NoRoom,
    /// Part of the cluster did not answer in time.
    #[error("the cluster did not answer in time")]
    TimedOut,
}

impl Journey {
    /// To a point in the open world, in a zone, or in a new instance of a template.
    pub fn to(space: &str, position: impl Into<Spot>) -> Self {
        Self {
            end: JourneyEnd::Place(space.into(), position.into()),
            key: None,
            party: None,
            parameters: None,
        }
    }

    /// To where that body stands two ticks from now, in whatever space.
    pub fn to_entity(entity: EntityId) -> Self {
        Self { end: JourneyEnd::Entity(entity), key: None, party: None, parameters: None }
    }

    /// Moves these bodies, wherever they are, instead of the one that asks. It may be among them.
    pub fn party(self, party: impl IntoIterator<Item = EntityId>) -> Self {
        Self { party: Some(party.into_iter().collect()), ..self }
    }

    /// Journeys to one template with the same key share an instance, for as long as it is open.
    pub fn instance_key(self, key: u64) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Gives the instance that this opens a value of up to 1 KiB, such as a difficulty. Its bodies read that with
    /// [`crate::Body::space_parameters`]. An instance that is open already keeps its own.
    pub fn parameters(self, parameters: impl Serialize) -> Self {
        Self { parameters: Some(encode(&parameters)), ..self }
    }

    pub(super) fn plan(
        self,
        asker: EntityId,
        world: &World,
    ) -> Result<(Vec<EntityId>, JourneyGoal), Refused> {
        let mut party = self.party.unwrap_or_else(|| vec![asker]);
        party.sort_unstable();
        party.dedup();
        if !(1..=MAX_TRAVELLERS).contains(&party.len()) {
            return Err(Refused::PartySize);
        }
        let goal = match self.end {
            JourneyEnd::Entity(entity) => JourneyGoal::Entity(entity),
            JourneyEnd::Place(name, point) => {
                let template = world.template_named(&name);
                let unknown =
                    || world.rules.dormant.refusal(&name, Refused::UnknownSpace(name.clone()));
                let template = template.ok_or_else(unknown)?;
                let parameters =
                    self.parameters.transpose()?.unwrap_or_default().as_bytes().to_vec();
                if parameters.len() > MAX_PARAMETER_BYTES {
                    let what = "bytes in an instance's parameters".into();
                    return Err(Refused::TooMany { what, limit: MAX_PARAMETER_BYTES as u64 });
                }
                JourneyGoal::Place(
                    SpaceRequest::Template { template, key: self.key, parameters },
                    point,
                )
            }
        };
        Ok((party, goal))
    }
}
