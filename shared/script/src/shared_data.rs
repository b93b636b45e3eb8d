//! Tables, timers, jobs, watchers and players, as a script's transaction has them. Each method is the one of
//! [`Transaction`] with the same name.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use worldmesh_base::id::EntityId;
use worldmesh_game::tables::{QuerySpec, TableRules, Wanted};
use worldmesh_game::{Abort, AbortInternals, Due, PlayerInfo, Transaction, TransactionInternals};
use worldmesh_protocol::fields::FieldMap;

use crate::host::{Arguments, ScriptValue, decode, done, fill, or_nil, position, table, typed};
use crate::setup::Scripted;

pub fn invoke(
    transaction: &mut Transaction<'_, Scripted>,
    method: &str,
    with: &mut Arguments,
) -> Result<ScriptValue, Abort> {
    let (setup, state) = transaction.untyped();
    Ok(match method {
        "create" => state.create(setup, &with.text()?)?.0.into(),
        "add_watcher" => transaction.add_watcher(with.id()?, with.id()?).map(done)?,
        "remove_watcher" => transaction.remove_watcher(with.id()?, with.id()?).map(done)?,
        "find_player" => or_nil(transaction.find_player(&with.text()?)?.map(|player| player.0)),
        "players" => {
            let ids: Vec<EntityId> = with.take("a list of players")?;
            transaction.players(&ids)?.into_iter().map(player).collect()
        }
        "set_timer" => {
            let record = with.id()?;
            let name = with.text()?;
            state.set_timer(setup, record, &name, Some((due(with)?, with.payload()?))).map(done)?
        }
        "cancel_timer" => transaction.cancel_timer(with.id()?, &with.text()?).map(done)?,
        "start_job" => state.start_job(setup, &with.text()?, with.payload()?).map(done)?,
        _ => use_table(transaction, method, with)?,
    })
}

fn use_table(
    transaction: &mut Transaction<'_, Scripted>,
    method: &str,
    with: &mut Arguments,
) -> Result<ScriptValue, Abort> {
    let (setup, state) = transaction.untyped();
    let rules = state.table(setup, &with.text()?)?;
    Ok(match method {
        "put" => state.put_row(setup, rules, with.id()?, row(rules, with)?).map(done)?,
        "remove" => state.remove_row(setup, rules, with.id()?, &with.any()).map(done)?,
        "row" => or_nil(
            state.row(rules, with.id()?, &with.any())?.map(|row| decode(&row.0)).transpose()?,
        ),
        "query" => {
            let query = query(with)?;
            let page = state.query(rules, &query, query.page()?)?;
            let owned = |(owner, row): (EntityId, FieldMap)| {
                Ok(table([("owner", owner.0.into()), ("row", decode(&row.0)?)]))
            };
            let rows = page.rows.into_iter().map(owned).collect::<Result<_, Abort>>()?;
            table([("rows", ScriptValue::Array(rows)), ("next", or_nil(page.next))])
        }
        "count" => {
            state.query(rules, &query(with)?.all_pages(), Wanted::Count)?.count.unwrap_or(0).into()
        }
        "rank" => {
            let before = query(with)?.before_row(with.id()?, with.any());
            or_nil(state.query(rules, &before, Wanted::Count)?.count)
        }
        _ => unreachable!(
            "scripts are given only the listed methods, and `open` is the interpreter's"
        ),
    })
}

/// The fields that it does not give have their defaults.
fn row(rules: &TableRules, with: &mut Arguments) -> Result<FieldMap, Abort> {
    let mut row = rules.blank();
    let values: BTreeMap<String, ScriptValue> = with.named_values()?;
    fill(&mut row, values).map_err(Abort::fault)?;
    FieldMap::encode(&row).map_err(|error| Abort::fault(error.to_string()))
}

fn query(with: &mut Arguments) -> Result<QuerySpec, Abort> {
    let values = with.named_values()?.into_iter().map(|(name, value)| (name.into(), value));
    typed(ScriptValue::Map(values.collect())).map_err(Abort::fault)
}

fn player(PlayerInfo { id, name, is_online, place, .. }: PlayerInfo) -> ScriptValue {
    let (space, point) = place.unzip();
    table([
        ("id", id.0.into()),
        ("name", or_nil(name)),
        ("is_online", is_online.into()),
        ("space", or_nil(space)),
        ("position", or_nil(point.map(position))),
    ])
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct ScheduleSpec {
    every: String,
    zone: String,
}

fn due(with: &mut Arguments) -> Result<Due, Abort> {
    let value = with.any();
    let since_1970 = value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    if let Some(time) = since_1970.and_then(|span| SystemTime::UNIX_EPOCH.checked_add(span)) {
        return Ok(Due::at(time));
    }
    let ScheduleSpec { every, zone } =
        typed(value.clone()).map_err(|_| with.unfit("a time, or { every, zone }", &value))?;
    Ok(Due::every(&every, &zone))
}
