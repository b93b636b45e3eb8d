//! What records share: tables with their indexes, watches, timers, jobs and players' names.

mod conform;
mod cursors;
mod holdings;
mod jobs;
pub mod names;
mod ranks;
mod reading;
mod rows;
mod session_facts;
mod sweep;
mod timers;
mod watches;
mod writes;

use worldmesh_base::id::{EntityId, Term};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::tables::{RowKey, TableRules};
use worldmesh_game::{Found, Lookup, Setup};

use crate::sql::{Access, Database, Queries, Result};
pub use conform::{Rewritten, UnfitTable, try_all};
pub use jobs::{ClaimedJob, JobEnd};
pub use session_facts::SessionFacts;
pub use sweep::{Sweep, Swept};
pub use watches::WatchedRecord;
pub use writes::{CheckedWrites, StoredData};

pub trait SharedData: Database {
    /// Brings each table's rows and indexes up to this build. Returns the tables whose rows do not fit it. The rows of a patched table are
    /// left to [`Self::rewrite_rows`].
    fn conform_tables(&mut self, setup: &Setup) -> Result<Vec<UnfitTable>> {
        let mut unfit = Vec::new();
        for table in &setup.world.rules.tables {
            unfit.extend(conform::conform(self, &setup.game, table)?.err());
        }
        Ok(unfit)
    }

    /// Goes on with the table that has that id. Without a shard to hold meanwhile, it only looks whether another has finished.
    fn rewrite_rows(
        &mut self,
        setup: &Setup,
        table: u64,
        after: RowKey,
        fence: Option<(Shard, Term)>,
    ) -> Result<Rewritten> {
        let table = setup.world.rules.table(table).expect("the setup has that table");
        match fence {
            _ if self.has_conformed(table)? => Ok(Rewritten::All),
            Some(_) => conform::rewrite_next(self, &setup.game, table, after, fence),
            None => Ok(Rewritten::ByAnother),
        }
    }

    /// Whether all the table's rows are as this build declares them.
    fn has_conformed(&mut self, table: &TableRules) -> Result<bool> {
        conform::has_conformed(self, table)
    }

    fn look_up(&mut self, lookup: &Lookup) -> Result<Found> {
        self.within(Access::Snapshot, |db| match lookup {
            Lookup::Rows(read) => reading::read(db, read),
            Lookup::RowsByKey(table, keys) => {
                rows::fields_of(db, *table, keys).map(Found::RowsByKey)
            }
            Lookup::PlayerNamed(name) => names::find(db, name).map(Found::Player),
            Lookup::Names(ids) => {
                ids.iter().map(|&id| names::of(db, id)).collect::<Result<_>>().map(Found::Names)
            }
            Lookup::Places(..) => unreachable!("object servers know where players are"),
        })
    }

    fn name_player(&mut self, id: EntityId, name: &str) -> Result<()> {
        names::set(self, id, name)
    }

    fn load_watched(&mut self, id: EntityId, tables: &[u64]) -> Result<WatchedRecord> {
        self.within(Access::Snapshot, |db| watches::load(db, id, tables))
    }

    fn load_session_facts(&mut self, player: EntityId) -> Result<SessionFacts> {
        session_facts::load(self, player)
    }

    /// Turns the timers that are due into mail, and claims the jobs that are.
    fn sweep(&mut self, sweep: &Sweep) -> Result<Swept> {
        sweep::sweep(self, sweep)
    }

    fn end_job(&mut self, end: &JobEnd) -> Result<()> {
        self.within(Access::Write, |db| jobs::end(db, end))
    }
}

impl<D: Database + ?Sized> SharedData for D {}
