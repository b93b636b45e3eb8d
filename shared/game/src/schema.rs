//! What two builds of a game must agree on to run in one cluster. Fields travel by their places, and kinds and
//! spaces by theirs, so any difference would garble them. A member that one build lacks, however deep in a
//! field or a message, would be dropped on its way through that build.

use worldmesh_protocol::fields::{Audience, Field, OPAQUE, TypeProbe, structure_of};

use crate::{AnyGame, RuleData};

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

/// A line for each part of a type. Where its structure is not known, its spelling has to do.
fn parts(name: &str, probe: TypeProbe, spelling: &str) -> Vec<String> {
    let line = |(path, what): (String, String)| {
        format!(
            "{name}{path}: {}",
            if path.is_empty() && what == OPAQUE { spelling } else { &what }
        )
    };
    structure_of(probe).into_iter().map(line).collect()
}

fn describe(owner: &str, fields: &[Field]) -> impl Iterator<Item = String> {
    fields.iter().flat_map(move |Field { name, type_name, probe, audience, is_durable }| {
        let audience = match audience {
            Audience::Server => "server",
            Audience::Owner => "owner",
            Audience::Everyone => "everyone",
        };
        let mut lines = parts(&format!("{owner}.{name}"), *probe, type_name);
        lines[0] += &format!(" ({audience}{})", if *is_durable { ", durable" } else { "" });
        lines
    })
}

impl Schema {
    pub fn new(game: &AnyGame, rule_data: &RuleData) -> Self {
        let mut lines = vec![format!("save version {}", game.save_version)];
        for kind in &rule_data.kinds {
            lines.push(format!("kind {}", kind.name));
            lines.extend(describe(kind.name, kind.fields));
        }
        lines.extend(describe("record", rule_data.record));
        for kind in &rule_data.record_kinds {
            lines.push(format!("kind of record {}", kind.name));
            lines.extend(describe(kind.name, kind.fields.declared));
            lines.extend(parts(&format!("{}::Message", kind.name), kind.message, OPAQUE));
        }
        for table in &rule_data.tables {
            lines.push(format!("table {} by {:?}", table.name, table.key));
            lines.extend(describe(table.name, table.fields.declared));
            lines.extend(table.indexes.iter().map(|index| format!("{}: {index:?}", table.name)));
        }
        lines.extend(rule_data.jobs.iter().map(|job| format!("job {}", job.name)));
        lines.extend(rule_data.spaces.iter().map(|space| format!("space {}", space.name)));
        lines.extend(parts("Message", game.message_probe, OPAQUE));
        lines.extend(parts("Record::Message", game.record_message_probe, OPAQUE));
        Self(lines)
    }

    /// That of a build, before it has been told the cluster's configuration.
    pub fn by_default(game: &AnyGame) -> Self {
        match game.hooks.rules(&*game.hooks.default_config()) {
            Ok((rule_data, _)) => Self::new(game, &rule_data),
            Err(_) => Self::default(),
        }
    }

    /// Fails with the first way in which this build's differs from the cluster's.
    pub fn check_against(&self, cluster: &Self) -> Result<(), String> {
        if self == cluster {
            return Ok(());
        }
        let only_in =
            |one: &Self, other: &Self| one.0.iter().find(|line| !other.0.contains(line)).cloned();
        let difference = match (only_in(self, cluster), only_in(cluster, self)) {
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
