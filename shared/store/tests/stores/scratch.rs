//! A database of a test's own, on the server that `WORLDMESH_TEST_POSTGRES` names.

use worldmesh_store::PostgresStore;
use worldmesh_transport::random_bytes;

pub struct Scratch {
    pub url: String,
    name: String,
    server: PostgresStore,
}

impl Scratch {
    pub fn create() -> Self {
        let url = std::env::var("WORLDMESH_TEST_POSTGRES").expect("scripts/with-postgres sets it");
        let mut server = PostgresStore::open(&url).expect("the server answers");
        let name = format!("test_{:x}", u64::from_le_bytes(random_bytes()));
        server.batch(&format!("CREATE DATABASE {name}")).expect("a database can be made");
        let (place, options) = url.split_once('?').unwrap_or((&url, ""));
        let (host, _) = place.rsplit_once('/').expect("the URL names a database");
        Self { url: format!("{host}/{name}?{options}"), name, server }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.server.batch(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}
