//! The rows that a transaction reads and writes.

use rmpv::Value;
use serde::Serialize;
use worldmesh_base::id::EntityId;
use worldmesh_protocol::fields::{Audience, FieldMap, Fields};

use super::{Found, Holding, Lookup, Transaction, Violation};
use crate::tables::{
    Page, Query, QuerySpec, RowKey, RowPage, RowRead, RowWrite, TableRules, Wanted, value_of,
};
use crate::{Game, Refused, Setup, TransactionState};

/// For one call of `rows`.
const MAX_KEYS: usize = 1024;

impl TransactionState {
    /// The table of that name, unless its stored rows do not fit this build.
    pub fn table<'a>(&self, setup: &'a Setup, name: &str) -> Result<&'a TableRules, Refused> {
        setup.monitor.check();
        let table = setup.world.rules.table_named(name)?;
        if self.unusable.contains(&table.id()) {
            Err(Refused::UnfitTable(table.name))
        } else {
            Ok(table)
        }
    }

    /// `fields` has every field that the table declares.
    pub fn put_row(
        &mut self,
        setup: &Setup,
        table: &TableRules,
        owner: EntityId,
        fields: FieldMap,
    ) -> Result<(), Refused> {
        self.hold(setup, owner)?;
        self.check_room_to_write()?;
        let write = table.write_of(owner, fields, setup.game.save_version)?;
        self.check_holding(setup, owner, Holding::Rows(write.table), &write.key.0)?;
        for entry in write.entries().iter().filter(|entry| entry.is_unique) {
            let is_rival =
                |other: &RowWrite| other.key != write.key && other.entries().contains(entry);
            let is_known =
                self.violations.contains(&Violation::Duplicate(write.key.clone(), entry.clone()));
            if is_known || self.writes.rows.values().any(is_rival) {
                return Err(table.duplicate(entry));
            }
        }
        self.writes.rows.insert((write.table, write.key.clone()), write);
        Ok(())
    }

    pub fn remove_row(
        &mut self,
        setup: &Setup,
        table: &TableRules,
        owner: EntityId,
        key: &Value,
    ) -> Result<(), Refused> {
        self.hold(setup, owner)?;
        self.check_room_to_write()?;
        let write = RowWrite { table: table.id(), key: table.key_of(owner, key)?, row: None };
        self.writes.rows.insert((write.table, write.key.clone()), write);
        Ok(())
    }

    pub fn row(
        &mut self,
        table: &TableRules,
        owner: EntityId,
        key: &Value,
    ) -> Result<Option<FieldMap>, Refused> {
        Ok(self.rows(table, vec![table.key_of(owner, key)?])?.pop().flatten())
    }

    fn rows(
        &mut self,
        table: &TableRules,
        keys: Vec<RowKey>,
    ) -> Result<Vec<Option<FieldMap>>, Refused> {
        if keys.len() > MAX_KEYS {
            return Err(Refused::TooMany {
                what: "rows in one call".into(),
                limit: MAX_KEYS as u64,
            });
        }
        let written = |key: &RowKey| {
            let write = self.writes.rows.get(&(table.id(), key.clone()))?;
            Some(write.row.as_ref().map(|row| row.fields.clone()))
        };
        let own = Vec::from_iter(keys.iter().map(written));
        if own.iter().all(Option::is_some) {
            return Ok(own.into_iter().flatten().collect());
        }
        let Found::RowsByKey(stored) = self.look_up(Lookup::RowsByKey(table.id(), keys))? else {
            unreachable!("each lookup has its kind of answer")
        };
        let declared = |fields: &FieldMap| fields.seen_by(Audience::Server, table.fields.declared);
        let both = own.into_iter().zip(stored);
        Ok(both.map(|(own, stored)| own.unwrap_or_else(|| stored.as_ref().map(declared))).collect())
    }

    pub fn query(
        &mut self,
        table: &TableRules,
        query: &QuerySpec,
        wanted: Wanted,
    ) -> Result<RowPage, Refused> {
        let selection = query.select(table)?;
        if selection.index.is_some_and(|index| self.unusable.contains(&index)) {
            return Err(Refused::NotInForce(format!("that index of `{}`", table.name)));
        }
        let unstored = self.writes.rows.values().filter(|write| write.table == selection.table);
        self.read(table, RowRead { unstored: unstored.cloned().collect(), selection, wanted })
    }

    /// A stored row may have fields that the table no longer declares. No hook is given those.
    fn read(&mut self, table: &TableRules, read: RowRead) -> Result<RowPage, Refused> {
        match self.look_up(Lookup::Rows(read))? {
            Found::Rows(RowPage { rows, next, count }) => {
                let declared = |(owner, fields): &(EntityId, FieldMap)| {
                    (*owner, fields.seen_by(Audience::Server, table.fields.declared))
                };
                Ok(RowPage {
                    rows: rows.iter().map(declared).collect(),
                    next: next.clone(),
                    count: *count,
                })
            }
            _ => unreachable!("each lookup has its kind of answer"),
        }
    }
}

fn bad_row<R: Fields>(why: impl ToString) -> Refused {
    Refused::BadRow { table: R::NAME, why: why.to_string() }
}

fn spec_of(query: &Query) -> Result<&QuerySpec, Refused> {
    query.0.as_ref().map_err(|why| Refused::BadQuery(why.clone()))
}

/// Tables. Pass each error on with `?`, as for [`Self::open`].
///
/// A `key` is the value of the table's one key field, a tuple for several, or `()` for none. Reads see what is
/// committed, and this transaction's own writes. They lock nothing, so only the rows of records that the transaction
/// has opened are sure to stay as they were read.
impl<G: Game> Transaction<'_, G> {
    /// Adds a row for that record, or replaces the one with the same key. It opens the record.
    pub fn put<R: Fields>(&mut self, owner: EntityId, row: R) -> Result<(), Refused> {
        let table = self.state.table(self.setup, R::NAME)?;
        self.state.put_row(self.setup, table, owner, FieldMap::encode(&row).map_err(bad_row::<R>)?)
    }

    /// Removes that row, if it is there. It opens the record.
    pub fn remove<R: Fields>(
        &mut self,
        owner: EntityId,
        key: impl Serialize,
    ) -> Result<(), Refused> {
        let table = self.state.table(self.setup, R::NAME)?;
        self.state.remove_row(self.setup, table, owner, &value_of(&key).map_err(bad_row::<R>)?)
    }

    /// That row, if it is there.
    pub fn row<R: Fields>(
        &mut self,
        owner: EntityId,
        key: impl Serialize,
    ) -> Result<Option<R>, Refused> {
        let table = self.state.table(self.setup, R::NAME)?;
        let fields = self.state.row(table, owner, &value_of(&key).map_err(bad_row::<R>)?)?;
        fields.map(|fields| fields.decode().map_err(bad_row::<R>)).transpose()
    }

    /// The same for up to 1,024 rows, each named by its owner and its key. It counts as one query.
    pub fn rows<R: Fields>(
        &mut self,
        keys: impl IntoIterator<Item = (EntityId, impl Serialize)>,
    ) -> Result<Vec<Option<R>>, Refused> {
        let table = self.state.table(self.setup, R::NAME)?;
        let mut row_keys = Vec::new();
        for (owner, key) in keys {
            row_keys.push(table.key_of(owner, &value_of(&key).map_err(bad_row::<R>)?)?);
        }
        let decode = |fields: Option<FieldMap>| {
            fields.map(|it| it.decode().map_err(bad_row::<R>)).transpose()
        };
        self.state.rows(table, row_keys)?.into_iter().map(decode).collect()
    }

    /// One page of the rows that the query selects.
    pub fn query<R: Fields>(&mut self, query: &Query) -> Result<Page<R>, Refused> {
        let table = self.state.table(self.setup, R::NAME)?;
        let spec = spec_of(query)?;
        let RowPage { rows, next, .. } = self.state.query(table, spec, spec.page()?)?;
        let rows = rows
            .into_iter()
            .map(|(owner, fields)| Ok((owner, fields.decode().map_err(bad_row::<R>)?)));
        Ok(Page { rows: rows.collect::<Result<_, Refused>>()?, next })
    }

    /// How many rows it selects, on all pages. Many take no longer to count than a few.
    pub fn count<R: Fields>(&mut self, query: &Query) -> Result<u64, Refused> {
        let table = self.state.table(self.setup, R::NAME)?;
        Ok(self.state.query(table, &spec_of(query)?.all_pages(), Wanted::Count)?.count.unwrap_or(0))
    }

    /// How many of those come before that row, so 0 for the first. `None` if the query does not select it.
    pub fn rank<R: Fields>(
        &mut self,
        query: &Query,
        owner: EntityId,
        key: impl Serialize,
    ) -> Result<Option<u64>, Refused> {
        let table = self.state.table(self.setup, R::NAME)?;
        let before = spec_of(query)?.before_row(owner, value_of(&key).map_err(bad_row::<R>)?);
        Ok(self.state.query(table, &before, Wanted::Count)?.count)
    }
}
