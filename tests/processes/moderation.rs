//! What a game master does about a player: reports, mutes, new names, moves and broadcasts.

use serde_json::{Value, json};
use worldmesh::client::{Client, Event, Login};
use worldmesh::{Channel, EntityId, Point};

use crate::accounts::play;
use crate::clients::{await_event, until};
use crate::harness::{Cluster, pid, wait_for};
use crate::operations::printed;

const SMALL: &str = "--nodes 1 --gateways 1 --object-servers 2";

async fn player(cluster: &Cluster, name: &str) -> (worldmesh::client::Account, EntityId, Client) {
    let account = Login::new(&cluster.login())
        .register(name, "correct horse battery")
        .await
        .expect("the name is free");
    let id = account.create_character(name).await.expect("the name is free").id;
    let mut client = play(&account, id).await;
    until(&mut client, |session| session.me().tick > 0).await;
    (account, id, client)
}

fn post(cluster: &Cluster, route: &str, body: Value) -> (u16, Value) {
    cluster.request(route, Some(&cluster.token), Some(&body.to_string()))
}

/// The line as it comes back, or else the refusal with its code.
async fn say(client: &mut Client, text: &str) -> String {
    client.session_mut().say(Channel::Nearby, text).expect("the line is short");
    let outcome = |event| match event {
        Event::Chat(line) => Some(line.text),
        Event::Refused { code, why, .. } => Some(format!("{code}: {why}")),
        _ => None,
    };
    await_event(client, outcome).await
}

async fn hear(client: &mut Client) -> String {
    await_event(client, |event| if let Event::Chat(line) = event { Some(line.text) } else { None })
        .await
}

/// The refusal's code, if there is one.
async fn report(client: &mut Client, player: EntityId, reason: &str) -> Option<String> {
    client.session_mut().report(player, reason).expect("the report is valid");
    await_event(
        client,
        |event| if let Event::Answered { code, .. } = event { Some(code) } else { None },
    )
    .await
}

#[tokio::test]
async fn a_report_has_the_chat_that_its_author_was_sent_and_is_closed_once() {
    let cluster = Cluster::up(SMALL);
    let (_, _, mut ann) = player(&cluster, "Ann").await;
    let (_, bob_id, mut bob) = player(&cluster, "Bob").await;
    let (_, cy_id, _cy) = player(&cluster, "Cyril").await;
    bob.session_mut().say(Channel::Whisper(cy_id), "not for Ann").unwrap();
    bob.session_mut().say(Channel::World, "<b>fools</b>").unwrap();
    hear(&mut bob).await;
    hear(&mut ann).await;
    assert_eq!(report(&mut ann, bob_id, "rude").await, None);
    assert_eq!(report(&mut ann, EntityId(77), "rude").await.as_deref(), Some("invalid"));

    let [filed] = &cluster.list("reports?state=open")[..] else { panic!("one is open") };
    assert_eq!(
        [&filed["reporter"]["name"], &filed["reported"]["name"], &filed["reason"]],
        ["Ann", "Bob", "rude"]
    );
    let chat = filed["chat"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(chat.map(|line| json!([
            line["from"]["name"],
            line["channel"],
            line["text"]
        ]))),
        [json!(["Bob", "world", "<b>fools</b>"])]
    );
    let close =
        || post(&cluster, &format!("reports/{}/close", filed["id"]), json!({ "note": "warned" })).0;
    assert_eq!([close(), close()], [200, 409]);
    assert!(cluster.list("reports?state=open").is_empty());
    assert_eq!(cluster.list(&format!("reports?player={bob_id}"))[0]["closed"]["note"], "warned");
}

#[tokio::test]
async fn a_mute_holds_at_once_and_outlasts_a_crash_and_a_change_of_character() {
    let cluster = Cluster::up(SMALL);
    let (account, id, mut ann) = player(&cluster, "Ann").await;
    assert_eq!(say(&mut ann, "one").await, "one");
    assert!(printed(&cluster, "player mute ann --hours 1 --reason spam").contains("muted until"));
    let refusal = "muted: you are muted for 60 more minutes: spam";
    assert_eq!(say(&mut ann, "two").await, refusal);

    let owner = || {
        cluster.request(&format!("entities/{id}"), Some(&cluster.token), None).1["object_server"]
            .as_u64()
    };
    let first = owner();
    let servers = cluster.processes("object-server", "up");
    let server = servers.iter().find(|server| server["id"].as_u64() == first).unwrap();
    rustix::process::kill_process(pid(server), rustix::process::Signal::KILL).unwrap();
    wait_for("the next owner", || owner().filter(|&next| Some(next) != first));
    assert!(say(&mut ann, "three").await.starts_with("muted: "));

    let mut annika = play(&account, account.create_character("Annika").await.unwrap().id).await;
    assert!(say(&mut annika, "four").await.starts_with("muted: "));
    printed(&cluster, "player unmute ann");
    assert_eq!(say(&mut annika, "five").await, "five");
}

#[tokio::test]
async fn a_new_name_reaches_the_body_at_once_or_at_its_next_login() {
    let cluster = Cluster::up(SMALL);
    let (account, id, _ann) = player(&cluster, "Ann").await;
    let _bob = player(&cluster, "Bob").await;
    let rename = |name| post(&cluster, &format!("players/{id}/rename"), json!({ "name": name })).0;
    let await_name = |name| {
        wait_for("the body's name", || {
            (cluster.get(&format!("entities/{id}"))["fields"]["name"] == name).then_some(())
        })
    };
    assert_eq!(["bob", "", "Zoë"].map(rename), [409, 400, 200]);
    await_name("Zoë");

    printed(&cluster, "player kick zoë");
    printed(&cluster, "player rename zoë Yara");
    let _yara = play(&account, id).await;
    await_name("Yara");
    assert_eq!(cluster.get(&format!("players/{id}"))["former_names"], json!(["Ann", "Zoë"]));
}

#[tokio::test]
async fn a_stuck_player_is_moved_and_one_who_has_left_is_said_to_have() {
    let cluster = Cluster::up(SMALL);
    let (_, id, mut ann) = player(&cluster, "Ann").await;
    let start = ann.session().me().position;
    let route = format!("players/{id}/move");
    assert_eq!(post(&cluster, &route, json!({ "x": 30, "y": 40 })).0, 200);
    until(&mut ann, |session| session.me().position.distance_to(Point::at(30.0, 40.0)) < 2.0).await;
    wait_for("the journey's end", || {
        Some(()).filter(|()| post(&cluster, &route, json!({})).0 == 200)
    });
    until(&mut ann, |session| session.me().position.distance_to(start) < 2.0).await;

    for wrong in [json!({ "x": 1 }), json!({ "x": -9e9, "y": 0 }), json!({ "space": "nowhere" })] {
        assert_eq!(post(&cluster, &route, wrong).0, 400);
    }
    let kick =
        || post(&cluster, &format!("players/{id}/kick"), json!({})).1["was_in_world"].clone();
    assert_eq!([kick(), kick()], [true, false]);
    assert_eq!(
        post(&cluster, &route, json!({})),
        (409, json!({ "error": "the player is not in the world" }))
    );
    assert_eq!(post(&cluster, "players/77/move", json!({})).0, 404);
}

#[tokio::test]
async fn a_timed_broadcast_is_said_unless_it_is_taken_back() {
    let cluster = Cluster::up(SMALL);
    let (_, _, mut ann) = player(&cluster, "Ann").await;
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let add = |text, at| post(&cluster, "broadcasts", json!({ "text": text, "at": at }));
    assert_eq!(add("late", now - 9).0, 400);
    let later = add("later", now + 3600).1;
    assert_eq!(add("later", now + 3600).1, later);
    assert_eq!(add("soon", now + 4).0, 200);
    assert_eq!(hear(&mut ann).await, "soon");
    assert_eq!(cluster.list("broadcasts"), std::slice::from_ref(&later));
    cluster.change("DELETE", &format!("broadcasts/{}", later["id"]), json!({}));
    assert!(cluster.list("broadcasts").is_empty());
}
