//! The things that a game declares.

use std::fmt;

#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub enum Subject {
    SaveVersion,
    Kind(String),
    RecordKind(String),
    Table(String),
    Job(String),
    Space(String),
    /// A field of a kind, a record or a table. With a `path`, such as `[].serial`, it is a part of that field.
    Field {
        owner: String,
        name: String,
        path: String,
    },
    Index {
        table: String,
        name: String,
    },
    /// The type of the messages that something reads, or a part of that.
    Message {
        reader: String,
        path: String,
    },
    Spawner {
        space: String,
        name: String,
    },
    /// What the rules say of that space: its bounds, its capacity and a map that is compiled in.
    Ground(String),
}

impl Subject {
    pub fn field(owner: &str, name: &str) -> Self {
        Self::Field { owner: owner.into(), name: name.into(), path: String::new() }
    }

    pub fn index(table: &str, name: &str) -> Self {
        Self::Index { table: table.into(), name: name.into() }
    }

    /// Whether it only fills the world, so that it may change or go at any time.
    pub fn is_content(&self) -> bool {
        matches!(self, Self::Spawner { .. } | Self::Ground(_))
    }

    /// The name of the kind, the record or the table that it belongs to.
    pub fn owner(&self) -> Option<&str> {
        match self {
            Self::Field { owner, .. } | Self::Index { table: owner, .. } => Some(owner),
            _ => None,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SaveVersion => f.write_str("the save version"),
            Self::Kind(name) => write!(f, "the kind `{name}`"),
            Self::RecordKind(name) => write!(f, "the kind of record `{name}`"),
            Self::Table(name) => write!(f, "the table `{name}`"),
            Self::Job(name) => write!(f, "the job `{name}`"),
            Self::Space(name) => write!(f, "the space `{name}`"),
            Self::Field { owner, name, path } => write!(f, "the field `{owner}.{name}{path}`"),
            Self::Index { table, name } => write!(f, "the index `{name}` of `{table}`"),
            Self::Message { reader, path } => write!(f, "the message `{reader}{path}`"),
            Self::Spawner { space, name } => write!(f, "the spawner `{name}` in `{space}`"),
            Self::Ground(space) => write!(f, "the ground of `{space}`"),
        }
    }
}
