//! Pages and ranks of a leaderboard, with 100,000 rows and with 1,000,000, and the ticks meanwhile.
//!
//! Hooks fill a SQLite store. Under `scripts/with-postgres`, `backup` and `restore` move each size there too.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldmesh::client::{Connector, Event, Invitation};
use worldmesh::{
    BodyHooks, EntityId, Fields, Game, Index, Kind, NewPlayer, Outcome, Query, Random, RecordHooks,
    Rules, SettingError, Spawn, Table, Transaction,
};

use crate::harness::{Cluster, wait_for};
use crate::own_game;

const ROWS_FOR_A_LEAGUE: u64 = 1000;
const MAX_POINTS: u64 = 1_000_000;
const SAMPLES: usize = 300;
const PLAYERS: u64 = 50;
const SPAN: Duration = Duration::from_secs(8);

pub struct Ladder;

#[derive(Default, Fields)]
struct Climber {}

#[derive(Default, Fields)]
pub struct League {}

#[derive(Default, Fields)]
struct Score {
    seat: u64,
    name: String,
    points: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Fill,
}

fn league(number: u64) -> EntityId {
    EntityId::named(&format!("league{number}"))
}

impl BodyHooks<Ladder> for Climber {}

impl RecordHooks<Ladder> for League {
    /// How many leagues there are.
    type Command = u64;
    type Message = Order;

    fn command(&mut self, transaction: &mut Transaction<'_, Ladder>, leagues: u64) -> Outcome {
        let draw = transaction.random().bits();
        let best = Query::index("best");
        let page = transaction.query::<Score>(&best.clone().at_most(draw % MAX_POINTS))?;
        let rank = transaction.rank::<Score>(
            &best,
            league(draw % leagues),
            draw / leagues % ROWS_FOR_A_LEAGUE,
        )?;
        Ok(transaction.reply((page.rows.len(), rank.ok_or("that row is missing")?))?)
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, Ladder>,
        _: EntityId,
        _: Order,
    ) -> Outcome {
        for seat in 0..ROWS_FOR_A_LEAGUE {
            let points = transaction.random().bits() % MAX_POINTS;
            transaction
                .put(transaction.id(), Score { seat, name: format!("player {points}"), points })?;
        }
        Ok(())
    }
}

impl Game for Ladder {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = League;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let scores =
            Table::of::<Score>().key("seat").index(Index::new("best").descending("points"));
        Ok(Rules::new(1.0).kind(Kind::of::<Climber>()).table(scores))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new(Climber {}, player.random().point_in(bounds))
    }
}

pub fn run() {
    let cluster = own_game::up("ladder", own_game::home(), "");
    for leagues in [0..100, 100..1000] {
        fill(&cluster, leagues.clone());
        measure("SQLite", &cluster, leagues.end);
        #[cfg(feature = "postgres")]
        if std::env::var_os("WORLDMESH_TEST_POSTGRES").is_some() {
            let database = crate::scratch::Scratch::create();
            measure(
                "PostgreSQL",
                &own_game::move_to("ladder", &cluster, &database.url),
                leagues.end,
            );
        }
    }
}

fn fill(cluster: &Cluster, leagues: Range<u64>) {
    let start = Instant::now();
    for number in leagues.clone() {
        let route = format!("records/{}/messages", league(number));
        let order = json!({ "key": "fill", "message": Order::Fill });
        wait_for("a league", || {
            (cluster.change("POST", &route, order.clone())["state"] == "read").then_some(())
        });
    }
    let rows = (leagues.end - leagues.start) * ROWS_FOR_A_LEAGUE;
    println!(
        "tables: hooks have put {rows} rows, {:.0} a second",
        rows as f64 / start.elapsed().as_secs_f64()
    );
}

fn measure(store: &str, cluster: &Cluster, leagues: u64) {
    println!("tables: {store}, {} rows", leagues * ROWS_FOR_A_LEAGUE);
    let mut random = Random::seeded(1);
    time(
        "a page of 50 and a count",
        cluster,
        || json!({ "index": "best", "at_most": random.bits() % MAX_POINTS }),
    );
    let last = time("a rank and a count", cluster, || {
        let owner = league(random.bits() % leagues).to_string();
        json!({ "index": "best", "limit": 1, "rank_of": { "owner": owner, "key": random.bits() % ROWS_FOR_A_LEAGUE } })
    });
    assert!(last["count"] == leagues * ROWS_FOR_A_LEAGUE && last["rank"].is_u64(), "{last}");

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime starts");
    for question in [None, Some(leagues)] {
        let invitations = own_game::invite(cluster, 1..PLAYERS + 1);
        let answered: u64 = runtime.block_on(async {
            let connector = Connector::new(&invitations[0]).expect("a socket opens");
            let players = invitations
                .into_iter()
                .map(|invitation| play(connector.clone(), invitation, question));
            let counts = tokio::task::JoinSet::from_iter(players).join_all().await;
            counts.into_iter().map(|count| count.expect("it stays in")).sum()
        });
        let node = cluster.list("nodes").remove(0);
        println!(
            "  {:.0} hooks a second take a page and a rank: a tick takes {} µs, and {} have been skipped",
            answered as f64 / SPAN.as_secs_f64(),
            node["tick_cpu_us"],
            node["skipped_ticks"]
        );
    }
}

/// Times whole calls of the admin API, and returns the last answer.
fn time(what: &str, cluster: &Cluster, mut query: impl FnMut() -> Value) -> Value {
    let mut answer = Value::Null;
    let mut times = [(); SAMPLES].map(|()| {
        let start = Instant::now();
        answer = cluster.change("POST", "tables/score/query", query());
        start.elapsed()
    });
    times.sort_unstable();
    println!("  {what}: p50 {:.2?}, p99 {:.2?}", times[SAMPLES / 2], times[SAMPLES * 99 / 100]);
    answer
}

/// Keeps asking that, if there is a question. Returns how often it was answered.
async fn play(
    connector: Connector,
    invitation: Invitation,
    question: Option<u64>,
) -> Result<u64, worldmesh::client::Error> {
    let mut client = connector.connect(&invitation).await?;
    let mut answered = 0;
    let end = Instant::now() + SPAN;
    while Instant::now() < end {
        if let Some(question) = question.filter(|_| client.session().pending_requests() == 0) {
            client.session_mut().request(&question).expect("there is room for a request");
        }
        client.exchange().await?;
        while let Some(event) = client.session_mut().poll_event() {
            answered += u64::from(matches!(event, Event::Answered { outcome: Ok(()), .. }));
        }
    }
    Ok(answered)
}
