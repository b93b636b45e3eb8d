//! Searches of a market with 10,000 listings and with 100,000, as clients time them.
//!
//! Under `scripts/with-postgres`, `backup` and `restore` move each size there too.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;
use worldmesh::client::{Connector, Invitation};
use worldmesh::{
    Abort, BodyHooks, EntityId, Fields, Game, Kind, NewPlayer, Outcome, Random, RecordHooks, Rules,
    SettingError, Spawn, Transaction,
};
use worldmesh_social::client::{Event, Reply, Social};
use worldmesh_social::market::{self, Market, Sale, Search};
use worldmesh_social::{Inventory, Label, Services, SocialGame};

use crate::harness::{Cluster, wait_for};
use crate::own_game;

const LISTINGS_FOR_A_SELLER: u64 = 100;
const FIRST_SELLER: u64 = 1000;
const SELLERS_AT_ONCE: u64 = 50;
const MAX_PRICE: u64 = 10_000;
const PLAYERS: u64 = 50;
/// Each player searches this often.
const INTERVAL: Duration = Duration::from_millis(500);
const SPAN: Duration = Duration::from_secs(20);
const MATERIALS: [&str; 10] =
    ["Iron", "Steel", "Bronze", "Silver", "Golden", "Oak", "Bone", "Glass", "Stone", "Silk"];
const WARES: [&str; 10] =
    ["Sword", "Shield", "Staff", "Spear", "Helm", "Boots", "Ring", "Bow", "Axe", "Cloak"];

pub struct Bazaar;

#[derive(Default, Fields)]
struct Shopper {}

/// It has any item, and any amount.
#[derive(Default, Fields)]
pub struct Stock {
    #[field(durable)]
    taken: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Ware(u64);

impl BodyHooks<Bazaar> for Shopper {}

impl RecordHooks<Bazaar> for Stock {
    type Command = ();
    /// How many items to list.
    type Message = u64;

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, Bazaar>,
        _: EntityId,
        count: u64,
    ) -> Outcome {
        self.taken += 1;
        let player = transaction.id();
        for _ in 0..count {
            let price = Some(1 + transaction.random().bits() % MAX_PRICE);
            let request = market::Request::Sell(Sale {
                item: transaction.random().bits(),
                price,
                starting_bid: None,
                lifetime_s: None,
            });
            let own = EntityId::named_in(Market::NAME, &player.to_string());
            transaction.send_to::<Market>(own, market::Message::Act { player, request })?;
        }
        Ok(())
    }
}

impl Inventory for Stock {
    type Item = Ware;
    type Choice = u64;

    fn take_money(&mut self, _: u64) -> Outcome {
        Ok(())
    }

    fn give_money(&mut self, _: u64) -> Outcome {
        Ok(())
    }

    fn take_item(&mut self, &serial: &u64) -> Result<Ware, Abort> {
        self.taken += 1;
        Ok(Ware(serial))
    }

    fn give_item(&mut self, _: Ware) -> Outcome {
        Ok(())
    }

    /// There are 2,000 names, in 10 categories.
    fn label(&Ware(serial): &Ware) -> Label {
        let ware = WARES[serial as usize % 10];
        let name =
            format!("{} {ware} +{}", MATERIALS[serial as usize / 10 % 10], serial / 100 % 20);
        Label { category: ware.into(), name }
    }
}

impl SocialGame for Bazaar {
    type PartyFields = ();
}

impl Game for Bazaar {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = Stock;

    fn rules(&self, config: &()) -> Result<Rules<Self>, SettingError> {
        Services::new(config).market().add_to(Rules::new(1.0).kind(Kind::of::<Shopper>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new(Shopper {}, player.random().point_in(bounds))
    }
}

pub fn run() {
    let cluster = own_game::up("bazaar", own_game::home(), "");
    for sellers in [0..100, 100..1000] {
        fill(&cluster, sellers.clone());
        let listings = sellers.end * LISTINGS_FOR_A_SELLER;
        measure("SQLite", &cluster, listings);
        #[cfg(feature = "postgres")]
        if std::env::var_os("WORLDMESH_TEST_POSTGRES").is_some() {
            let database = crate::scratch::Scratch::create();
            measure("PostgreSQL", &own_game::move_to("bazaar", &cluster, &database.url), listings);
        }
    }
}

fn listed(cluster: &Cluster) -> u64 {
    let page = cluster.change(
        "POST",
        "tables/social_listing/query",
        json!({ "index": "price", "limit": 1 }),
    );
    page["count"].as_u64().expect("a page has a count")
}

fn fill(cluster: &Cluster, sellers: Range<u64>) {
    let start = Instant::now();
    for first in sellers.clone().step_by(SELLERS_AT_ONCE as usize) {
        let batch = FIRST_SELLER + first..FIRST_SELLER + first + SELLERS_AT_ONCE;
        // A player has a record once they have logged in.
        play(own_game::invite(cluster, batch.clone()), Duration::ZERO);
        for seller in batch {
            let order = json!({ "key": "fill", "message": LISTINGS_FOR_A_SELLER });
            cluster.change("POST", &format!("records/{seller}/messages"), order);
        }
        wait_for("the listings", || {
            (listed(cluster) == (first + SELLERS_AT_ONCE) * LISTINGS_FOR_A_SELLER).then_some(())
        });
    }
    let listings = (sellers.end - sellers.start) * LISTINGS_FOR_A_SELLER;
    println!(
        "market: {listings} listings have been made, {:.0} a second",
        listings as f64 / start.elapsed().as_secs_f64()
    );
}

fn measure(store: &str, cluster: &Cluster, listings: u64) {
    let mut searches = play(own_game::invite(cluster, 1..PLAYERS + 1), SPAN);
    searches.sort_unstable();
    let count = searches.len();
    let lots: usize = searches.iter().map(|&(_, lots)| lots).sum();
    println!(
        "market: {store}, {listings} listings, {count} searches of {} lots on average: p50 {:.1?}, p99 {:.1?}",
        lots / count,
        searches[count / 2].0,
        searches[count * 99 / 100].0
    );
}

/// Gives each search's time, and how many lots it has found.
fn play(invitations: Vec<Invitation>, span: Duration) -> Vec<(Duration, usize)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.expect("a runtime starts").block_on(async {
        let connector = Connector::new(&invitations[0]).expect("a socket opens");
        let players =
            invitations.into_iter().map(|invitation| shop(connector.clone(), invitation, span));
        let all = tokio::task::JoinSet::from_iter(players).join_all().await;
        all.into_iter().flat_map(|searches| searches.expect("it stays in")).collect()
    })
}

/// Each of the category, the name and the prices narrows half of the searches.
fn random_search(random: &mut Random) -> Search {
    let ware = WARES[random.bits() as usize % 10];
    let word = if random.chance(0.5) { ware } else { MATERIALS[random.bits() as usize % 10] };
    let min_price = random.chance(0.5).then(|| random.bits() % MAX_PRICE);
    Search {
        category: random.chance(0.5).then(|| ware.into()),
        name: random.chance(0.5).then(|| word[..1 + random.bits() as usize % word.len()].into()),
        min_price,
        max_price: min_price.map(|least| least + MAX_PRICE / 10),
        after: None,
    }
}

async fn shop(
    connector: Connector,
    invitation: Invitation,
    span: Duration,
) -> Result<Vec<(Duration, usize)>, worldmesh::client::Error> {
    let mut client = connector.connect(&invitation).await?;
    let mut random = Random::seeded(client.session().me().id.0);
    let mut social = Social::<Bazaar>::default();
    let mut searches = Vec::new();
    let mut sent = Instant::now() + INTERVAL.mul_f32(random.between(0.0, 1.0));
    let end = Instant::now() + span;
    while Instant::now() < end {
        let session = client.session_mut();
        if session.pending_requests() == 0 && Instant::now() >= sent + INTERVAL {
            // Clients wake with their snapshots, and players do not.
            tokio::time::sleep(Duration::from_millis(random.bits() % 50)).await;
            sent = Instant::now();
            social
                .ask(session, market::Request::Search(random_search(&mut random)))
                .expect("there is room for a request");
        }
        client.exchange().await?;
        while let Some(event) = client.session_mut().poll_event() {
            match social.read(client.session(), &event) {
                Some(Event::Answered(_, Ok(Reply::Market(market::Reply::Lots { lots, .. })))) => {
                    searches.push((sent.elapsed(), lots.len()))
                }
                Some(Event::Answered(..)) => panic!("a search has failed"),
                _ => {}
            }
        }
    }
    Ok(searches)
}
