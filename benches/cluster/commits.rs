//! Transactions of two records each, through one object server into SQLite with full syncing, or into PostgreSQL.

use std::time::{Duration, Instant};

use worldmesh::client::{Connector, Event, Invitation};
use worldmesh::{
    BodyHooks, EntityId, Fields, Game, Kind, NewPlayer, Outcome, RecordHooks, Rules, SettingError,
    Spawn, Transaction,
};

use crate::harness::wait_for;
use crate::own_game;

const PLAYERS: u64 = 250;
/// Each player keeps so many requests open. They wait for each other, since they share their records.
const OPEN_REQUESTS: usize = 12;
const WARM_UP: Duration = Duration::from_secs(2);
const SPAN: Duration = Duration::from_secs(8);

pub struct Bank;

#[derive(Default, Fields)]
struct Customer {}

#[derive(Default, Fields)]
pub struct Account {
    #[field(server, durable)]
    balance: i64,
}

impl BodyHooks<Bank> for Customer {}

impl RecordHooks<Bank> for Account {
    type Command = String;
    type Message = ();

    fn command_opens(&self, payee: &String) -> Vec<EntityId> {
        vec![EntityId::named(payee)]
    }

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

pub fn run() {
    let [many, one] = [None, Some("the one shop")].map(|shop| measure(shop, ""));
    println!("commits: into one record {:.2} times as fast as into many", one / many);
}

/// It needs `scripts/with-postgres`. Each round measures on loopback, and then through a relay that stands for a hosted server.
#[cfg(feature = "postgres")]
pub fn run_hosted() {
    let mut ratios = Vec::new();
    for _ in 0..3 {
        let [near, far] = [false, true].map(|is_far| {
            let database = crate::scratch::Scratch::create();
            let url =
                if is_far { crate::distance::add_to(&database.url) } else { database.url.clone() };
            measure(None, &format!("--set store.url={url}"))
        });
        ratios.push(far / near);
    }
    println!("hosted: through the relay {ratios:.2?} times as fast as on loopback");
}

/// Each player pays `shop`, or else a shop of their own. Returns the commits a second.
fn measure(shop: Option<&'static str>, flags: &str) -> f64 {
    let cluster = own_game::up("bank", own_game::home(), flags);
    let invitations = own_game::invite(&cluster, 1..PLAYERS + 1);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime starts");
    let server = cluster.processes("object-server", "up").remove(0);
    let start = Instant::now() + WARM_UP;
    let cpu = crate::crowd::process_cpu(&server["pid"]);
    let committed: u64 = runtime.block_on(async {
        let connector = Connector::new(&invitations[0]).expect("a socket opens");
        let players = invitations
            .into_iter()
            .map(|invitation| pay(connector.clone(), invitation, shop, start));
        tokio::task::JoinSet::from_iter(players)
            .join_all()
            .await
            .into_iter()
            .map(|count| count.expect("it stays in"))
            .sum()
    });
    let cores = (crate::crowd::process_cpu(&server["pid"]) - cpu).div_duration_f64(WARM_UP + SPAN);
    let rate = committed as f64 / SPAN.as_secs_f64();
    println!(
        "commits: {rate:.0} payments a second into {}, on {cores:.2} of a core",
        shop.unwrap_or("many shops")
    );
    let is_counted = || cluster.get("cluster")["transactions"].as_u64() >= Some(committed);
    wait_for("the master to hear of them all", || is_counted().then_some(()));
    rate
}

/// Returns how many of its requests were answered with success within the span.
async fn pay(
    connector: Connector,
    invitation: Invitation,
    shop: Option<&str>,
    start: Instant,
) -> Result<u64, worldmesh::client::Error> {
    let mut client = connector.connect(&invitation).await?;
    let mut committed = 0;
    let payee = shop.map_or_else(|| format!("shop {}", client.session().me().id), Into::into);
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
