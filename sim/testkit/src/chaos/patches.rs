//! The patches that chaos makes and takes back, and what must hold of them afterwards.

use worldmesh_client::EntityId;
use worldmesh_edition::Source;
use worldmesh_game::Scripts;

use super::super::Simulation;

const FILES: [(&str, &str); 2] = [
    ("chaos-1.luau", include_str!("first-patch.luau")),
    ("chaos-2.luau", include_str!("second-patch.luau")),
];
const KEY: &str = r#"key = { "number" }"#;
const INDEX: &str = r#"indexes = { latest = { "tick descending" } }"#;
const SPAWNED: [(&str, usize); 2] = [("chaos_probe", 6), ("chaos_statue", 2)];

/// The game as it is, and with each of the files.
pub const LEVELS: usize = FILES.len() + 1;

impl Simulation {
    /// A build without scripts has a setting changed instead.
    pub(super) fn patch_to(&mut self, level: usize) -> Result<Vec<String>, String> {
        if !worldmesh_script::HAS_LUAU {
            let mut config = self.setup.config.clone();
            config.balance.migrations_per_second += 1;
            return self.begin_reload(Source::Settings(config.into()));
        }
        let mut scripts: Scripts = (*self.setup.world.assets.scripts).clone();
        scripts.0.retain(|name, _| FILES.iter().all(|(own, _)| own != name));
        for (name, text) in &FILES[..level] {
            let text = if level == 2 {
                text.replace(KEY, &format!("{KEY}, {INDEX}"))
            } else {
                text.to_string()
            };
            scripts.0.insert(name.to_string(), text);
        }
        self.begin_reload(Source::Scripts(scripts))
    }

    /// Each spawner has exactly its bodies while it is in force, and none otherwise.
    pub(super) fn miscounted_spawns(&mut self) -> Option<String> {
        let setup = self.setup.clone();
        let rules = &setup.world.rules;
        SPAWNED.into_iter().find_map(|(name, count)| {
            let kind = rules.kinds.iter().position(|kind| kind.name == name)?;
            let expected = if rules.kinds[kind].is_retired { 0 } else { count };
            let found =
                self.states().filter(|(_, state, _)| usize::from(state.kind.0) == kind).count();
            (found != expected)
                .then(|| format!("there are {found} of the kind `{name}`, and not {expected}"))
        })
    }

    /// The ledger's count has outlasted every patch, and every return.
    pub(super) fn check_ledger(&mut self) -> Option<String> {
        self.setup.world.rules.table_named("chaos_entry").ok()?;
        let id = EntityId::named_in("chaos_ledger", "one");
        let mut books = self.books();
        let record = books.record(id).expect("a store in memory can be read");
        let entries: usize = record.and_then(|it| it.get("entries")).unwrap_or(0);
        let rows = books.rows("chaos_entry", id).expect("a store in memory can be read").len();
        (rows != entries)
            .then(|| format!("a patch's record has counted {entries} of its {rows} rows"))
    }
}
