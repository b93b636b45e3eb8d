//! What may be taken out of a game while it runs.
//!
//! That is what nothing uses, and what a patch has brought. The second is how a patch is taken back: all that it has stored is
//! kept, and is found again if it returns.

use std::collections::{BTreeMap, BTreeSet};

use worldmesh_base::id::KindId;
use worldmesh_catalog::{Schema, Subject};
use worldmesh_game::Setup;

/// What the world holds just now.
#[derive(Debug, Default, Clone)]
pub struct Usage {
    /// The templates of the open spaces.
    pub templates: BTreeSet<u8>,
    /// The kinds that have bodies, each with whether a player has one.
    pub kinds: BTreeMap<KindId, bool>,
    /// Whether every row has its entry in each index.
    pub has_built_indexes: bool,
}

impl Usage {
    /// For when it is not known which kinds have bodies.
    pub fn with_every_kind(mut self, running: &Setup) -> Self {
        for kind in 0..running.world.catalog.kinds.len() {
            self.kinds.entry(KindId(kind as u16)).or_default();
        }
        self
    }

    /// Why it cannot go, unless it is being taken back.
    fn use_of(&self, running: &Setup, subject: &Subject) -> Option<&'static str> {
        let world = &running.world;
        let is_saved = match subject {
            Subject::Kind(name) => {
                world.catalog.kinds.iter().any(|it| it.name == *name && it.is_durable)
            }
            Subject::Field { owner, name, .. } => {
                world.catalog.schema.0[&Subject::field(owner, name)].is_durable()
            }
            _ => false,
        };
        match subject {
            Subject::Kind(name) | Subject::Field { owner: name, .. }
                if !is_saved && let Some(kind) = kind_named(running, name) =>
            {
                self.kinds.contains_key(&kind).then_some("there are bodies that have it")
            }
            Subject::Space(name) => {
                let template = world.template_named(name)?;
                self.templates.contains(&template).then_some("it is open")
            }
            _ => Some("the store may hold what needs it"),
        }
    }

    fn has_players_of(&self, running: &Setup, subject: &Subject) -> bool {
        let Subject::Kind(name) = subject else { return false };
        kind_named(running, name).is_some_and(|kind| self.kinds.get(&kind) == Some(&true))
    }

    /// Fails with the first thing that `next` lacks and the cluster cannot do without, and with the reason.
    pub(crate) fn check_removals(
        &self,
        running: &Setup,
        next: &Schema,
        is_taken_back: impl Fn(&Subject) -> bool,
    ) -> Result<(), (Subject, String)> {
        let schema = &running.world.catalog.schema;
        for subject in schema.outermost_beyond(next).filter(|subject| !subject.is_content()) {
            let problem = match self.use_of(running, subject) {
                _ if self.has_players_of(running, subject) => {
                    "is missing, and players are of that kind".into()
                }
                Some(_) if schema.0[subject].obstacle.is_some() => {
                    "is missing, and could not return without a stop".into()
                }
                Some(reason) if !is_taken_back(subject) => {
                    format!("is missing, and is in use: {reason}")
                }
                _ => continue,
            };
            return Err((subject.clone(), problem));
        }
        Ok(())
    }
}

/// By the catalog, since the master's own build may lack it.
fn kind_named(running: &Setup, name: &str) -> Option<KindId> {
    let place = running.world.catalog.kinds.iter().position(|kind| kind.name == name);
    place.map(|place| KindId(place as u16))
}

/// Whether a build that declares that may join. Returns what the cluster must give up first.
pub fn check_build(
    running: &Setup,
    usage: &Usage,
    declared: &Schema,
) -> Result<BTreeSet<Subject>, String> {
    let catalog = &running.world.catalog;
    catalog
        .check_fit(declared)
        .and_then(|()| {
            usage.check_removals(running, declared, |subject| catalog.was_added(subject))
        })
        .map_err(|(subject, problem)| format!("{subject} {problem}"))?;
    Ok(catalog.schema.needed_beyond(declared).cloned().collect())
}
