//! One connection, and how many statements share a round trip on it.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::future::{poll_immediate, ready, try_join_all};
use futures_util::{FutureExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio_postgres::error::Severity;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, RowStream};

use super::servers::Servers;
use super::{Visit, explain};
use crate::StoreError;
use crate::sql::{Batch, ColumnType, Row, Value};

/// How long any one answer may take.
pub const TIMEOUT: Duration = Duration::from_secs(10);
/// A statement that is sent this often at once is worth a round trip to prepare it.
const REPEATS: usize = 16;

pub enum Statement {
    /// Any number of them, without parameters and without rows.
    Script(String),
    Query {
        text: String,
        parameters: Vec<Parameter>,
    },
}

pub enum Parameter {
    One(Value),
    Array(ColumnType, Vec<Value>),
}

impl Statement {
    pub fn single(text: &str, values: Vec<Value>) -> Self {
        let parameters = values.into_iter().map(Parameter::One).collect();
        Self::Query { text: text.replace('?', "$"), parameters }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Script(text) => text.len(),
            Self::Query { text, parameters } => {
                let values = parameters.iter().flat_map(|parameter| match parameter {
                    Parameter::One(value) => std::slice::from_ref(value),
                    Parameter::Array(_, values) => values,
                });
                let sizes = values.map(|value| match value {
                    Value::Text(text) => text.len(),
                    Value::Bytes(bytes) => bytes.len(),
                    Value::Null | Value::Integer(_) => 0,
                });
                text.len() + sizes.map(|size| size + size_of::<Value>()).sum::<usize>()
            }
        }
    }
}

/// Each column travels as one array.
impl From<Batch> for Statement {
    fn from(batch: Batch) -> Self {
        let places = Vec::from_iter((1..=batch.columns.len()).map(|place| format!("${place}")));
        let text = batch.text_with(&format!("SELECT * FROM unnest({})", places.join(", ")));
        let mut arrays = vec![Vec::new(); batch.columns.len()];
        for row in batch.rows {
            for (array, value) in arrays.iter_mut().zip(row) {
                array.push(value);
            }
        }
        let columns = batch.columns.iter().zip(arrays);
        let parameters = columns.map(|(&(_, kind), array)| Parameter::Array(kind, array)).collect();
        Self::Query { text, parameters }
    }
}

impl Parameter {
    fn value(&self) -> &(dyn ToSql + Sync) {
        match self {
            Self::One(value) => value,
            Self::Array(_, values) => values,
        }
    }

    fn kind(&self) -> Type {
        match self {
            Self::One(Value::Null) => Type::UNKNOWN,
            Self::One(Value::Integer(_)) => Type::INT8,
            Self::One(Value::Text(_)) => Type::TEXT,
            Self::One(Value::Bytes(_)) => Type::BYTEA,
            Self::Array(ColumnType::Integer, _) => Type::INT8_ARRAY,
            Self::Array(ColumnType::Text, _) => Type::TEXT_ARRAY,
            Self::Array(ColumnType::Bytes, _) => Type::BYTEA_ARRAY,
        }
    }
}

impl ToSql for Value {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn row_from(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let values = row.columns().iter().enumerate().map(|(index, column)| {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<_>>(index)?.map(Value::Integer),
            Type::BYTEA => row.try_get::<_, Option<_>>(index)?.map(Value::Bytes),
            _ => row.try_get::<_, Option<_>>(index)?.map(Value::Text),
        };
        Ok(value.unwrap_or(Value::Null))
    });
    Ok(Row(values.collect::<Result<Vec<_>, _>>()?.into_iter()))
}

/// Each text that is there often enough, with the parameters of one of its uses.
fn repeats(statements: &[Statement]) -> impl Iterator<Item = (&str, &[Parameter])> {
    let mut uses = BTreeMap::new();
    for statement in statements {
        if let Statement::Query { text, parameters } = statement {
            uses.entry(&**text).or_insert((0, &parameters[..])).0 += 1;
        }
    }
    let often = uses.into_iter().filter(|&(_, (count, _))| count >= REPEATS);
    often.map(|(text, (_, parameters))| (text, parameters))
}

pub fn has_repeats(statements: &[Statement]) -> bool {
    repeats(statements).next().is_some()
}

pub struct Failure {
    pub error: StoreError,
    pub has_lost_connection: bool,
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self { error, has_lost_connection: false }
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let severity = error.as_db_error().and_then(|refusal| refusal.parsed_severity());
        let has_lost_connection = error.is_closed() || severity == Some(Severity::Fatal);
        Self { error: StoreError::Failed(explain(&error)), has_lost_connection }
    }
}

async fn in_time<T>(
    answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    match tokio::time::timeout(TIMEOUT, answer).await {
        Ok(outcome) => Ok(outcome?),
        Err(_) => {
            Err(StoreError::Failed(format!("PostgreSQL did not answer in {TIMEOUT:?}")).into())
        }
    }
}

pub struct Session {
    client: Client,
    runtime: Waiter,
}

/// A runtime that may be dropped inside another.
struct Waiter(Option<Runtime>);

impl Waiter {
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("it is there until it is dropped").block_on(work)
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

type Prepared<'a> = BTreeMap<&'a str, tokio_postgres::Statement>;

impl Session {
    /// Connects, and runs `first`.
    pub fn open(first: &str, servers: &mut Servers) -> Result<Self, StoreError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Waiter(Some(runtime.map_err(|error| StoreError::Failed(error.to_string()))?));
        let client = runtime.block_on(servers.connect())?;
        runtime.block_on(in_time(client.batch_execute(first))).map_err(|failure| failure.error)?;
        Ok(Self { client, runtime })
    }

    /// Sends them all, and then reads their answers. If it `prepares` those that repeat, they are closed again afterwards.
    pub fn send(
        &self,
        statements: &[Statement],
        prepares: bool,
        visit: Visit<'_>,
    ) -> Result<(), Failure> {
        self.runtime.block_on(async {
            let prepared = if prepares { self.prepare(statements).await? } else { Prepared::new() };
            // A request is sent when its future is first polled. If one cannot be, no later one may, least of all a `COMMIT`.
            let mut answers = Vec::new();
            for statement in statements {
                let mut answer = self.request(statement, &prepared).boxed_local();
                answers.push(match poll_immediate(&mut answer).await {
                    Some(early) => ready(Ok(early?)).boxed_local(),
                    None => answer,
                });
            }
            for (place, answer) in answers.into_iter().enumerate() {
                let Some(rows) = in_time(answer).await? else { continue };
                let mut rows = std::pin::pin!(rows);
                while let Some(row) = in_time(rows.try_next()).await? {
                    visit(place, row_from(&row)?)?;
                }
            }
            Ok(())
        })
    }

    async fn prepare<'a>(&self, statements: &'a [Statement]) -> Result<Prepared<'a>, Failure> {
        let all = repeats(statements).map(async |(text, parameters)| {
            let kinds = Vec::from_iter(parameters.iter().map(Parameter::kind));
            Ok((text, self.client.prepare_typed(text, &kinds).await?))
        });
        Ok(in_time(try_join_all(all)).await?.into_iter().collect())
    }

    async fn request(
        &self,
        statement: &Statement,
        prepared: &Prepared<'_>,
    ) -> Result<Option<RowStream>, tokio_postgres::Error> {
        match statement {
            Statement::Script(text) => self.client.batch_execute(text).await.map(|()| None),
            Statement::Query { text, parameters } => {
                let values = Vec::from_iter(parameters.iter().map(Parameter::value));
                let rows = match prepared.get(&**text) {
                    Some(statement) => self.client.query_raw(statement, values).await,
                    None => {
                        let kinds = Vec::from_iter(parameters.iter().map(Parameter::kind));
                        self.client.query_typed_raw(text, values.into_iter().zip(kinds)).await
                    }
                };
                rows.map(Some)
            }
        }
    }
}
