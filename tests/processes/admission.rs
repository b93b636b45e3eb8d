//! The queue, with real clients.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;
use tokio::task::{LocalSet, spawn_local};
use worldmesh::client::{Connector, Login};

use crate::accounts::play;
use crate::harness::Cluster;

const ROOM: usize = 100;
const ARRIVALS: usize = 300;
/// So many leave at a time. Those who take their seats may do so in any order among themselves.
const WAVE: usize = 25;

#[derive(Default)]
struct Hall {
    /// In the order in which they got in, each with what makes it leave.
    entered: RefCell<Vec<(usize, Rc<Notify>)>>,
    /// The position that each was first told.
    positions: RefCell<Vec<(usize, u32)>>,
    /// Who was last told that they are next.
    next: Cell<Option<usize>>,
    has_estimate: Cell<bool>,
}

async fn arrive(
    hall: Rc<Hall>,
    login: Login,
    number: usize,
) -> Result<(), Box<dyn std::error::Error>> {
    let account = login.guest(&format!("guest {number}"), "").await?;
    let mut is_told = false;
    let on_queue = |place: worldmesh::client::QueuePlace| {
        hall.has_estimate.update(|has| has || place.wait_seconds.is_some());
        hall.next.update(|next| if place.position == 1 { Some(number) } else { next });
        hall.positions
            .borrow_mut()
            .extend((!std::mem::replace(&mut is_told, true)).then_some((number, place.position)));
    };
    let invitation = account.enter(account.characters().await?[0].id, on_queue).await?;
    let mut client = Connector::new(&invitation)?.connect(&invitation).await?;
    let leave = Rc::new(Notify::new());
    hall.entered.borrow_mut().push((number, leave.clone()));
    loop {
        tokio::select! {
            outcome = client.exchange() => outcome?,
            () = leave.notified() => return Ok(()),
        }
        while client.session_mut().poll_event().is_some() {}
    }
}

async fn until(what: &str, condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    assert!(
        tokio::time::timeout(Duration::from_secs(60), wait).await.is_ok(),
        "gave up waiting for {what}"
    );
}

#[tokio::test]
async fn with_room_for_100_of_300_the_rest_enter_in_order_and_a_game_master_goes_straight_in() {
    let settings = "--set login.attempts_per_address=1000 --set game.npcs_per_player=0 --set world.view_radius=10";
    let cluster =
        Cluster::up(&format!("--nodes 1 --logins 2 --set login.max_players={ROOM} {settings}"));
    let url =
        |login: &serde_json::Value| format!("http://{}", login["client_address"].as_str().unwrap());
    let logins =
        Vec::from_iter(cluster.processes("login", "up").iter().map(|it| Login::new(&url(it))));
    let hall = Rc::new(Hall::default());
    let entered = || hall.entered.borrow().len();
    let queued = || hall.positions.borrow().len();
    let story = async {
        for number in 0..ARRIVALS {
            let arrival = arrive(hall.clone(), logins[number % 2].clone(), number);
            spawn_local(async { arrival.await.unwrap() });
            // The first all come in one rush, and one too many with them.
            if number == ROOM {
                until("a full world", || entered() == ROOM && queued() > 0).await;
                // In a rush a player may be counted twice for a moment, and so another waits for that long.
                hall.positions.borrow_mut().retain(|(told, _)| {
                    hall.entered.borrow().iter().all(|(inside, _)| inside != told)
                });
                let first = hall.positions.borrow()[0].0;
                until("the first to be told so", || hall.next.get() == Some(first)).await;
            }
            until("an answer", || number < ROOM || entered() + queued() > number).await;
        }
        let line = hall.positions.borrow().clone();
        assert_eq!((entered(), &cluster.get("cluster")["queued"]), (ROOM, &json!(ARRIVALS - ROOM)));
        assert!(
            line.iter().skip(1).map(|&(_, position)| position as usize).eq(2..=ARRIVALS - ROOM),
            "{line:?}"
        );

        let master = json!({ "name": "gm", "password": "a long password", "game_master": true });
        cluster.change("POST", "accounts", master);
        let account = logins[0].password("gm", "a long password").await.unwrap();
        play(&account, account.create_character("Warden").await.unwrap().id).await.close().await;

        for (wave, next) in line.chunks(WAVE).enumerate() {
            assert_eq!(entered(), ROOM + wave * WAVE);
            for (_, leave) in hall.entered.borrow()[wave * WAVE..][..WAVE].iter() {
                leave.notify_one();
            }
            until("the next wave", || entered() >= ROOM + (wave + 1) * WAVE).await;
            let newcomers = &hall.entered.borrow()[ROOM + wave * WAVE..];
            assert!(newcomers.iter().all(|(number, _)| next.iter().any(|(due, _)| due == number)));
        }
        assert!(hall.has_estimate.get());
    };
    LocalSet::new().run_until(story).await;
}
