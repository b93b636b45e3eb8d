//! What an object server needs for a player who is logged in, besides their record. It takes one round trip.

use worldmesh_base::id::EntityId;

use crate::Mute;
use crate::sql::{Batch, ColumnType, Database, Questions, Result, values};

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct SessionFacts {
    /// The records that they watch, each with its revision.
    pub watches: Vec<(EntityId, u64)>,
    /// It may have run out.
    pub mute: Option<Mute>,
    /// Their name, if the staff have ever renamed them.
    pub given_name: Option<String>,
}

const WATCHES: &str = "SELECT record, (SELECT revision FROM records WHERE records.id = record)
    FROM given JOIN watches ON player = given.id ORDER BY record";
/// Of two that were set at once, the longer comes last.
const MUTES: &str = "SELECT until, reason FROM given JOIN mutes ON player = given.id
    UNION SELECT until, reason FROM given JOIN characters c ON c.id = given.id JOIN mutes m ON m.account = c.account
    ORDER BY 1 NULLS LAST";
const GIVEN_NAME: &str = "SELECT name FROM given JOIN characters c ON c.id = given.id
    WHERE EXISTS (SELECT 1 FROM former_names WHERE player = given.id)";

pub fn load(db: &mut (impl Database + ?Sized), player: EntityId) -> Result<SessionFacts> {
    let query = |text| Batch::new(text, &[("id", ColumnType::Integer)], [values![player]]);
    let mut facts = SessionFacts::default();
    let mut questions = Questions::default();
    questions.add(query(WATCHES), |row| {
        facts.watches.push((row.take()?, row.take()?));
        Ok(())
    });
    questions.add(query(MUTES), |row| {
        facts.mute = Some(Mute { until: row.take()?, reason: row.take()? });
        Ok(())
    });
    questions.add(query(GIVEN_NAME), |row| row.take().map(|name| facts.given_name = name));
    questions.ask(db)?;
    Ok(facts)
}
