//! What a scenario audits: records, rows and the audit log, as the store has them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use worldmesh_admin_api as api;
use worldmesh_client::{EntityId, RequestId};
use worldmesh_game::RuleData;
use worldmesh_store::{SharedData, SqliteStore, Store};

use crate::admin::{Admin, AdminError};
use crate::report::{Latency, Report};
use crate::scenario::Scenario;

const PAGE: u32 = 1000;
/// The last messages to records may still be on their way when the bots stop. An audit that finds
/// errors is repeated this often before they count.
const ATTEMPTS: u32 = 5;

/// The store cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the store: {0}")]
pub struct BooksError(String);

/// Fields by name.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Values(serde_json::Value);

impl Values {
    /// That field, if it is here and is a `T`.
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Option<T> {
        T::deserialize(self.0.get(field)?).ok()
    }
}

/// One committed transaction.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LogEntry {
    /// Its place in the log.
    pub sequence: u64,
    /// When its hook ran.
    pub tick: u64,
    /// The record whose hook that was.
    pub entity: EntityId,
    /// `login`, `logout`, `command` or `message`.
    pub hook: String,
    /// For a command, the id that its client was given.
    pub request: RequestId,
    /// The records that it locked, in order of id.
    pub parties: Vec<LogParty>,
}

/// What a transaction did to one record.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LogParty {
    /// The record.
    pub id: EntityId,
    /// The process that owned it.
    pub object_server: u32,
    /// The durable fields that changed, as they were. It is empty in a record's first entry.
    pub before: Values,
    /// And as they became.
    pub after: Values,
}

impl LogEntry {
    fn read(entry: api::Transaction) -> Option<Self> {
        let party = |api::Party { id, object_server, before, after }| {
            let id = EntityId(id.parse().ok()?);
            let object_server = object_server.0;
            Some(LogParty { id, object_server, before: Values(before), after: Values(after) })
        };
        Some(Self {
            sequence: entry.sequence,
            tick: entry.tick.0,
            entity: EntityId(entry.entity.parse().ok()?),
            hook: entry.hook,
            request: RequestId(u128::from_str_radix(&entry.request, 16).ok()?),
            parties: entry.parties.into_iter().map(party).collect::<Option<_>>()?,
        })
    }
}

enum Source<'a> {
    Admin(&'a Admin),
    Store(&'a mut SqliteStore, &'a RuleData),
}

/// Reads a cluster's store, past every cache.
pub struct Books<'a>(Source<'a>);

fn failed(error: impl ToString) -> BooksError {
    BooksError(error.to_string())
}

impl<'a> Books<'a> {
    /// A record's durable fields, if it has ever been committed.
    pub fn record(&mut self, id: EntityId) -> Result<Option<Values>, BooksError> {
        let record: Option<api::Record> = match &mut self.0 {
            Source::Store(store, _) => store.load_record(id).map_err(failed)?.map(Into::into),
            Source::Admin(admin) => match admin.get(&format!("records/{id}")) {
                Err(AdminError::Refused { status: 404, .. }) => None,
                outcome => Some(outcome.map_err(failed)?),
            },
        };
        Ok(record.map(|record| Values(record.fields)))
    }

    /// A record's rows in that table, in the order of their keys.
    pub fn rows(&mut self, table: &str, owner: EntityId) -> Result<Vec<Values>, BooksError> {
        let admin = match &mut self.0 {
            Source::Admin(admin) => admin,
            Source::Store(store, rules) => {
                let stored =
                    store.load_watched(owner, &[rules.table_named(table).map_err(failed)?.id()]);
                let rows = stored.map_err(failed)?.rows.into_iter().filter_map(|row| row.fields);
                return Ok(rows.map(|fields| Values(fields.to_json())).collect());
            }
        };
        let mut query =
            api::RowQuery { owner: Some(owner.to_string()), ..api::RowQuery::default() };
        let mut rows = Vec::new();
        loop {
            let page: api::Rows =
                admin.post(&format!("tables/{table}/query"), &query).map_err(failed)?;
            rows.extend(page.rows.into_iter().map(|row| Values(row.fields)));
            query.after = page.next;
            if query.after.is_none() {
                return Ok(rows);
            }
        }
    }

    /// Every transaction that has touched a record, the oldest first.
    pub fn transactions(&mut self, id: EntityId) -> Result<Vec<LogEntry>, BooksError> {
        let mut entries = Vec::<LogEntry>::new();
        loop {
            let after = entries.last().map_or(0, |entry| entry.sequence);
            let page: Vec<api::Transaction> = match &mut self.0 {
                Source::Store(store, _) => store
                    .entries(id, after, PAGE)
                    .map_err(failed)?
                    .into_iter()
                    .map(Into::into)
                    .collect(),
                Source::Admin(admin) => admin
                    .get(&format!("entities/{id}/transactions?after={after}&limit={PAGE}"))
                    .map_err(failed)?,
            };
            let is_last = page.len() < PAGE as usize;
            for entry in page {
                entries.push(LogEntry::read(entry).ok_or_else(|| failed("an entry is malformed"))?);
            }
            if is_last {
                return Ok(entries);
            }
        }
    }
}

/// What a scenario has found in the books.
#[derive(Debug, Default, Clone)]
#[non_exhaustive]
pub struct Audit {
    /// The report's `transactions`.
    pub transactions: u64,
    /// The report's `matches`.
    pub matches: u64,
    /// Each wait that the report's `match_wait_ms` sums up.
    pub match_waits: Vec<Duration>,
    /// The report's `counts`.
    pub counts: BTreeMap<String, u64>,
    /// Each is a violation.
    pub errors: Vec<String>,
}

/// Adds the scenario's audit to its report. `attempt` is told whether to wait a moment first.
pub fn audited(
    mut report: Report,
    scenario: &mut dyn Scenario,
    mut attempt: impl FnMut(&mut dyn Scenario, bool) -> Result<Audit, BooksError>,
) -> Result<Report, BooksError> {
    let mut audit = attempt(scenario, false)?;
    for _ in 1..ATTEMPTS {
        if !audit.errors.is_empty() {
            audit = attempt(scenario, true)?;
        }
    }
    let Audit { transactions, matches, match_waits, counts, errors } = audit;
    report.matches = matches;
    report.match_wait_ms = Latency::of(match_waits);
    report.transactions = transactions;
    report.counts = counts;
    report.audit_errors = errors.len() as u64;
    report.violations.extend(
        errors.first().map(|first| format!("audit errors: {} (the first: {first})", errors.len())),
    );
    Ok(report)
}

/// How the engine opens the [`Books`].
pub trait BooksInternals<'a> {
    fn of_cluster(admin: &'a Admin) -> Self;
    fn of_store(store: &'a mut SqliteStore, rules: &'a RuleData) -> Self;
}

impl<'a> BooksInternals<'a> for Books<'a> {
    fn of_cluster(admin: &'a Admin) -> Self {
        Self(Source::Admin(admin))
    }

    fn of_store(store: &'a mut SqliteStore, rules: &'a RuleData) -> Self {
        Self(Source::Store(store, rules))
    }
}
