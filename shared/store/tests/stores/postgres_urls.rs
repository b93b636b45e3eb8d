//! The options of a URL, against the server that `scripts/with-postgres` starts. Its certificate is for its address alone.

use std::net::TcpListener;

use worldmesh_store::PostgresStore;

use crate::scratch::Scratch;

/// The parts of a scratch database's URL.
struct Place {
    login: String,
    port: String,
    database: String,
    /// With the authority, a client's certificate and the server's Unix socket.
    folder: String,
    _scratch: Scratch,
}

impl Place {
    fn new() -> Self {
        let scratch = Scratch::create();
        let parts = || {
            let (login, rest) =
                scratch.url.strip_prefix("postgres://")?.split_once("@127.0.0.1:")?;
            let (port, rest) = rest.split_once('/')?;
            let (database, authority) = rest.split_once("?sslrootcert=")?;
            Some([login, port, database, authority.strip_suffix("/ca.pem")?].map(String::from))
        };
        let [login, port, database, folder] = parts().expect("scripts/with-postgres has made it");
        Self { login, port, database, folder, _scratch: scratch }
    }

    /// `PORT` and `FOLDER` stand for those of the server.
    fn open(&self, hosts: &str, options: &str) -> Result<(), String> {
        let url = format!("postgres://{}@{hosts}/{}?{options}", self.login, self.database);
        let url = url.replace("PORT", &self.port).replace("FOLDER", &self.folder);
        PostgresStore::open(&url).map(drop).map_err(|error| error.to_string())
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_libpq_takes_is_taken() {
    let place = Place::new();
    for (hosts, options) in [
        ("localhost:PORT", "sslmode=verify-ca&sslrootcert=FOLDER/ca.pem"),
        ("localhost:PORT", "sslmode=require&sslrootcert=FOLDER/ca.pem"),
        ("127.0.0.1:PORT", "sslmode=verify-full&sslrootcert=FOLDER/server.pem"),
        (
            "127.0.0.1:PORT",
            "sslmode=prefer&gssencmode=disable&keepalives_count=5&tcp_user_timeout=9000",
        ),
        ("127.0.0.1:PORT", "sslmode=allow&target_session_attrs=primary"),
        (
            "127.0.0.1:PORT",
            "sslmode=prefer&target_session_attrs=prefer-standby&channel_binding=require",
        ),
        ("", "host=FOLDER&port=PORT&sslmode=require"),
    ] {
        assert_eq!(place.open(hosts, options), Ok(()), "{hosts} {options}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_failure_names_the_setting_that_would_serve() {
    let place = Place::new();
    for (hosts, options, advice) in [
        ("localhost:PORT", "sslrootcert=FOLDER/ca.pem", "`sslmode=verify-ca&sslrootcert=FILE`"),
        ("127.0.0.1:PORT", "sslmode=require", "`sslrootcert=FILE`"),
        ("127.0.0.1:PORT", "sslrootcert=system&hostaddr=127.0.0.1", "`sslrootcert=FILE`"),
        ("127.0.0.1:PORT", "sslmode=verify-ca&sslrootcert=FOLDER/client.pem", "`sslrootcert=FILE`"),
        ("127.0.0.1:PORT", "sslmode=prefer&target_session_attrs=standby", "not a standby"),
        (
            "127.0.0.1:PORT",
            "sslmode=prefer&options=-cdefault_transaction_read_only%3Don",
            "`target_session_attrs=any`",
        ),
    ] {
        let error = place.open(hosts, options).unwrap_err();
        assert!(error.contains(advice), "{hosts} {options}: {error}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_client_signs_in_with_its_certificate() {
    let place = Place { login: "certified".into(), ..Place::new() };
    let server = std::env::var("WORLDMESH_TEST_POSTGRES").unwrap();
    PostgresStore::open(&server)
        .unwrap()
        .batch("DROP ROLE IF EXISTS certified; CREATE ROLE certified LOGIN SUPERUSER")
        .unwrap();
    let trust = "sslrootcert=FOLDER/ca.pem";
    assert!(place.open("127.0.0.1:PORT", trust).unwrap_err().contains("client certificate"));
    let identity = format!("{trust}&sslcert=FOLDER/client.pem&sslkey=FOLDER/client.key");
    assert_eq!(place.open("127.0.0.1:PORT", &identity), Ok(()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_takes_the_connection_and_says_nothing_is_passed_over() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let hosts = format!("{},127.0.0.1:PORT", silent.local_addr().unwrap());
    assert_eq!(Place::new().open(&hosts, "sslrootcert=FOLDER/ca.pem"), Ok(()));
}
