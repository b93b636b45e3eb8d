//! Cuts what a build declares down to what the cluster's catalog has in force.
//!
//! The rest is dormant until every process has it. A dormant field or table can be written, but no client sees it. A hook that asks
//! for anything else that is dormant is refused.

use worldmesh_base::id::EntityId;
use worldmesh_catalog::{Catalog, Schema, Subject};
use worldmesh_protocol::fields::{Audience, Field, Payload, TypePart, parts_of};

use crate::schema::{BODY_READER, message_types, reader_of};
use crate::{AnyGame, KindRules, Refused, RuleData, Save};

#[derive(Debug, Default, Clone)]
pub struct Dormant {
    /// Those of kinds, spaces and jobs.
    names: Vec<String>,
    /// Variants within messages, each with its reader.
    variants: Vec<(String, TypePart)>,
}

impl Dormant {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|dormant| dormant == name)
    }

    /// What a hook is told that has asked for something that is not in the rules.
    pub fn refusal(&self, name: &str, otherwise: Refused) -> Refused {
        if self.has(name) { Refused::NotInForce(format!("`{name}`")) } else { otherwise }
    }
}

impl RuleData {
    /// Leaves each kind at its number in the catalog. Returns the place at which each was declared, if it is in force.
    pub(crate) fn keep_in_force(
        &mut self,
        game: &AnyGame,
        catalog: &Catalog,
        declared: &Schema,
    ) -> Vec<Option<usize>> {
        let schema = &catalog.schema;
        for subject in declared.beyond(schema) {
            if let Subject::Kind(name)
            | Subject::RecordKind(name)
            | Subject::Job(name)
            | Subject::Space(name) = subject
            {
                self.dormant.names.push(name.clone());
            }
        }
        if declared.beyond(schema).any(|subject| matches!(subject, Subject::Message { .. })) {
            for (reader, probe) in message_types(game, self) {
                let is_new = |it: &TypePart| {
                    !schema.has(&Subject::Message { reader: reader.clone(), path: it.path() })
                };
                let variants =
                    parts_of(probe).into_iter().filter(TypePart::is_variant).filter(is_new);
                self.dormant.variants.extend(variants.map(|part| (reader.clone(), part)));
            }
        }
        self.record = shown(schema, Save::RECORD, self.record);
        self.spaces.retain(|space| schema.has(&Subject::Space(space.name.into())));
        self.jobs.retain(|job| schema.has(&Subject::Job(job.name.clone())));
        self.record_kinds.retain(|kind| schema.has(&Subject::RecordKind(kind.name.into())));
        for kind in &mut self.record_kinds {
            kind.fields.declared = shown(schema, kind.name, kind.fields.declared);
        }
        for table in &mut self.tables {
            let name = table.name;
            table.fields.declared = shown(schema, name, table.fields.declared);
            let Some(entry) = catalog.tables.get(name) else { continue };
            table.first_shape = entry.first_shape;
            table.shape = entry.shape;
            table.indexes.retain(|index| entry.has_index(&index.name));
        }
        self.order_kinds(catalog)
    }

    fn order_kinds(&mut self, catalog: &Catalog) -> Vec<Option<usize>> {
        let declared = std::mem::take(&mut self.kinds);
        let places = Vec::from_iter(catalog.kinds.iter().map(|entry| {
            let place = declared.iter().position(|kind| kind.name == entry.name);
            place.filter(|_| catalog.schema.has(&Subject::Kind(entry.name.clone())))
        }));
        for (entry, place) in catalog.kinds.iter().zip(&places) {
            let mut kind = match *place {
                Some(place) => declared[place].clone(),
                None => KindRules::retired(entry.name.clone().leak()),
            };
            kind.set_fields(shown(&catalog.schema, kind.name, kind.fields));
            kind.is_durable = entry.is_durable;
            if let Some(watch) = &mut kind.watch {
                let is_watched =
                    |place: &Option<usize>| place.is_some_and(|it| watch.is_watched[it]);
                watch.is_watched = places.iter().map(is_watched).collect();
            }
            self.kinds.push(kind);
        }
        places
    }

    /// Fails for a message that some process could not read yet. It is for that record, or else for a body.
    pub(crate) fn check_message(
        &self,
        record: Option<EntityId>,
        message: Payload,
    ) -> Result<Payload, Refused> {
        if self.dormant.variants.is_empty() {
            return Ok(message);
        }
        let reader = record.map_or(BODY_READER.into(), |id| reader_of(self.record_kind_name(id)));
        let mut variants = self.dormant.variants.iter();
        match variants.find(|(its, part)| *its == reader && part.occurs_in(&message)) {
            Some((_, part)) => {
                Err(Refused::NotInForce(format!("the message `{reader}{}`", part.path())))
            }
            None => Ok(message),
        }
    }
}

/// Those fields, with the dormant ones hidden from clients.
fn shown(schema: &Schema, owner: &str, fields: &'static [Field]) -> &'static [Field] {
    let is_in_force = |field: &Field| schema.has(&Subject::field(owner, field.name));
    if fields.iter().all(is_in_force) {
        return fields;
    }
    let shown = |&field: &Field| {
        if is_in_force(&field) { field } else { Field { audience: Audience::Server, ..field } }
    };
    Vec::from_iter(fields.iter().map(shown)).leak()
}
