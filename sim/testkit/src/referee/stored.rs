//! Checks that the store's indexes and counts say what its rows do.

use std::collections::{BTreeMap, BTreeSet};

use worldmesh_base::id::EntityId;
use worldmesh_game::tables::{RowKey, RowRead, RowSelection, Start, TableRules, Wanted};
use worldmesh_game::{Found, Lookup};
use worldmesh_protocol::fields::FieldMap;
use worldmesh_store::{Database, SharedData, SqliteStore, StoreError};

use crate::Simulation;

/// An index, a key in it, and the row that has that key.
type Entry = (u64, Vec<u8>, RowKey);

impl Simulation {
    /// The first way in which they differ.
    pub fn check_indexes(&mut self) -> Option<String> {
        let tables = &self.setup.world.rules.tables;
        find_difference(&mut self.store, tables, self.builds.has_patched)
            .unwrap_or_else(|error| Some(error.to_string()))
    }
}

/// After a patch, the store may keep tables that are out of force.
fn find_difference(
    store: &mut SqliteStore,
    tables: &[TableRules],
    has_patched: bool,
) -> Result<Option<String>, StoreError> {
    let mut expected = BTreeSet::<Entry>::new();
    let mut holdings = BTreeMap::<(EntityId, u64), u64>::new();
    for table in tables {
        let query = format!("SELECT key, fields FROM table_rows WHERE table_id = {}", table.id());
        store.each(&query, Vec::new(), &mut |mut row| {
            let key: RowKey = row.take()?;
            let fields: FieldMap = row.take()?;
            let write = table
                .write_of(key.owner(), fields, 0)
                .map_err(|why| StoreError::Failed(why.to_string()))?;
            expected.extend(
                write.entries().iter().map(|entry| (entry.index, entry.key.clone(), key.clone())),
            );
            *holdings.entry((key.owner(), table.id())).or_default() += 1;
            Ok(())
        })?;
    }
    let mut stored = BTreeSet::<Entry>::new();
    store.each(
        "SELECT index_id, key, row_key FROM index_entries",
        Vec::new(),
        &mut |mut row| {
            stored.insert((row.take()?, row.take()?, row.take()?));
            Ok(())
        },
    )?;
    let is_known =
        |id| tables.iter().any(|it| it.indexes.iter().any(|index| it.index_id(index) == id));
    stored.retain(|&(index, ..)| !has_patched || is_known(index));
    if let Some((_, _, row)) = expected.symmetric_difference(&stored).next() {
        return Ok(Some(format!("an index is wrong about a row of {}", row.owner())));
    }

    for table in tables {
        for index in table.indexes.iter().map(|index| table.index_id(index)) {
            for (rank, (_, key, row)) in (0..).zip(stored.iter().filter(|entry| entry.0 == index)) {
                if count_below(store, table, index, key)? != Some(rank) {
                    return Ok(Some(format!(
                        "a row of {} has the wrong rank in `{}`",
                        row.owner(),
                        table.name
                    )));
                }
            }
        }
    }

    let others = "SELECT owner, 1, count(*) FROM timers GROUP BY 1 UNION ALL SELECT owner, 2, count(*) FROM jobs GROUP BY 1
        UNION ALL SELECT player, 3, count(*) FROM watches GROUP BY 1";
    let mut counted = BTreeMap::new();
    for (query, counts) in
        [(others, &mut holdings), ("SELECT * FROM holdings WHERE count <> 0", &mut counted)]
    {
        store.each(query, Vec::new(), &mut |mut row| {
            counts.insert((row.take()?, row.take()?), row.take()?);
            Ok(())
        })?;
    }
    counted.retain(|&(_, id), _| {
        !has_patched || id <= 3 || tables.iter().any(|table| table.id() == id)
    });
    Ok((holdings != counted).then(|| "the store has miscounted what a record holds".into()))
}

fn count_below(
    store: &mut SqliteStore,
    table: &TableRules,
    index: u64,
    key: &[u8],
) -> Result<Option<u64>, StoreError> {
    let range = [Vec::new(), key.into()];
    let selection = RowSelection {
        table: table.id(),
        index: Some(index),
        range,
        is_reversed: false,
        start: Start::Nothing,
    };
    let found = store.look_up(&Lookup::Rows(RowRead {
        selection,
        wanted: Wanted::Count,
        unstored: Vec::new(),
    }))?;
    Ok(if let Found::Rows(page) = found { page.count } else { None })
}
