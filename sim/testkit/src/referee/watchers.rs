//! Checks that each client comes to see of the records that it watches what the store has, and no more.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use worldmesh_base::id::EntityId;
use worldmesh_client::Session;
use worldmesh_game::RuleData;
use worldmesh_protocol::fields::{Audience, PayloadInternals};
use worldmesh_store::{SharedData, SqliteStore, Store};

use crate::Simulation;

/// The game goes on meanwhile. So a difference counts only if it is the same at each of so many looks.
const LOOKS: usize = 6;
const INTERVAL: Duration = Duration::from_millis(400);
const READABLE: &str = "a store in memory can be read";

/// Each a record, and a line about it.
type Facts = BTreeSet<(EntityId, String)>;

impl Simulation {
    /// Runs for up to two seconds, and returns the first difference that lasts.
    pub fn check_watchers(&mut self) -> Option<String> {
        let mut lasting = self.watchers_differences();
        for _ in 1..LOOKS {
            lasting.first()?;
            self.run_for(INTERVAL);
            lasting = &lasting & &self.watchers_differences();
        }
        lasting.pop_first()
    }

    fn watchers_differences(&mut self) -> BTreeSet<String> {
        let rules = &self.setup.world.rules;
        let mut differences = BTreeSet::new();
        let clients = self.clients.values().filter(|client| client.is_connected);
        for session in clients.filter_map(|client| client.connection.session()) {
            let player = session.me().id;
            let stored = stored_facts(&mut self.store, rules, player);
            let seen = seen_facts(session, rules);
            let missing = stored.difference(&seen).map(|fact| ("lacks", fact));
            for (how, (record, fact)) in
                missing.chain(seen.difference(&stored).map(|fact| ("still has", fact)))
            {
                differences
                    .insert(format!("the client of {player} {how} {fact} of the record {record}"));
            }
        }
        differences
    }
}

fn stored_facts(store: &mut SqliteStore, rules: &RuleData, player: EntityId) -> Facts {
    let mut facts = Facts::new();
    for (record, _) in store.load_session_facts(player).expect(READABLE).watches {
        let audience = if record == player { Audience::Owner } else { Audience::Everyone };
        facts.insert((record, "the watch".into()));
        let fields =
            store.load_record(record).expect(READABLE).expect("a watched record is stored").fields;
        if let Value::Object(fields) =
            fields.seen_by(audience, rules.record_fields(record)).to_json()
        {
            facts.extend(
                fields.into_iter().map(|(name, value)| (record, format!("`{name}` as {value}"))),
            );
        }
        for table in rules.tables.iter().filter(|table| table.audience() >= audience) {
            let rows = store.load_watched(record, &[table.id()]).expect(READABLE).rows;
            let seen = rows
                .into_iter()
                .filter_map(|row| Some(row.fields?.seen_by(audience, table.fields.declared)));
            facts.extend(
                seen.map(|row| (record, format!("the `{}` {}", table.name, row.to_json()))),
            );
        }
    }
    facts
}

fn seen_facts(session: &Session, rules: &RuleData) -> Facts {
    let mut facts = Facts::new();
    for (record, watched) in session.all_watched() {
        facts.insert((record, "the watch".into()));
        for field in rules.record_fields(record).iter().filter(|field| field.is_durable) {
            let value = watched.field::<Value>(field.name);
            facts.extend(value.map(|value| (record, format!("`{}` as {value}", field.name))));
        }
        for table in &rules.tables {
            facts.extend(
                watched
                    .rows_in(table.name)
                    .map(|row| (record, format!("the `{}` {}", table.name, row.to_json()))),
            );
        }
    }
    facts
}
