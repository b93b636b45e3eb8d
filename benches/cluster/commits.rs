//! Transactions of two records each, through one object server into SQLite with full syncing.

use std::time::{Duration, Instant};

use worldmesh::client::{Connector, Event, Invitation};
use worldmesh::{
    BodyHooks, EntityId, Fields, Game, Kind, NewPlayer, Outcome, RecordHooks, Rules, SettingError,
    Spawn, Transaction,
};

use crate::harness::{Cluster, game};

const PLAYERS: u64 = 250;
/// Each player keeps so many requests open. They wait for each other, since they share their records.
const OPEN_REQUESTS: usize = 12;
const WARM_UP: Duration = Duration::from_secs(2);
const SPAN: Duration = Duration::from_secs(8);
/// This program is also the cluster's, when this is set.
const AS_GAME: &str = "BENCH_IS_THE_BANK";

struct Bank;

#[derive(Default, Fields)]
struct Customer {}

#[derive(Default, Fields)]
struct Account {
    #[field(server, durable)]
    balance: i64,
}

impl BodyHooks<Bank> for Customer {}

impl RecordHooks<Bank> for Account {
    type Command = String;
    type Message = ();

    fn command(&mut self, transaction: &mut Transaction<'_, Bank>, payee: String) -> Outcome {
        transaction.open(EntityId::named(&payee))?.balance += 1;
        self.balance -= 1;
        Ok(())
    }
}

impl Game for Bank {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = Account;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(1.0).kind(Kind::of::<Customer>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new(Customer {}, player.random().point_in(bounds))
    }
}

pub fn serve_if_asked() {
    if std::env::var_os(AS_GAME).is_some() {
        worldmesh::run(Bank)
    }
}

pub fn run() {
    // On the disk that holds the build, since a temporary folder may be in memory.
    let home =
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("there is room for a directory");
    let program = std::env::current_exe().expect("this program has a file");
    let mut up = game(&program, home.path(), "up --nodes 1 --gateways 1 --object-servers 1");
    up.env(AS_GAME, "1");
    let cluster = Cluster::run(up, home);
    let invite = |player| {
        serde_json::from_value(cluster.change(
            "POST",
            "tickets",
            serde_json::json!({ "player": player }),
        ))
    };
    let invitations: Vec<Invitation> =
        (1..=PLAYERS).map(invite).collect::<Result<_, _>>().expect("they are invitations");
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime starts");
    let server = cluster.processes("object-server", "up").remove(0);
    let start = Instant::now() + WARM_UP;
    let cpu = crate::crowd::process_cpu(&server["pid"]);
    let committed: u64 = runtime.block_on(async {
        let connector = Connector::new(&invitations[0]).expect("a socket opens");
        let players =
            invitations.into_iter().map(|invitation| pay(connector.clone(), invitation, start));
        tokio::task::JoinSet::from_iter(players)
            .join_all()
            .await
            .into_iter()
            .map(|count| count.expect("it stays in"))
            .sum()
    });
    let cores = (crate::crowd::process_cpu(&server["pid"]) - cpu).div_duration_f64(WARM_UP + SPAN);
    println!(
        "commits: {:.0} transactions of two records a second, on {cores:.2} of a core",
        committed as f64 / SPAN.as_secs_f64()
    );
    assert!(cluster.get("cluster")["transactions"].as_u64() >= Some(committed));
}

/// Returns how many of its requests were answered with success within the span.
async fn pay(
    connector: Connector,
    invitation: Invitation,
    start: Instant,
) -> Result<u64, worldmesh::client::Error> {
    let mut client = connector.connect(&invitation).await?;
    let mut committed = 0;
    let payee = format!("shop {}", client.session().me().id);
    while Instant::now() < start + SPAN {
        while client.session().pending_requests() < OPEN_REQUESTS
            && client.session_mut().request(&payee).is_ok()
        {}
        client.exchange().await?;
        while let Some(event) = client.session_mut().poll_event() {
            committed += u64::from(
                matches!(event, Event::Answered { outcome: Ok(()), .. }) && Instant::now() >= start,
            );
        }
    }
    Ok(committed)
}
