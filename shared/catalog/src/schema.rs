//! All that a build declares under one edition, and how two such lists compare.

use std::collections::BTreeMap;

use worldmesh_base::id::{digest, mix};

use crate::Subject;

#[derive(Debug, Default, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(from = "Vec<(Subject, Item)>", into = "Vec<(Subject, Item)>")]
pub struct Schema(pub BTreeMap<Subject, Item>);

#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct Item {
    /// What it is, in words. Two builds must agree on that.
    pub what: String,
    /// What it is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<Subject>,
    /// Why it cannot be added to that, if that is there already.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

impl Item {
    /// For a field.
    pub fn is_durable(&self) -> bool {
        self.what.ends_with("durable)")
    }

    pub fn new(what: impl ToString) -> Self {
        Self { what: what.to_string(), ..Self::default() }
    }
}

impl Schema {
    pub fn has(&self, subject: &Subject) -> bool {
        self.0.contains_key(subject)
    }

    /// What this has, and `other` lacks.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Subject> {
        self.0.keys().filter(|subject| !other.has(subject))
    }

    /// The same, as far as a process needs it to run `self`. The ground of a space comes with the edition.
    pub fn needed_beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Subject> {
        self.beyond(other).filter(|subject| !matches!(subject, Subject::Ground(_)))
    }

    /// What this has and `other` lacks, without the parts of those.
    pub fn outermost_beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Subject> {
        let is_outermost =
            |subject: &&Subject| self.0[*subject].within.as_ref().is_none_or(|it| other.has(it));
        self.beyond(other).filter(is_outermost)
    }

    /// Fails with the first thing that the first of `others` to have it declares otherwise, or that cannot be added to them.
    pub fn check_beside(&self, others: &[&Self]) -> Result<(), (Subject, String)> {
        let find = |subject: &Subject| others.iter().find_map(|other| other.0.get(subject));
        for (subject, item) in self.0.iter().filter(|(subject, _)| !subject.is_content()) {
            let problem = match (find(subject), &item.obstacle) {
                (Some(known), _) if item.what != known.what => {
                    format!("changes from `{}` to `{}`", known.what, item.what)
                }
                (None, Some(obstacle)) if item.within.as_ref().and_then(find).is_some() => {
                    format!("is new, and {obstacle}")
                }
                _ => continue,
            };
            return Err((subject.clone(), problem));
        }
        Ok(())
    }

    /// A hash of all of it.
    pub fn digest(&self) -> u64 {
        self.digest_of(|_| true)
    }

    /// The same, without what only fills the world.
    pub(crate) fn outline(&self) -> u64 {
        self.digest_of(|subject| !subject.is_content())
    }

    pub(crate) fn digest_of(&self, counts: impl Fn(&Subject) -> bool) -> u64 {
        let items = self.0.iter().filter(|(subject, _)| counts(subject));
        items.fold(0, |sum, (subject, item)| {
            mix([sum, digest(format!("{subject}: {}", item.what).as_bytes())])
        })
    }
}

impl From<Vec<(Subject, Item)>> for Schema {
    fn from(items: Vec<(Subject, Item)>) -> Self {
        Self(items.into_iter().collect())
    }
}

impl From<Schema> for Vec<(Subject, Item)> {
    fn from(schema: Schema) -> Self {
        schema.0.into_iter().collect()
    }
}
