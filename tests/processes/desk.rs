//! Staff with their roles, the log of what they do, and the commands for players.

use serde_json::{Value, json};
use worldmesh::client::{CloseReason, Login};

use crate::accounts::{code, play};
use crate::clients::closing;
use crate::faults::give_coins;
use crate::harness::{Cluster, http, wait_for};
use crate::operations::printed;

const SMALL: &str = "--nodes 1 --gateways 1 --object-servers 1";
const PASSWORD: &str = "correct horse battery";
const ROLES: [&str; 3] = ["viewer", "game_master", "operator"];

/// Every route that a viewer may not use, or that is no GET. Each is under the least role that may.
const RIGHTS: [&[&str]; 3] = [
    &["delete session", "post tables/{name}/query"],
    &[
        "post players/{id}/kick",
        "post players/{id}/move",
        "post players/{id}/rename",
        "post players/{id}/mute",
        "delete players/{id}/mute",
        "post reports/{id}/close",
        "delete broadcasts/{id}",
        "post accounts/{id}/ban",
        "delete accounts/{id}/ban",
        "post broadcasts",
        "post records/{id}/messages",
        "post mail/{request}/retry",
        "delete mail/{request}",
    ],
    &[
        "get staff",
        "post staff",
        "patch staff/{name}",
        "delete staff/{name}",
        "get actions",
        "post accounts",
        "patch accounts/{id}",
        "post tickets",
        "post reload",
        "post hooks/retry",
        "post balancer",
        "post processes/{id}/drain",
        "post nodes/{id}/drain",
        "post object-servers/{id}/drain",
        "post regions/{id}/split",
        "post regions/{id}/merge",
        "post regions/{id}/move",
        "post regions/{id}/pin",
    ],
];

fn sign_in(cluster: &Cluster, name: &str, password: &str) -> (u16, Value) {
    cluster.request(
        "session",
        None,
        Some(&json!({ "name": name, "password": password }).to_string()),
    )
}

fn token_of(cluster: &Cluster, name: &str) -> String {
    sign_in(cluster, name, PASSWORD).1["token"].as_str().expect("they are signed in").into()
}

/// Returns their token.
fn hire(cluster: &Cluster, name: &str, role: &str) -> String {
    cluster.change("POST", "staff", json!({ "name": name, "password": PASSWORD, "role": role }));
    token_of(cluster, name)
}

/// As if through a proxy, where no route is open.
fn status_of(cluster: &Cluster, method: &str, route: &str, token: &str) -> u16 {
    let headers = [("Authorization", &*format!("Bearer {token}")), ("Via", "1.1 proxy")];
    let body = if method == "GET" { "" } else { "[]" };
    http(method, &format!("{}/api/v1/{route}", cluster.admin()), &headers, body).0
}

#[test]
fn every_documented_route_lets_in_only_the_roles_that_it_is_for() {
    let cluster = Cluster::up(SMALL);
    let mut tokens = ROLES.map(|role| hire(&cluster, role, role));
    let document = http("GET", &format!("{}/openapi.json", cluster.admin()), &[], "").1;
    let mut seen = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        let pattern = path.strip_prefix("/api/v1/").unwrap();
        let parts =
            pattern.split('/').map(|part| if part.starts_with('{') { "999999" } else { part });
        let route = Vec::from_iter(parts).join("/");
        for method in operations.as_object().unwrap().keys() {
            let name = format!("{method} {pattern}");
            if name == "post session" {
                continue;
            }
            let listed = RIGHTS.iter().position(|routes| routes.contains(&&*name));
            let least = listed
                .or((method == "get").then_some(0))
                .unwrap_or_else(|| panic!("who may {name}?"));
            let status = |token: &str| status_of(&cluster, &method.to_uppercase(), &route, token);
            assert_eq!(["", "staff-unknown"].map(status), [401; 2], "{name}");
            assert!(![401, 403].contains(&status(&cluster.token)), "{name}");
            for (rank, token) in tokens.iter().enumerate() {
                let status = status(token);
                assert!(
                    status != 401 && (status == 403) == (rank < least),
                    "{name}: {} gets {status}",
                    ROLES[rank]
                );
            }
            if name == "delete session" {
                assert_eq!(status_of(&cluster, "GET", "session", &tokens[0]), 401);
                tokens = ROLES.map(|role| token_of(&cluster, role));
            }
            seen.push(name);
        }
    }
    assert!(RIGHTS.concat().iter().all(|&name| seen.iter().any(|it| it == name)), "{seen:?}");
}

#[test]
fn a_session_outlasts_a_master_and_ends_at_once_with_its_member() {
    let cluster = Cluster::up(&format!("{SMALL} --masters 2"));
    let token = hire(&cluster, "Grâce", "game_master");
    let first = cluster.admin();
    rustix::process::kill_process(cluster.leader(), rustix::process::Signal::KILL).unwrap();
    wait_for("the next master", || (cluster.admin() != first).then_some(()));
    assert_eq!(
        cluster.request("session", Some(&token), None).1,
        json!({ "name": "Grâce", "role": "game_master" })
    );

    cluster.change("PATCH", "staff/GR%C3%82CE", json!({ "role": "viewer" }));
    assert_eq!(status_of(&cluster, "POST", "broadcasts", &token), 403);
    printed(&cluster, "staff remove grâce");
    assert_eq!(status_of(&cluster, "GET", "cluster", &token), 401);
    assert_eq!(sign_in(&cluster, "Grâce", PASSWORD).0, 401);
}

#[test]
fn guesses_are_limited_and_the_log_has_each_change_with_its_author_and_no_password() {
    let cluster = Cluster::up(&format!("{SMALL} --set login.attempts_per_account=2"));
    let added = printed(&cluster, "staff add Grace --role game_master");
    let password = added.lines().last().unwrap();
    let token = sign_in(&cluster, "grace", password).1["token"].as_str().unwrap().to_owned();
    assert_eq!(sign_in(&cluster, "grace", "wrong"), sign_in(&cluster, "nobody", "wrong"));
    assert!((0..9).any(|_| sign_in(&cluster, "grace", "wrong").0 == 429));

    let text = "\u{1b}[2J\u{9b}\n<b>";
    for (route, status) in [("broadcasts", 200), ("balancer", 403), ("players/7/kick", 400)] {
        assert_eq!(
            cluster.request(route, Some(&token), Some(&json!({ "text": text }).to_string())).0,
            status
        );
    }
    let actions =
        wait_for("the log", || Some(cluster.list("actions")).filter(|all| all.len() >= 2));
    let entries = actions.iter().map(|it| json!([it["author"], it["path"], it["request"]]));
    assert_eq!(
        Vec::from_iter(entries),
        [
            json!(["Grace", "/api/v1/broadcasts", { "text": text }]),
            json!([null, "/api/v1/staff", { "name": "Grace", "role": "game_master", "password": "(left out)" }]),
        ]
    );
    assert!(actions.iter().all(|it| it["status"] == 200), "{actions:?}");
    let shown = printed(&cluster, "staff log") + &cluster.logs();
    assert!(
        !shown.contains(['\u{1b}', '\u{9b}'])
            && !shown.contains(password)
            && !shown.contains(&token)
    );
}

#[tokio::test]
async fn a_game_master_finds_kicks_and_bans_a_player_by_name() {
    let cluster = Cluster::up(SMALL);
    let login = Login::new(&cluster.login());
    let account = login.register("ann@example.com", PASSWORD).await.unwrap();
    let id = account.create_character("100%Ann").await.unwrap().id;
    account.create_character("Annika").await.unwrap();
    let mut client = play(&account, id).await;
    assert_eq!(cluster.list("players?name=ANN").len(), 2);
    let found = cluster.list("players?name=%25");
    assert_eq!((found.len(), &found[0]["id"]), (1, &json!(id)));
    assert_eq!(cluster.list(&format!("players?account={}", found[0]["account"])).len(), 2);

    let shown = printed(&cluster, "player show 100%ann");
    assert!(
        ["on node", "ann@example.com", "Annika", "gold: 100"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
    let vague = cluster.command("player kick ann").output().unwrap();
    assert!(!vague.status.success() && String::from_utf8_lossy(&vague.stderr).contains("Annika"));

    assert!(
        printed(&cluster, &format!("player kick {id} --reason rude")).starts_with("Kicked 100%Ann")
    );
    assert_eq!(closing(&mut client).await, CloseReason::Kicked);
    assert!(printed(&cluster, "player kick annika").contains("was not in the world"));
    assert!(printed(&cluster, "player ban annika --hours 2").contains("banned until"));
    assert_eq!(code(account.enter(id, |_| {}).await), "banned");
    printed(&cluster, "player unban annika");
    play(&account, id).await;
}

#[tokio::test]
async fn a_players_history_begins_with_the_latest_trade_and_names_the_other_party() {
    let cluster = Cluster::up(SMALL);
    let _players = give_coins(&cluster, 2).await;
    let shown = printed(&cluster, "player show 1");
    let changes =
        Vec::from_iter(shown.lines().skip_while(|&line| line != "Latest changes").map(str::trim));
    assert!(changes[1].ends_with("UTC  command, with 2"), "{shown}");
    assert_eq!([changes[2], changes[4]], ["gold: 99 → 98", "gold: 100 → 99"]);
}
