//! A gateway's copy of one watched record, which all its clients share.

use worldmesh_base::id::EntityId;
use worldmesh_base::table::Set;
use worldmesh_cluster::watch::{WatchNews, WatchedChanges, WatchedRow};
use worldmesh_game::RuleData;
use worldmesh_protocol::fields::{Audience, FieldMap, Payload, PayloadInternals};

use super::log::{ChangeLog, Item};

/// Changes that wait for the store's part. With more, the subscription is made again.
const MAX_EARLY_CHANGES: usize = 4096;

pub struct Replica {
    id: EntityId,
    pub revision: u64,
    pub watchers: Set<EntityId>,
    /// What any watcher sees, and for a player's record what that player does.
    public: ChangeLog,
    private: Option<ChangeLog>,
    /// Present until a subscription has been answered in full. Meanwhile the copy stays as it was.
    loading: Option<Loading>,
}

#[derive(Default)]
struct Loading {
    subscription: u64,
    stored: WatchedChanges,
    /// Present once all the store's parts have come.
    revision: Option<u64>,
    changes: Vec<([u64; 2], WatchedChanges)>,
    fields: FieldMap,
}

/// The copy cannot go on from what it has, and must subscribe again.
pub struct Gap;

impl Replica {
    pub fn new(id: EntityId) -> Self {
        Self {
            id,
            revision: 0,
            watchers: Set::default(),
            public: ChangeLog::default(),
            private: id.is_player().then(ChangeLog::default),
            loading: Some(Loading::default()),
        }
    }

    pub fn await_subscription(&mut self, subscription: u64) {
        self.loading = Some(Loading { subscription, ..Loading::default() });
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn log_for(&self, watcher: EntityId) -> &ChangeLog {
        self.private.as_ref().filter(|_| watcher == self.id).unwrap_or(&self.public)
    }

    pub fn apply(&mut self, rules: &RuleData, news: WatchNews) -> Result<(), Gap> {
        match (news, &mut self.loading) {
            (WatchNews::Changed { revisions, fields, changes }, None) => {
                self.change(rules, revisions, changes)?;
                self.set_fields(rules, &fields);
            }
            (WatchNews::Changed { .. }, Some(loading))
                if loading.changes.len() == MAX_EARLY_CHANGES =>
            {
                return Err(Gap);
            }
            (WatchNews::Changed { revisions, fields, changes }, Some(loading)) => {
                loading.changes.push((revisions, changes));
                loading.fields = fields;
            }
            (WatchNews::Stored { subscription, revision, part, is_last }, Some(loading))
                if subscription == loading.subscription =>
            {
                loading.stored.rows.extend(part.rows);
                loading.stored.watchers.extend(part.watchers);
                loading.revision = is_last.then_some(revision);
            }
            (WatchNews::Failed { subscription }, Some(loading))
                if subscription == loading.subscription =>
            {
                return Err(Gap);
            }
            _ => {}
        }
        // The fields must be no older than the watchers, who may not have seen earlier ones.
        let is_whole = |loading: &mut Loading| {
            loading
                .revision
                .zip(loading.changes.last())
                .is_some_and(|(stored, ([_, newest], _))| *newest >= stored)
        };
        self.loading.take_if(is_whole).map_or(Ok(()), |loading| self.finish_loading(rules, loading))
    }

    fn finish_loading(
        &mut self,
        rules: &RuleData,
        Loading { stored, revision, changes, fields, .. }: Loading,
    ) -> Result<(), Gap> {
        let item_of =
            |row: &WatchedRow| Some(Item::Row(rules.table(row.table)?.name, row.key.clone()));
        let kept = Set::from_iter(stored.rows.iter().filter_map(item_of));
        for (_, log) in self.logs() {
            for gone in Vec::from_iter(log.rows().filter(|&item| !kept.contains(item)).cloned()) {
                log.set(gone, None);
            }
        }
        self.watchers.clear();
        self.revision = revision.expect("the store's parts have come");
        self.take_in(rules, stored);
        for (revisions, changes) in changes {
            self.change(rules, revisions, changes)?;
        }
        self.set_fields(rules, &fields);
        Ok(())
    }

    fn change(
        &mut self,
        rules: &RuleData,
        [before, after]: [u64; 2],
        changes: WatchedChanges,
    ) -> Result<(), Gap> {
        if after > self.revision {
            if before != self.revision {
                return Err(Gap);
            }
            self.revision = after;
            self.take_in(rules, changes);
        }
        Ok(())
    }

    fn logs(&mut self) -> impl Iterator<Item = (Audience, &mut ChangeLog)> {
        let private = self.private.as_mut().map(|log| (Audience::Owner, log));
        [(Audience::Everyone, &mut self.public)].into_iter().chain(private)
    }

    fn take_in(&mut self, rules: &RuleData, WatchedChanges { rows, watchers }: WatchedChanges) {
        for (player, watches) in watchers {
            if watches {
                self.watchers.insert(player);
            } else {
                self.watchers.swap_remove(&player);
            }
        }
        for WatchedRow { table, key, fields } in rows {
            let Some(table) = rules.table(table) else { continue };
            for (audience, log) in self.logs().filter(|&(audience, _)| table.audience() >= audience)
            {
                let seen =
                    fields.as_ref().map(|fields| fields.seen_by(audience, table.fields.declared));
                log.set(
                    Item::Row(table.name, key.clone()),
                    seen.map(|seen| Payload::from_bytes(seen.0)),
                );
            }
        }
    }

    fn set_fields(&mut self, rules: &RuleData, fields: &FieldMap) {
        let declared = rules.record_fields(self.id);
        for (name, value) in fields.entries().unwrap_or_default() {
            let Some(field) = declared.iter().find(|field| field.name == name) else { continue };
            for (_, log) in self.logs().filter(|&(audience, _)| field.audience >= audience) {
                log.set(Item::Field(field.name), Some(Payload::from_bytes(value.into())));
            }
        }
    }
}
