//! What two builds of a game must agree on to run in one cluster. Fields travel by their places, and kinds and
//! spaces by theirs, so any difference would garble them.

use crate::fields::{Audience, Field};
use crate::game::{Game, Laws};

/// One line for each thing that is declared.
#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Schema(Vec<String>);

fn describe(owner: &str, fields: &[Field]) -> impl Iterator<Item = String> {
    fields.iter().map(move |Field { name, type_name, audience, is_durable }| {
        let audience = match audience {
            Audience::Server => "server",
            Audience::Owner => "owner",
            Audience::Everyone => "everyone",
        };
        format!(
            "{owner}.{name}: {type_name} ({audience}{})",
            if *is_durable { ", durable" } else { "" }
        )
    })
}

impl Schema {
    pub fn new<G: Game>(laws: &Laws) -> Self {
        let mut lines = vec![format!("save version {}", G::SAVE_VERSION)];
        for kind in &laws.kinds {
            lines.push(format!("kind {}", kind.name));
            lines.extend(describe(kind.name, kind.fields));
        }
        lines.extend(describe("record", laws.record));
        lines.extend(laws.spaces.iter().map(|space| format!("space {}", space.name)));
        Self(lines)
    }

    /// That of a build, before it has been told the cluster's configuration.
    pub fn by_default<G: Game>(game: &G) -> Self {
        game.rules(&G::Config::default())
            .map_or_else(|_| Self::default(), |rules| Self::new::<G>(&rules.finish().0))
    }

    /// Fails with the first way in which this build's differs from the cluster's.
    pub fn check_against(&self, cluster: &Self) -> Result<(), String> {
        let only_in =
            |one: &Self, other: &Self| one.0.iter().find(|line| !other.0.contains(line)).cloned();
        let difference = match (only_in(self, cluster), only_in(cluster, self)) {
            _ if self == cluster => return Ok(()),
            (Some(own), Some(theirs)) => format!("it has `{own}`, and the cluster `{theirs}`"),
            (Some(own), None) => format!("it has `{own}`, which the cluster lacks"),
            (None, Some(theirs)) => format!("it lacks `{theirs}`"),
            (None, None) => "it declares things in another order".into(),
        };
        Err(format!(
            "this build's schema is incompatible with the running cluster's: {difference}. Stop the whole cluster to change it"
        ))
    }
}
