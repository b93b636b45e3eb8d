//! The records that this gateway's clients watch. It subscribes once to each, and each client reads at its own pace.

mod log;
mod replica;

use std::time::Duration;

use worldmesh_base::id::{ClientId, EntityId};
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_cluster::watch::WatchNews;
use worldmesh_game::RuleData;
use worldmesh_protocol::{MAX_WATCHES, Note, WatchNote};

use crate::pending_notes::PendingNotes;
use log::Place;
use replica::{Gap, Replica};

const RETRY_DELAY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Watches {
    records: Table<EntityId, Subscribed>,
    by_client: Table<ClientId, Table<EntityId, Watch>>,
    last_subscription: u64,
    /// The records that have changed in this tick, and the clients that may have something to be told.
    changed: Set<EntityId>,
    behind: Set<ClientId>,
    retries: Table<EntityId, Time>,
}

struct Subscribed {
    replica: Replica,
    clients: Set<ClientId>,
}

/// One client's.
#[derive(Default)]
struct Watch {
    /// The copy must have this revision before it can tell that the player is no watcher.
    revision: u64,
    /// Absent until the client has been told that it has begun.
    place: Option<Place>,
    is_ready: bool,
}

impl Watches {
    pub fn note_watchable(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        record: EntityId,
        revision: u64,
    ) {
        let watches = self.by_client.entry(client).or_default();
        let watch = watches.entry(record).or_default();
        watch.revision = watch.revision.max(revision);
        // A commit that was in doubt may never have given its watch, whose revision then never comes.
        let oldest_doubtful =
            watches.iter().find(|(_, watch)| watch.place.is_none()).map(|(&record, _)| record);
        let surplus = oldest_doubtful.filter(|_| watches.len() > 2 * MAX_WATCHES);

        let is_new = !self.records.contains_key(&record);
        let new = || Subscribed { replica: Replica::new(record), clients: Set::default() };
        self.records.entry(record).or_insert_with(new).clients.insert(client);
        self.behind.insert(client);
        if is_new {
            self.subscribe(cx, record);
        }
        if let Some(surplus) = surplus {
            self.by_client[&client].shift_remove(&surplus);
            self.leave(cx, client, surplus);
        }
    }

    fn subscribe(&mut self, cx: &mut Context, record: EntityId) {
        self.last_subscription += 1;
        self.retries.swap_remove(&record);
        self.records[&record].replica.await_subscription(self.last_subscription);
        cx.send_to_owner(
            record,
            ToObjectServer::Watch { record, subscription: Some(self.last_subscription) },
        );
    }

    fn leave(&mut self, cx: &mut Context, client: ClientId, record: EntityId) {
        let clients = &mut self.records[&record].clients;
        clients.swap_remove(&client);
        if clients.is_empty() {
            self.records.swap_remove(&record);
            self.retries.swap_remove(&record);
            cx.send_to_owner(record, ToObjectServer::Watch { record, subscription: None });
        }
    }

    pub fn forget_client(&mut self, cx: &mut Context, client: ClientId) {
        self.behind.swap_remove(&client);
        for (record, _) in self.by_client.swap_remove(&client).unwrap_or_default() {
            self.leave(cx, client, record);
        }
    }

    pub fn note_news(&mut self, cx: &Context, rules: &RuleData, record: EntityId, news: WatchNews) {
        let Some(Subscribed { replica, .. }) = self.records.get_mut(&record) else { return };
        match replica.apply(rules, news) {
            Ok(()) => _ = self.changed.insert(record),
            Err(Gap) => {
                replica.await_subscription(0);
                self.retries.entry(record).or_insert(cx.now + RETRY_DELAY);
            }
        }
    }

    /// A new owner knows nothing of its records' subscribers.
    pub fn subscribe_again(
        &mut self,
        cx: &mut Context,
        has_moved: impl Fn(&Context, EntityId) -> bool,
    ) {
        for record in
            Vec::from_iter(self.records.keys().copied().filter(|&record| has_moved(cx, record)))
        {
            self.subscribe(cx, record);
        }
    }

    /// Whether the client has been told that it watches that record.
    pub fn is_watcher(&self, client: ClientId, record: EntityId) -> bool {
        let watch = self.by_client.get(&client).and_then(|watches| watches.get(&record));
        watch.is_some_and(|watch| watch.place.is_some())
    }

    /// Once a tick. Returns the clients for which [`Self::tell`] is to be called.
    pub fn advance(&mut self, cx: &mut Context) -> Set<ClientId> {
        for (record, _) in Vec::from_iter(self.retries.extract_if(.., |_, due| cx.now >= *due)) {
            self.subscribe(cx, record);
        }
        for record in self.changed.drain(..) {
            self.behind.extend(self.records.get(&record).into_iter().flat_map(|it| &it.clients));
        }
        std::mem::take(&mut self.behind)
    }

    /// Gives the client as much of what it has yet to be told as `notes` has room for.
    pub fn tell(
        &mut self,
        cx: &mut Context,
        rules: &RuleData,
        (client, player): (ClientId, EntityId),
        notes: &mut PendingNotes,
    ) {
        let Some(watches) = self.by_client.get_mut(&client) else { return };
        let mut ended = Vec::new();
        for (place, (&record, watch)) in watches.iter_mut().enumerate() {
            let replica = &self.records[&record].replica;
            if replica.is_loading() {
                continue;
            } else if !replica.watchers.contains(&player) {
                if watch.place.take().is_some() {
                    notes.add_watched(Note::Watched(record, WatchNote::Ended));
                }
                ended.extend((replica.revision >= watch.revision).then_some(record));
            } else if !watch.catch_up(
                replica,
                (record, rules.record_kind_name(record)),
                player,
                notes,
            ) {
                // The next record goes first next time, so that a busy one starves no other.
                let last = watches.len() - 1;
                watches.move_index(place, last);
                self.behind.insert(client);
                break;
            }
        }
        for record in ended {
            self.by_client[&client].shift_remove(&record);
            self.leave(cx, client, record);
        }
    }

    pub fn check_invariants(&self) {
        let watches: usize = self.by_client.values().map(Table::len).sum();
        assert_eq!(
            watches,
            self.records.values().map(|it| it.clients.len()).sum::<usize>(),
            "each watch has its record"
        );
    }
}

impl Watch {
    /// False if there was no room for all.
    fn catch_up(
        &mut self,
        replica: &Replica,
        (record, kind): (EntityId, &str),
        player: EntityId,
        notes: &mut PendingNotes,
    ) -> bool {
        let log = replica.log_for(player);
        while notes.has_room_for_watched() {
            let note = match &mut self.place {
                Some(place) if !log.has_lost(*place) => match log.next(place) {
                    Some(note) => note,
                    None if std::mem::replace(&mut self.is_ready, true) => return true,
                    None => WatchNote::Ready,
                },
                place => {
                    *place = Some(log.begin());
                    self.is_ready = false;
                    WatchNote::Begun(kind.into())
                }
            };
            notes.add_watched(Note::Watched(record, note));
        }
        false
    }
}
