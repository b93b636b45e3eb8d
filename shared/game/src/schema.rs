//! Lists what a game declares, for comparing with another build or edition.

use worldmesh_base::id::digest;
use worldmesh_catalog::{Item, Schema, Subject};
use worldmesh_protocol::fields::{Audience, Field, OPAQUE, TypePart, TypeProbe, parts_of};

use crate::tables::{IndexRules, Order};
use crate::{AnyGame, RuleData, Save};

/// What reads the game's `Message`.
pub const BODY_READER: &str = "Message";

pub fn reader_of(record_kind: &str) -> String {
    format!("{record_kind}::Message")
}

/// Each type of message, by its reader.
pub fn message_types(game: &AnyGame, rules: &RuleData) -> Vec<(String, TypeProbe)> {
    let own = [
        (BODY_READER.into(), game.message_probe),
        (reader_of(Save::RECORD), game.record_message_probe),
    ];
    let others = rules.record_kinds.iter().map(|kind| (reader_of(kind.name), kind.message));
    own.into_iter().chain(others).collect()
}

/// Without its spawners.
pub fn declared_by(game: &AnyGame, rules: &RuleData) -> Schema {
    let mut all = vec![(Subject::SaveVersion, Item::new(game.save_version))];
    all.extend(fields(None, Save::RECORD, rules.record));
    for kind in &rules.kinds {
        let subject = Subject::Kind(kind.name.into());
        all.extend(fields(Some(&subject), kind.name, kind.fields));
        all.push((subject, Item::default()));
    }
    for kind in &rules.record_kinds {
        let subject = Subject::RecordKind(kind.name.into());
        all.extend(fields(Some(&subject), kind.name, kind.fields.declared));
        all.push((subject, Item::default()));
    }
    for table in &rules.tables {
        let subject = Subject::Table(table.name.into());
        all.extend(fields(Some(&subject), table.name, table.fields.declared));
        all.extend(
            table
                .indexes
                .iter()
                .map(|it| (Subject::index(table.name, &it.name), index(&subject, it))),
        );
        all.push((subject, Item::new(format!("by {:?}", table.key))));
    }
    all.extend(rules.jobs.iter().map(|job| (Subject::Job(job.name.clone()), Item::default())));
    for space in &rules.spaces {
        let subject = Subject::Space(space.name.into());
        let map = space.map_file.map(|(_, content)| digest(content));
        let ground = format!("{:?}", (map, space.bounds, space.capacity, space.closes_after));
        let item = Item { within: Some(subject.clone()), ..Item::new(digest(ground.as_bytes())) };
        all.push((Subject::Ground(space.name.into()), item));
        all.push((subject, Item::new(if space.is_instanced { "instance" } else { "zone" })));
    }
    for (reader, probe) in message_types(game, rules) {
        let at = |path| Subject::Message { reader: reader.clone(), path };
        let kind = rules.record_kinds.iter().find(|kind| reader_of(kind.name) == reader);
        let whole = kind.map(|kind| Subject::RecordKind(kind.name.into()));
        for part in parts_of(probe) {
            let within = part.outer_path().map(at).or(whole.clone());
            all.push((at(part.path()), Item { within, ..item_of(&part) }));
        }
    }
    all.into()
}

fn item_of(part: &TypePart) -> Item {
    let obstacle = match part.obstacle {
        _ if part.is_variant() || part.outer_path().is_none() => None,
        obstacle if part.is_member() => obstacle,
        _ => Some("older values lack it"),
    };
    Item { obstacle: obstacle.map(Into::into), ..Item::new(&part.what) }
}

fn fields(whole: Option<&Subject>, owner: &str, fields: &[Field]) -> Vec<(Subject, Item)> {
    let mut all = Vec::new();
    for field in fields {
        let at = |path| Subject::Field { owner: owner.into(), name: field.name.into(), path };
        for part in parts_of(field.probe) {
            let mut item = Item { within: part.outer_path().map(at), ..item_of(&part) };
            if part.is_variant() {
                item.obstacle =
                    Some("a build without that variant could not read the field".into());
            } else if item.within.is_none() {
                // Where its structure is not known, its spelling has to do.
                let what = if part.what == OPAQUE { field.type_name } else { &part.what };
                item.what = format!("{what} ({})", marks(field));
                item.within = whole.cloned();
            }
            all.push((at(part.path()), item));
        }
    }
    all
}

fn marks(field: &Field) -> String {
    let audience = match field.audience {
        Audience::Server => "server",
        Audience::Owner => "owner",
        Audience::Everyone => "everyone",
    };
    format!("{audience}{}", if field.is_durable { ", durable" } else { "" })
}

fn index(table: &Subject, index: &IndexRules) -> Item {
    let parts = index.parts.iter().map(|part| match part.order {
        Order::Ascending => part.field.clone(),
        Order::Descending => format!("{} descending", part.field),
        Order::Folded => format!("{} folded", part.field),
    });
    Item {
        what: format!(
            "{}by {}",
            if index.is_unique { "unique " } else { "" },
            Vec::from_iter(parts).join(", ")
        ),
        within: Some(table.clone()),
        obstacle: index
            .is_unique
            .then(|| "rows that are being written may not be unique in it".into()),
    }
}
