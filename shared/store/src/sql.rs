//! The little that the queries need of a database, and how values cross into it.
//!
//! Parameters are written `?1`, `?2` and so on. Every number is a signed 64-bit integer.

use worldmesh_base::id::{AccountId, EntityId, Incarnation, ProcessId, Reign, RequestId, Term};
use worldmesh_base::time::{RealTime, Tick, Time};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::tables::RowKey;
use worldmesh_protocol::fields::{FieldMap, Payload, PayloadInternals};

use crate::StoreError;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// What a transaction is for, which decides whom it waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Reads one moment of every table.
    Snapshot,
    /// Writes rows that no term guards: the master's own, and accounts.
    Plain,
    /// Writes under terms, none of which may rise before it ends.
    Write,
    /// Raises terms, once every `Write` under way has ended.
    Raise,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Integer,
    Text,
    Bytes,
}

/// One statement for many rows of parameters, which it reads as the table `given`.
///
/// PostgreSQL runs it once for all the rows, and SQLite once for each. So no two rows may change the same thing.
pub struct Batch {
    pub statement: String,
    pub columns: &'static [(&'static str, ColumnType)],
    pub rows: Vec<Vec<Value>>,
}

impl Batch {
    pub fn new(
        statement: impl Into<String>,
        columns: &'static [(&'static str, ColumnType)],
        rows: impl IntoIterator<Item = Vec<Value>>,
    ) -> Self {
        Self { statement: statement.into(), columns, rows: Vec::from_iter(rows) }
    }

    /// A statement without parameters, to be run once.
    pub fn plain(statement: &str) -> Self {
        Self::new(statement, &[], [Vec::new()])
    }

    /// The statement, after a clause that makes `given` from that query.
    pub fn text_with(&self, source: &str) -> String {
        if self.columns.is_empty() {
            return self.statement.clone();
        }
        let names = Vec::from_iter(self.columns.iter().map(|&(name, _)| name)).join(", ");
        format!("WITH given ({names}) AS ({source}) {}", self.statement)
    }
}

/// A connection to SQLite or PostgreSQL. Each is a [`crate::Store`].
pub trait Database {
    fn begin(&mut self, access: Access) -> Result<()>;
    fn finish(&mut self) -> Result<()>;
    fn abandon(&mut self);
    /// Inside a transaction. It may be sent later, with others, and so fail a later call.
    fn run(&mut self, statement: &str, values: Vec<Value>) -> Result<()>;
    /// As `run`.
    fn run_batch(&mut self, batch: Batch) -> Result<()>;
    fn each(
        &mut self,
        query: &str,
        values: Vec<Value>,
        visit: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()>;
    /// Runs the queries in order, in one round trip. Each row comes with the place of its query.
    fn each_of_all(
        &mut self,
        queries: Vec<Batch>,
        visit: &mut dyn FnMut(usize, Row) -> Result<()>,
    ) -> Result<()>;
    /// What ends a query whose rows no one else may write until the transaction ends.
    fn for_update(&self) -> &'static str;
    /// The function that gives where in its first text its second begins, counted from 1, or else 0.
    fn position(&self) -> &'static str;
    /// The query for [`Queries::now`].
    fn clock(&self) -> Batch;
    /// What its tables take, in bytes.
    fn size(&mut self) -> Result<u64>;
    /// Makes the next `sequence` in that table follow those that were copied in.
    fn resume_sequence(&mut self, table: &str) -> Result<()>;
}

/// What is built on any [`Database`].
pub trait Queries: Database {
    fn within<T>(
        &mut self,
        access: Access,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.begin(access)?;
        let outcome = work(self).and_then(|outcome| self.finish().map(|()| outcome));
        outcome.inspect_err(|_| self.abandon())
    }

    fn all<T>(
        &mut self,
        query: &str,
        values: Vec<Value>,
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(query, values, &mut |mut row| read(&mut row).map(|one| all.push(one)))?;
        Ok(all)
    }

    fn one<T>(
        &mut self,
        query: &str,
        values: Vec<Value>,
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(query, values, read)?.pop())
    }

    /// Milliseconds, by the database's own clock.
    fn now(&mut self) -> Result<u64> {
        let mut now = 0;
        self.each_of_all(vec![self.clock()], &mut |_, mut row| row.take().map(|it| now = it))?;
        Ok(now)
    }
}

impl<D: Database + ?Sized> Queries for D {}

type RowReader<'a> = Box<dyn FnMut(&mut Row) -> Result<()> + 'a>;

/// Queries that share one round trip, each with what reads its rows.
#[derive(Default)]
pub struct Questions<'a> {
    queries: Vec<Batch>,
    readers: Vec<RowReader<'a>>,
}

impl<'a> Questions<'a> {
    pub fn add(&mut self, query: Batch, read: impl FnMut(&mut Row) -> Result<()> + 'a) {
        if !query.rows.is_empty() {
            self.queries.push(query);
            self.readers.push(Box::new(read));
        }
    }

    pub fn ask(mut self, db: &mut (impl Database + ?Sized)) -> Result<()> {
        db.each_of_all(self.queries, &mut |place, mut row| self.readers[place](&mut row))
    }
}

/// The columns of one row that have yet to be read.
pub struct Row(pub std::vec::IntoIter<Value>);

impl Row {
    pub fn take<T: Column>(&mut self) -> Result<T> {
        let value = self.0.next().and_then(T::read);
        value.ok_or_else(|| StoreError::Failed("a stored value has the wrong type or size".into()))
    }
}

pub trait Column: Sized {
    fn value(&self) -> Value;
    fn read(value: Value) -> Option<Self>;
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::sql::Column::value(&$value)),*] };
}
pub(crate) use values;

macro_rules! columns {
    ($($kind:ty: $variant:ident, $to:expr, $from:expr;)*) => {$(
        impl Column for $kind {
            fn value(&self) -> Value {
                let to: fn(&Self) -> _ = $to;
                Value::$variant(to(self))
            }

            fn read(value: Value) -> Option<Self> {
                if let Value::$variant(inner) = value { $from(inner) } else { None }
            }
        }
    )*};
}
columns! {
    u64: Integer, |n| n.cast_signed(), |n: i64| Some(n.cast_unsigned());
    i64: Integer, |&n| n, Some;
    u32: Integer, |&n| n.into(), |n: i64| n.try_into().ok();
    u16: Integer, |&n| n.into(), |n: i64| n.try_into().ok();
    u8: Integer, |&n| n.into(), |n: i64| n.try_into().ok();
    i32: Integer, |&n| n.into(), |n: i64| n.try_into().ok();
    bool: Integer, |&is| is.into(), |n| Some(n != 0);
    String: Text, String::clone, Some;
    Vec<u8>: Bytes, Vec::clone, Some;
    Payload: Bytes, |it| it.as_bytes().into(), |bytes| Some(Payload::from_bytes(bytes));
    u128: Bytes, |n| n.to_be_bytes().into(), |b: Vec<u8>| b.try_into().ok().map(u128::from_be_bytes);
}

macro_rules! newtypes {
    ($($kind:ident),*) => {$(
        impl Column for $kind {
            fn value(&self) -> Value {
                self.0.value()
            }

            fn read(value: Value) -> Option<Self> {
                Column::read(value).map(Self)
            }
        }
    )*};
}
newtypes!(
    AccountId,
    EntityId,
    FieldMap,
    Incarnation,
    ProcessId,
    RealTime,
    Reign,
    RequestId,
    RowKey,
    Shard,
    Term,
    Tick,
    Time
);

impl<T: Column> Column for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::value)
    }

    fn read(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::read(value).map(Some) }
    }
}

/// The steps that bring a store of format `found` up to date. Step n leads from format n to n + 1.
pub fn steps_from<'a>(found: u32, steps: &'a [&'a str]) -> Result<&'a [&'a str]> {
    steps.get(found as usize..).ok_or(StoreError::Newer { found, known: steps.len() as u32 })
}
