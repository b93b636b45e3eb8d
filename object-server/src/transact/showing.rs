//! Shows a record as it was last committed: to its player's client and body, and to the gateways of its watchers.

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_cluster::message::ToGateway;
use worldmesh_cluster::watch::{WatchNews, WatchedChanges, WatchedRow};
use worldmesh_game::{RuleData, Writes};
use worldmesh_protocol::fields::{Audience, pack};
use worldmesh_store::{Request, StoreError, WatchedRecord};

use super::Transactions;
use crate::env::{Effect, Env};

/// Keeps one message well under the limit, however large the rows.
const ROWS_IN_A_MESSAGE: usize = 256;

/// The row without the fields that no client sees.
fn seen(rules: &RuleData, row: WatchedRow) -> Option<WatchedRow> {
    let table = rules.table(row.table).filter(|table| table.audience() > Audience::Server)?;
    let fields = row.fields.map(|fields| fields.seen_by(Audience::Owner, table.fields.declared));
    Some(WatchedRow { fields, ..row })
}

/// What the record's watchers are to be told of those writes.
pub fn watched_changes(rules: &RuleData, record: EntityId, writes: &Writes) -> WatchedChanges {
    let rows =
        writes.rows.values().filter(|write| write.key.owner() == record).filter_map(|write| {
            let fields = write.row.as_ref().map(|row| row.fields.clone());
            seen(
                rules,
                WatchedRow { table: write.table, key: write.key.without_owner().into(), fields },
            )
        });
    let watchers = writes.watches.iter().filter(|&(&(watched, _), _)| watched == record);
    WatchedChanges {
        rows: rows.collect(),
        watchers: watchers.map(|(&(_, player), &watches)| (player, watches)).collect(),
    }
}

impl Transactions {
    /// The gateway passes on the fields that have changed.
    pub(super) fn show_record(&self, env: &mut Env<'_>, id: EntityId) {
        let queue = &self.queues[&id];
        let (Some(session), Some(snapshot)) = (queue.session, queue.lock.snapshot()) else {
            return;
        };
        let rules = &env.setup.world.rules;
        env.emit(Effect::RecordChanged(id, snapshot.content.fields.clone()));
        let visible = Audience::Owner.sees(rules.record);
        if visible == 0 {
            return;
        }
        let record = env.setup.record(id, &snapshot.content.fields);
        match record.and_then(|record| pack(&record, &rules.record_numbers, visible)) {
            Ok(packed) => env
                .cx
                .send(session.gateway, ToGateway::RecordFields { client: session.client, packed }),
            Err(error) => tracing::error!(entity = %id, %error, "cannot show a record"),
        }
    }

    /// Without a revision before, only the fields are news.
    pub(super) fn show_watchers(
        &self,
        env: &mut Env<'_>,
        id: EntityId,
        before: Option<u64>,
        changes: WatchedChanges,
    ) {
        self.show_gateways(env, &self.queues[&id].subscribers, id, before, changes);
    }

    fn show_gateways(
        &self,
        env: &mut Env<'_>,
        gateways: &[ProcessId],
        id: EntityId,
        before: Option<u64>,
        changes: WatchedChanges,
    ) {
        let Some(snapshot) = self.queues[&id].lock.snapshot().filter(|_| !gateways.is_empty())
        else {
            return;
        };
        let news = WatchNews::Changed {
            revisions: [before.unwrap_or(snapshot.revision), snapshot.revision],
            fields: snapshot
                .content
                .fields
                .seen_by(Audience::Owner, env.setup.world.rules.record_fields(id)),
            changes,
        };
        for &gateway in gateways {
            env.cx.send(gateway, ToGateway::Watched(id, news.clone()));
        }
    }

    /// Without a number, the gateway's subscription ends.
    pub fn subscribe(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        gateway: ProcessId,
        subscription: Option<u64>,
    ) {
        let subscribers = &mut self.mark_ready(id).subscribers;
        subscribers.retain(|&other| other != gateway);
        let Some(subscription) = subscription else { return };
        subscribers.push(gateway);
        let tables =
            env.setup.world.rules.tables.iter().filter(|table| table.audience() > Audience::Server);
        env.ask_store(Request::LoadWatched(
            id,
            tables.map(|table| table.id()).collect(),
            (gateway, subscription),
        ));
        self.show_gateways(env, &[gateway], id, None, WatchedChanges::default());
        self.pass_lock_on(env, id);
    }

    pub fn note_watched_loaded(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        (gateway, subscription): (ProcessId, u64),
        loaded: Result<WatchedRecord, StoreError>,
    ) {
        let Ok(WatchedRecord { revision, watchers, rows }) = loaded.inspect_err(
            |error| tracing::error!(entity = %id, %error, "cannot load a watched record"),
        ) else {
            return env
                .cx
                .send(gateway, ToGateway::Watched(id, WatchNews::Failed { subscription }));
        };
        let rules = &env.setup.world.rules;
        let mut rows = rows.into_iter().filter_map(|row| seen(rules, row)).peekable();
        let mut watchers = Vec::from_iter(watchers.into_iter().map(|player| (player, true)));
        loop {
            let some = rows.by_ref().take(ROWS_IN_A_MESSAGE).collect();
            let part = WatchedChanges { rows: some, watchers: std::mem::take(&mut watchers) };
            let is_last = rows.peek().is_none();
            env.cx.send(
                gateway,
                ToGateway::Watched(id, WatchNews::Stored { subscription, revision, part, is_last }),
            );
            if is_last {
                return;
            }
        }
    }

    pub fn forget_dead_subscribers(&mut self, env: &Env<'_>) {
        for (&id, queue) in &mut self.queues {
            if queue
                .subscribers
                .extract_if(.., |gateway| env.cx.directory.is_dead(*gateway))
                .count()
                > 0
            {
                self.ready.push_back(id);
            }
        }
    }
}
