//! Accounts and characters, through the client library and the admin API.

use serde_json::json;
use worldmesh::EntityId;
use worldmesh::client::{Account, Channel, Client, CloseReason, Event, Login, LoginError};

use crate::clients::{await_event, closing, enter, until};
use crate::harness::{Cluster, http, wait_for};

pub const SMALL: &str = "--nodes 1 --gateways 2 --object-servers 1";
const PASSWORD: &str = "correct horse battery";

#[track_caller]
pub fn code<T: std::fmt::Debug>(outcome: Result<T, LoginError>) -> String {
    match outcome {
        Err(LoginError::Refused { code, .. }) => code,
        other => panic!("{other:?}"),
    }
}

pub async fn play(account: &Account, character: EntityId) -> Client {
    enter(&account.enter(character, |_| {}).await.expect("there is room")).await
}

async fn ann(cluster: &Cluster) -> (Account, EntityId, String) {
    let account = Login::new(&cluster.login()).register("Ann", PASSWORD).await.expect("it is new");
    let character = account.create_character("Annika").await.expect("it is new").id;
    (account, character, format!("accounts/{}", cluster.get("accounts?name=annika")[0]["id"]))
}

#[tokio::test]
async fn an_account_keeps_its_characters_at_any_login_server_and_across_a_restart() {
    let mut cluster = Cluster::up(&format!("{SMALL} --logins 2 --set login.max_characters=2"));
    let (account, first, _) = ann(&cluster).await;
    let name = "<b>'); DROP TABLE x;-- 李🐉";
    let second = account.create_character(name).await.unwrap().id;
    assert_eq!(code(account.create_character("Third").await), "too_many_characters");
    let mut client = play(&account, second).await;
    assert_eq!(client.session().field(second, "name"), Some(name.to_owned()));

    let other = format!(
        "http://{}",
        cluster.processes("login", "up")[1]["client_address"].as_str().unwrap()
    );
    let bob = Login::new(&other).register("bob", PASSWORD).await.unwrap();
    for (name, expected) in
        [("ＡＮＮＩＫＡ", "name_taken"), ("a\nb", "invalid"), (&"x".repeat(33), "invalid")]
    {
        assert_eq!(code(bob.create_character(name).await), expected);
    }
    assert_eq!(code(Login::new(&other).guest("annika", "").await), "name_taken");
    assert_eq!(
        [code(bob.enter(first, |_| {}).await), code(bob.delete_character(first).await)],
        ["not_found"; 2]
    );
    account.delete_character(second).await.unwrap();
    assert_eq!(closing(&mut client).await, CloseReason::Despawned);
    bob.create_character(name).await.unwrap();

    cluster.crash_and_restart(SMALL);
    let account = Login::new(&cluster.login()).password("ANN", PASSWORD).await.unwrap();
    assert_eq!(Vec::from_iter(account.characters().await.unwrap().iter().map(|it| it.id)), [first]);
}

#[tokio::test]
async fn nothing_tells_whether_an_account_exists_and_no_secret_is_logged() {
    let cluster = Cluster::up(&format!("{SMALL} --set login.attempts_per_account=3"));
    let post = |route, name, password| {
        let body = json!({ "name": name, "password": password }).to_string();
        http("POST", &format!("{}/api/v1/{route}", cluster.login()), &[], &body)
    };
    assert_eq!(
        [PASSWORD, "another password"].map(|it| post("accounts", "ann", it)),
        [(); 2].map(|()| (202, json!({})))
    );
    let token = post("sessions", "ann", PASSWORD).1["token"].as_str().unwrap().to_owned();
    post("sessions", "nobody", PASSWORD);
    for expected in [401, 401] {
        let [known, unknown] =
            ["ann", "nobody"].map(|name| post("sessions", name, "another password"));
        assert_eq!((known.0, &known.1), (expected, &unknown.1));
    }
    for name in ["ann", "nobody"] {
        assert!((0..3).any(|_| post("sessions", name, "a guess").1["code"] == "too_frequent"));
    }
    assert_eq!(
        post("accounts", "bob", "short").1["error"],
        "`password` must be text of 8 to 256 characters"
    );
    let all = cluster.logs() + &cluster.get("accounts").to_string();
    assert!(
        [PASSWORD, &token, &cluster.token, "argon2"].iter().all(|secret| !all.contains(secret))
    );
}

#[tokio::test]
async fn a_new_password_ends_the_old_sessions() {
    let cluster = Cluster::up(SMALL);
    let (mut account, _, route) = ann(&cluster).await;
    let login = Login::new(&cluster.login());
    let elsewhere = account.clone();
    assert_eq!(
        code(account.change_password("a wrong guess", "second password").await),
        "wrong_credentials"
    );
    account.change_password(PASSWORD, "second password").await.unwrap();
    assert!(
        account.characters().await.is_ok() && code(elsewhere.characters().await) == "signed_out"
    );
    cluster.change("PATCH", &route, json!({ "password": "third password" }));
    assert_eq!(code(account.characters().await), "signed_out");
    assert_eq!(code(login.password("ann", "second password").await), "wrong_credentials");
    login.password("ann", "third password").await.unwrap();
}

#[tokio::test]
async fn one_account_at_two_gateways_at_once_has_one_body_and_the_newer_login_stays() {
    let cluster = Cluster::up(SMALL);
    let (account, first, _) = ann(&cluster).await;
    let second = account.create_character("Other").await.unwrap().id;
    let mut playing = play(&account, first).await;
    for character in [first, second] {
        let mut invitation = account.enter(character, |_| {}).await.unwrap();
        invitation.gateways.truncate(1);
        let mut newer = enter(&invitation).await;
        assert_eq!(closing(&mut playing).await, CloseReason::Replaced);
        wait_for("one body", || (cluster.get("cluster")["players"] == 1).then_some(()));
        let tick = newer.session().tick();
        until(&mut newer, |session| session.tick() > tick + 10).await;
        playing = newer;
    }
}

#[tokio::test]
async fn a_ban_removes_the_player_voids_their_ticket_and_says_why_until_it_is_lifted() {
    let cluster = Cluster::up(SMALL);
    let (account, character, route) = ann(&cluster).await;
    let mut client = play(&account, character).await;
    cluster.change("POST", &format!("players/{character}/kick"), json!({}));
    assert_eq!(closing(&mut client).await, CloseReason::Kicked);
    let mistaken = format!("{}/kick", route.replace("accounts", "players"));
    assert_eq!(cluster.request(&mistaken, Some(&cluster.token), Some("{}")).0, 404);

    let mut client = play(&account, character).await;
    let spare = account.enter(character, |_| {}).await.unwrap();
    cluster.change(
        "POST",
        &format!("{route}/ban"),
        json!({ "reason": "botting", "seconds": 36_000 }),
    );
    assert_eq!(closing(&mut client).await, CloseReason::Banned);
    assert!(Client::connect(&spare).await.unwrap_err().to_string().contains("withdrawn"));
    let refusal = Login::new(&cluster.login()).password("ann", PASSWORD).await.unwrap_err();
    assert_eq!(refusal.to_string(), "the account is banned for 10 more hours: botting");
    assert_eq!(code(account.enter(character, |_| {}).await), "banned");
    assert_eq!(cluster.change("DELETE", &format!("{route}/ban"), json!({}))["ban"], json!(null));
    play(&account, character).await;
}

#[tokio::test]
async fn a_closed_test_takes_only_listed_accounts_with_a_new_enough_client() {
    let settings = "allow_list_only=true min_client_version=1.10 registration=false guests=nowhere";
    let flags = String::from_iter(settings.split(' ').map(|it| format!(" --set login.{it}")));
    let cluster = Cluster::up(&format!("{SMALL}{flags}"));
    let login = Login::new(&cluster.login());
    assert_eq!(
        [code(login.register("ann", PASSWORD).await), code(login.guest("ann", "").await)],
        ["forbidden"; 2]
    );
    let id =
        cluster.change("POST", "accounts", json!({ "name": "ann", "password": PASSWORD }))["id"]
            .clone();
    let with = async |version| {
        login.clone().client_version(version).password("ann", PASSWORD).await.unwrap()
    };
    let old = with("1.9.9").await;
    let new = with("1.10.0").await;
    let character = new.create_character("Annika").await.unwrap().id;
    let refusal = old.enter(character, |_| {}).await.unwrap_err().to_string();
    assert_eq!(refusal, "this client is too old: update to version 1.10 or later");
    assert_eq!(code(with("1.10b2").await.enter(character, |_| {}).await), "invalid");
    assert_eq!(code(new.enter(character, |_| {}).await), "not_allowed");
    cluster.change("PATCH", &format!("accounts/{id}"), json!({ "allowed": true }));
    play(&new, character).await;
}

#[tokio::test]
async fn a_shops_message_reaches_a_record_exactly_once_whether_or_not_its_player_is_in() {
    let mut cluster = Cluster::up(SMALL);
    let (account, character, _) = ann(&cluster).await;
    let route = format!("records/{character}/messages");
    let order = |key: &str| json!({ "key": key, "message": { "gold": 10, "items": [] } });
    for _ in 0..3 {
        cluster.change("POST", &route, order("first"));
    }
    let mut client = play(&account, character).await;
    cluster.change("POST", &route, order("second"));
    until(&mut client, |session| session.record_field("gold") == Some(120)).await;
    cluster.change("POST", "broadcasts", json!({ "text": "thank you" }));
    let line =
        await_event(&mut client, |it| if let Event::Chat(line) = it { Some(line) } else { None })
            .await;
    assert_eq!(
        (line.from, line.channel, line.text.as_str()),
        (EntityId::OPERATOR, Channel::World, "thank you")
    );

    cluster.change("POST", &route, order("third"));
    cluster.crash_and_restart(SMALL);
    for key in ["first", "second", "third"] {
        wait_for("it to be read", || {
            (cluster.change("POST", &route, order(key))["state"] == "read").then_some(())
        });
    }
    assert_eq!(cluster.get(&format!("records/{character}"))["fields"]["gold"], 130);
    for (route, body, status, error) in [
        (
            route.as_str(),
            json!({ "key": "k", "message": { "gold": -1 } }),
            400,
            "`message` is not one",
        ),
        ("records/5/messages", order("k"), 404, "no record 5"),
    ] {
        let (actual, answer) =
            cluster.request(route, Some(&cluster.token), Some(&body.to_string()));
        assert!(actual == status && answer["error"].as_str().unwrap().contains(error), "{answer}");
    }
}
