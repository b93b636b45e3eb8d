//! A search among 1,000,000 characters, and the first page of a long history, by the admin API.
//!
//! It fills a SQLite store itself. Under `scripts/with-postgres`, `backup` and `restore` move that there too.

use std::time::Instant;

use worldmesh::Random;
use worldmesh_store::{Access, Database, Search, SqliteStore, Store, StoreError};

use crate::harness::Cluster;
use crate::own_game;
use crate::samples::{ANN, BOB, commit, found};

const CHARACTERS: u64 = 1_000_000;
const SAMPLES: usize = 21;
const SYLLABLES: [&str; 16] = [
    "an", "bel", "cor", "dra", "el", "fin", "gor", "ha", "is", "jo", "ka", "lin", "mö", "nar",
    "or", "thé",
];

fn fill(store: &mut SqliteStore) -> Result<(), StoreError> {
    found(store)?;
    for (id, length) in [(ANN, 100), (BOB, 100_000)] {
        let entry =
            |revision| commit(u128::from(id.0 << 32 | revision), &[(id, revision)], revision as u8);
        store.commit(&Vec::from_iter((0..length).map(entry)))?;
    }
    let mut random = Random::seeded(1);
    let ids = Vec::from_iter(100..100 + CHARACTERS);
    store.begin(Access::Plain)?;
    for ids in ids.chunks(1000) {
        let rows = ids.iter().map(|id| {
            let name = String::from_iter(
                (0..4).map(|_| SYLLABLES[random.bits() as usize % SYLLABLES.len()]),
            );
            format!("({id}, {id}, 0, '{name}{}')", id % 1000)
        });
        let rows = Vec::from_iter(rows).join(", ");
        store.run(
            &format!("INSERT INTO characters (id, account, place, name) VALUES {rows}"),
            Vec::new(),
        )?;
    }
    store.index_all_names()?;
    store.finish()
}

pub fn run() {
    let home = own_game::home();
    let path = home.path().join("filled.sqlite");
    SqliteStore::open(&path)
        .and_then(|mut store| fill(&mut store))
        .expect("there is room for the store");
    let cluster = own_game::up("bank", home, &format!("--set store.url=sqlite:{}", path.display()));
    measure("SQLite", &cluster);
    #[cfg(feature = "postgres")]
    if std::env::var_os("WORLDMESH_TEST_POSTGRES").is_some() {
        let database = crate::scratch::Scratch::create();
        measure("PostgreSQL", &own_game::move_to("bank", &cluster, &database.url));
    }
}

fn measure(store: &str, cluster: &Cluster) {
    for route in [
        "players?name=a",
        "players?name=CORDRAFINJO77",
        "players?name=anananananan",
        "entities/1/history",
        "entities/2/history",
    ] {
        let mut found = 0;
        let mut times = [(); SAMPLES].map(|()| {
            let start = Instant::now();
            found = cluster.list(route).len();
            start.elapsed()
        });
        times.sort();
        println!(
            "desk, {store}: {route} gives {found} in {:.1?}, and at worst {:.1?}",
            times[SAMPLES / 2],
            times[SAMPLES - 1]
        );
    }
}
