//! The table `broadcasts`: lines that are to be said to every player at a time.

use serde::{Deserialize, Serialize};

use crate::sql::{Access, Database, Queries, Result, Row, values};

pub const MAX_TIMED_BROADCASTS: u32 = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct TimedBroadcast {
    pub id: u64,
    /// In seconds since 1970.
    pub at: u64,
    pub text: String,
}

impl TimedBroadcast {
    fn read(row: &mut Row) -> Result<Self> {
        Ok(Self { id: row.take()?, at: row.take()?, text: row.take()? })
    }
}

pub trait Broadcasts: Database {
    /// The earliest first.
    fn timed_broadcasts(&mut self) -> Result<Vec<TimedBroadcast>> {
        let query = "SELECT id, at, text FROM broadcasts ORDER BY at, id";
        self.all(query, values![], TimedBroadcast::read)
    }

    /// False if there is no room. One whose id is there already is left as it is.
    fn add_broadcast(&mut self, TimedBroadcast { id, at, text }: &TimedBroadcast) -> Result<bool> {
        self.within(Access::Plain, |db| {
            let others = "SELECT count(*) FROM broadcasts WHERE id <> ?1";
            if db.one(others, values![*id], Row::take)? >= Some(MAX_TIMED_BROADCASTS) {
                return Ok(false);
            }
            let statement = "INSERT INTO broadcasts VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            db.run(statement, values![*id, *at, *text]).map(|()| true)
        })
    }

    /// Gives it, unless it was gone.
    fn remove_broadcast(&mut self, id: u64) -> Result<Option<TimedBroadcast>> {
        let statement = "DELETE FROM broadcasts WHERE id = ?1 RETURNING id, at, text";
        self.within(Access::Plain, |db| db.one(statement, values![id], TimedBroadcast::read))
    }

    /// Removes the earliest, if its time has come, and gives it. `now` is in seconds since 1970.
    fn take_due_broadcast(&mut self, now: u64) -> Result<Option<TimedBroadcast>> {
        let query = "SELECT id FROM broadcasts WHERE at <= ?1 ORDER BY at, id LIMIT 1";
        match self.one(query, values![now], Row::take)? {
            Some(id) => self.remove_broadcast(id),
            None => Ok(None),
        }
    }
}

impl<D: Database + ?Sized> Broadcasts for D {}
