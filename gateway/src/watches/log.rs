//! A watched record's fields and rows, in the order of their last changes.
//!
//! A client's place in it is one number. So a slow client costs no memory, and skips what has since been replaced.

use std::collections::{BTreeMap, VecDeque};

use worldmesh_base::table::Table;
use worldmesh_protocol::WatchNote;
use worldmesh_protocol::fields::Payload;

/// A client that is further behind than so many removed rows starts afresh.
const MAX_REMOVALS: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Item {
    Field(&'static str),
    /// By its table and its key.
    Row(&'static str, Vec<u8>),
}

#[derive(Default)]
pub struct ChangeLog {
    /// Each with the number of its last change.
    numbers: Table<Item, u64>,
    /// A row that has been removed has no value.
    changes: BTreeMap<u64, (Item, Option<Payload>)>,
    last: u64,
    removals: VecDeque<u64>,
    /// The number of the last removal that has been forgotten.
    forgotten: u64,
}

/// How far one client has come.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    told: u64,
    /// The log's last number when the client began. It never had a row that was removed before.
    began: u64,
}

impl ChangeLog {
    pub fn set(&mut self, item: Item, value: Option<Payload>) {
        let number = self.numbers.get(&item);
        if number.and_then(|number| self.changes[number].1.as_ref()) == value.as_ref() {
            return;
        }
        self.last += 1;
        if let Some(earlier) = self.numbers.insert(item.clone(), self.last) {
            self.changes.remove(&earlier);
        }
        self.removals.extend(value.is_none().then_some(self.last));
        self.changes.insert(self.last, (item, value));
        if self.removals.len() > MAX_REMOVALS
            && let Some(oldest) = self.removals.pop_front()
            && let Some((item, _)) = self.changes.remove(&oldest)
        {
            self.numbers.swap_remove(&item);
            self.forgotten = oldest;
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Item> {
        self.numbers.keys().filter(|item| matches!(item, Item::Row(..)))
    }

    pub fn begin(&self) -> Place {
        Place { told: 0, began: self.last }
    }

    /// Whether that client may have a row whose removal it can no longer be told.
    pub fn has_lost(&self, place: Place) -> bool {
        place.told.max(place.began) < self.forgotten
    }

    /// Absent once the client has been told all.
    pub fn next(&self, place: &mut Place) -> Option<WatchNote> {
        for (&number, (item, value)) in self.changes.range(place.told + 1..) {
            place.told = number;
            match (item, value.clone()) {
                (Item::Field(name), Some(value)) => {
                    return Some(WatchNote::Field((*name).into(), value));
                }
                (Item::Row(table, key), fields) if fields.is_some() || number > place.began => {
                    return Some(WatchNote::Row {
                        table: (*table).into(),
                        key: key.clone(),
                        fields,
                    });
                }
                _ => {}
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use worldmesh_protocol::fields::PayloadInternals;

    use super::*;

    fn row(key: usize) -> Item {
        Item::Row("members", key.to_be_bytes().into())
    }

    fn value(number: u8) -> Option<Payload> {
        Some(Payload::from_bytes(vec![number]))
    }

    #[test]
    fn a_slow_client_gets_each_row_once_as_it_is_now_and_none_that_it_never_had() {
        let mut log = ChangeLog::default();
        for (key, value) in [(1, value(1)), (2, value(1)), (2, None)] {
            log.set(row(key), value);
        }
        let mut place = log.begin();
        for (key, value) in [(1, value(2)), (3, value(1)), (1, value(3)), (3, value(1))] {
            log.set(row(key), value);
        }
        let told = std::iter::from_fn(|| match log.next(&mut place)? {
            WatchNote::Row { key, fields, .. } => Some((key[7], fields)),
            other => panic!("{other:?}"),
        });
        assert_eq!(Vec::from_iter(told), [(3, value(1)), (1, value(3))]);
    }

    #[test]
    fn removed_rows_are_forgotten_and_only_a_client_that_has_missed_one_starts_afresh() {
        let mut log = ChangeLog::default();
        let [slow, mut quick] = [log.begin(); 2];
        for key in 0..2 * MAX_REMOVALS {
            log.set(row(key), value(1));
            log.set(row(key), None);
            while log.next(&mut quick).is_some() {}
        }
        assert_eq!(log.rows().count(), MAX_REMOVALS);
        assert_eq!(
            [slow, quick, log.begin()].map(|place| log.has_lost(place)),
            [true, false, false]
        );
    }
}
