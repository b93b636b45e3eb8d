//! Tries every save against a build, as that would load it, and writes nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use worldmesh_base::id::{EntityId, SpaceId};
use worldmesh_game::{Save, SaveInternals, Setup};
use worldmesh_protocol::fields::FieldMap;

use crate::data::try_all;
use crate::sql::{Access, Database, Queries, Result, Row, values};

/// Further ones are only counted.
const MAX_PROBLEMS: usize = 20;

#[derive(Debug, Default)]
pub struct Trial {
    pub bodies: u64,
    pub records: u64,
    pub rows: u64,
    /// The records and rows of kinds and tables that the build lacks. It would leave them as they are.
    pub unknown: u64,
    /// The saves that do not fit. A table counts once.
    pub unfit: u64,
    pub problems: Vec<String>,
}

impl Trial {
    fn note(&mut self, problem: Option<String>) {
        self.unfit += u64::from(problem.is_some());
        self.problems.extend(problem.filter(|_| self.problems.len() < MAX_PROBLEMS));
    }
}

pub fn try_saves(db: &mut dyn Database, setup: &Setup) -> Result<Trial> {
    let mut trial = Trial::default();
    let rules = &setup.world.rules;
    db.within(Access::Snapshot, |db| {
        db.each(
            "SELECT id, kind, space, version, fields FROM bodies",
            values![],
            &mut |mut row| {
                let (id, kind, space): (_, String, String) =
                    (row.take()?, row.take()?, row.take()?);
                let outcome = open(setup, &kind, &mut row)?
                    .and_then(|save| fit_body(setup, id, &space, &save));
                trial.bodies += 1;
                trial.note(outcome.err().map(|why| format!("the body of {id}, a `{kind}`: {why}")));
                Ok(())
            },
        )?;
        db.each("SELECT id, version, fields FROM records", values![], &mut |mut row| {
            let id = row.take()?;
            if !rules.is_record(id) {
                trial.unknown += 1;
                return Ok(());
            }
            let outcome = open(setup, rules.record_kind_name(id), &mut row)?.and_then(|save| {
                let fitted = setup
                    .record(id, &FieldMap::default())
                    .and_then(|mut it| save.fit(&mut it, setup.stamp));
                fitted.map_err(|error| error.to_string())
            });
            trial.records += 1;
            trial.note(outcome.err().map(|why| format!("the record of {id}: {why}")));
            Ok(())
        })?;
        let query = "SELECT table_id, count(*) FROM table_rows GROUP BY table_id";
        for (id, rows) in db.all(query, values![], |row| Ok((row.take()?, row.take::<u64>()?)))? {
            let Some(table) = rules.table(id) else {
                trial.unknown += rows;
                continue;
            };
            trial.rows += rows;
            trial.note(try_all(db, &setup.game, table)?.err().map(|unfit| unfit.why));
        }
        Ok(())
    })?;
    Ok(trial)
}

/// The row's next columns are a version and fields.
fn open(setup: &Setup, kind: &str, row: &mut Row) -> Result<std::result::Result<Save, String>> {
    let (version, fields) = (row.take()?, row.take()?);
    Ok(match catch_unwind(AssertUnwindSafe(|| setup.game.open_save(kind, version, &fields))) {
        Ok(outcome) => outcome.map_err(|why| why.to_string()),
        Err(_) => Err("its migration has panicked".into()),
    })
}

fn fit_body(
    setup: &Setup,
    id: EntityId,
    space: &str,
    save: &Save,
) -> std::result::Result<(), String> {
    let world = &setup.world;
    let kind = world.rules.kind_named(save.kind());
    let kind = kind.ok_or_else(|| format!("the game has no kind `{}`", save.kind()))?;
    save.fit(setup.make(kind).blank(), setup.stamp).map_err(|error| error.to_string())?;
    let is_zone = |template: u8| !world.space(SpaceId(template.into())).is_instanced;
    // A player whose zone is gone starts in the open world.
    if id.is_player() || world.template_named(space).is_some_and(is_zone) {
        Ok(())
    } else {
        Err(format!("the game has no zone `{space}`"))
    }
}
