//! Holds the store to what the bots saw: each purse, each transaction, and the totals.

use std::collections::{BTreeMap, BTreeSet};

use worldmesh::EntityId;
use worldmesh::testing::{Audit, Books, BooksError, LogEntry, Values};

use super::Observations;
use crate::purse::{Goods, Item, Ware};

/// What `starter/bounty.luau` pays, and for how many wolves.
const BOUNTY: u64 = 50;
const WOLVES_FOR_A_BOUNTY: f64 = 3.0;

pub fn audit(observations: &Observations, books: &mut Books<'_>) -> Result<Audit, BooksError> {
    let mut auditor = Auditor::default();
    let mut entries = BTreeMap::new();
    let mut expected = Goods::default();
    let mut stored = Goods::default();
    for (&player, (since, start)) in &observations.starts {
        let mut log = books.transactions(player)?;
        log.retain(|entry| entry.tick >= *since && entry.hook != "login");
        let purse = goods(&books.record(player)?.unwrap_or_default());
        auditor.check_history(player, start, &log, &purse);
        add(&mut expected, start.clone());
        add(&mut stored, purse);
        entries.extend(log.into_iter().map(|entry| (entry.sequence, entry)));
    }
    for entry in entries.values() {
        auditor.check_entry(entry, observations, &mut expected);
    }

    let logged: BTreeSet<_> = entries.values().map(|entry| entry.request).collect();
    let lost = observations
        .acknowledged
        .difference(&logged)
        .map(|request| format!("request {request} was acknowledged, and is not in the log"));
    let unpaid = observations.looted.iter().filter(|item| !auditor.picked_up.contains(item));
    let unpaid: Vec<_> =
        unpaid.map(|item| format!("{item:?} was looted, and reached no purse")).collect();
    let mut audit = auditor.audit;
    audit.errors.extend(lost.chain(unpaid));

    expected.items.sort();
    stored.items.sort();
    if stored.gold != expected.gold {
        audit
            .errors
            .push(format!("the store has {} gold, and should have {}", stored.gold, expected.gold));
    }
    if stored.items != expected.items {
        audit.errors.push(format!(
            "the store's {} items are not the {} that it should have",
            stored.items.len(),
            expected.items.len()
        ));
    }
    audit
        .counts
        .extend([("gold".into(), stored.gold), ("items".into(), stored.items.len() as u64)]);
    Ok(audit)
}

#[derive(Default)]
struct Auditor {
    audit: Audit,
    picked_up: BTreeSet<Item>,
}

impl Auditor {
    /// Each entry must begin where the one before it ended, and the last must end at the stored purse.
    fn check_history(&mut self, player: EntityId, start: &Goods, log: &[LogEntry], stored: &Goods) {
        let mut purse = start.clone();
        for entry in log {
            for party in entry.parties.iter().filter(|party| party.id == player) {
                if overlaid(&purse, &party.before) != purse {
                    self.audit.errors.push(format!(
                        "transaction {} did not start from the purse that {player} had",
                        entry.sequence
                    ));
                }
                purse = overlaid(&purse, &party.after);
            }
        }
        if purse != *stored {
            self.audit
                .errors
                .push(format!("the stored purse of {player} is not what its transactions left"));
        }
    }

    /// Only a pickup or the starter scripts' bounty may add to the totals, and only a potion that is drunk may leave them.
    fn check_entry(&mut self, entry: &LogEntry, observations: &Observations, totals: &mut Goods) {
        let (gold, gained, lost) = net_change(entry);
        let (what, is_sound) = match (
            entry.hook.as_str(),
            entry.parties.as_slice(),
            gained.as_slice(),
            lost.as_slice(),
        ) {
            ("message", [_], &[item], []) => {
                let seen = observations.drops.get(&item).copied();
                add(totals, Goods { gold: seen.unwrap_or(0), items: gained });
                ("pickups", self.picked_up.insert(item) && seen.map(i128::from) == Some(gold))
            }
            ("command", [_], [], &[potion]) => {
                totals.items.retain(|item| *item != potion);
                ("potions", gold == 0 && potion.ware == Ware::Potion)
            }
            ("command", [one, other], [], []) => {
                self.count(
                    "trades_across_object_servers",
                    one.object_server != other.object_server,
                );
                ("trades", gold == 0)
            }
            ("message", [hunter], [], []) if wolves_slain(&hunter.after) > 0.0 => {
                let slain = wolves_slain(&hunter.before) + 1.0;
                let due = if slain % WOLVES_FOR_A_BOUNTY == 0.0 { BOUNTY } else { 0 };
                totals.gold += due;
                ("wolves", gold == i128::from(due) && wolves_slain(&hunter.after) == slain)
            }
            (.., [], []) => ("others", gold == 0),
            _ => ("others", false),
        };
        self.count(what, true);
        self.audit.transactions += u64::from(matches!(what, "pickups" | "trades"));
        if !is_sound {
            self.audit
                .errors
                .push(format!("transaction {} ({what}) has made or lost goods", entry.sequence));
        }
    }

    fn count(&mut self, name: &str, counts: bool) {
        *self.audit.counts.entry(name.into()).or_default() += u64::from(counts);
    }
}

/// The gold and the items that all its purses together have gained, and the items that they have lost.
fn net_change(entry: &LogEntry) -> (i128, Vec<Item>, Vec<Item>) {
    let mut before = Goods::default();
    let mut after = Goods::default();
    for party in &entry.parties {
        add(&mut before, goods(&party.before));
        add(&mut after, goods(&party.after));
    }
    before.items.retain(|item| {
        after
            .items
            .iter()
            .position(|kept| kept == item)
            .map(|place| after.items.remove(place))
            .is_none()
    });
    (i128::from(after.gold) - i128::from(before.gold), after.items, before.items)
}

fn wolves_slain(values: &Values) -> f64 {
    values.get("wolves_slain").unwrap_or(0.0)
}

fn goods(values: &Values) -> Goods {
    overlaid(&Goods::default(), values)
}

fn overlaid(purse: &Goods, values: &Values) -> Goods {
    Goods {
        gold: values.get("gold").unwrap_or(purse.gold),
        items: values.get("items").unwrap_or_else(|| purse.items.clone()),
    }
}

fn add(total: &mut Goods, more: Goods) {
    total.gold += more.gold;
    total.items.extend(more.items);
}
