//! Two clusters with one sign-in.

use rustix::process::Signal;
use serde_json::json;
use worldmesh::client::{Account, CloseReason, Login, Realm};

use crate::accounts::{code, play};
use crate::clients::closing;
use crate::harness::{Cluster, free_port, http, worldmesh};

const SMALL: &str = "--nodes 1 --gateways 1 --object-servers 1";

async fn realms_when(account: &Account, condition: impl Fn(&[Realm]) -> bool) -> Vec<Realm> {
    for _ in 0..120 {
        let realms = account.realms().await.expect("the home answers");
        if condition(&realms) {
            return realms;
        }
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    }
    panic!("the list never came right: {:?}", account.realms().await);
}

#[tokio::test]
async fn one_account_sees_two_clusters_plays_in_each_and_is_banned_from_both() {
    let url = format!("http://127.0.0.1:{}", free_port());
    let home = Cluster::up(&format!(
        "{SMALL} --set login.realms.Süd={url} --set login.realms.Misnamed={url}"
    ));
    let port = url.rsplit(':').next().unwrap();
    let mut south = Cluster::up(&format!(
        "{SMALL} --set network.login_port={port} --set login.realm=Süd --set login.home={}",
        home.login()
    ));
    let login = Login::new(&home.login());
    let ann = login.register("ann", "correct horse").await.unwrap();
    realms_when(&ann, |all| all[0].is_up && all[2].is_up).await;
    assert_eq!(south.get("accounts"), json!([]));

    let abroad = ann.in_realm("Süd");
    let characters = [
        ann.create_character("Annika").await.unwrap(),
        abroad.create_character("Annika").await.unwrap(),
    ];
    assert_eq!(code(abroad.create_character("annika").await), "name_taken");
    assert_eq!(code(abroad.enter(characters[0].id, |_| {}).await), "not_found");
    let mut clients = [play(&ann, characters[0].id).await, play(&abroad, characters[1].id).await];
    let realms = realms_when(&ann, |all| all[0].players == 1 && all[2].players == 1).await;
    let shown =
        realms.iter().map(|it| (it.name.as_str(), it.is_up, it.queued, it.characters.as_slice()));
    assert_eq!(
        Vec::from_iter(shown),
        [
            ("main", true, 0, &characters[..1]),
            ("Misnamed", false, 0, &[]),
            ("Süd", true, 0, &characters[1..])
        ]
    );
    assert_eq!(code(ann.in_realm("Misnamed").characters().await), "unavailable");
    assert_eq!(code(ann.in_realm("Atlantis").characters().await), "not_found");
    assert!(home.logs().contains("its `login.realm` this name"));

    // Only the home's own tokens open a realm.
    assert_eq!(code(Login::new(&url).guest("bob", "").await), "forbidden");
    assert_eq!(code(Login::new(&url).register("bob", "correct horse").await), "forbidden");
    for server in [&url, &home.login()] {
        let answer = http(
            "POST",
            &format!("{server}/api/v1/expulsions"),
            &[("Authorization", "Bearer x")],
            r#"{"reason": ""}"#,
        );
        assert_eq!(answer.0, 401);
    }

    let route = format!("accounts/{}/ban", home.get("accounts")[0]["id"]);
    home.change("POST", &route, json!({ "reason": "cheating" }));
    for (client, (account, character)) in
        clients.iter_mut().zip([&ann, &abroad].into_iter().zip(&characters))
    {
        assert_eq!(closing(client).await, CloseReason::Banned);
        assert_eq!(code(account.enter(character.id, |_| {}).await), "banned");
    }
    home.change("DELETE", &route, json!({}));
    assert!(!play(&abroad.without_body(), characters[1].id).await.session().has_body());

    south.up.end_with(Signal::TERM);
    realms_when(&ann, |all| all[0].is_up && !all[2].is_up).await;
    assert_eq!(code(abroad.characters().await), "unavailable");
}

#[test]
fn a_realm_off_loopback_must_be_reached_by_https() {
    let home = tempfile::tempdir().unwrap();
    for setting in ["login.home=http://example.com", "login.realms.Asia=asia.example.com"] {
        let output = worldmesh(home.path(), &format!("up --set {setting}")).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains("must be a login server"), "{error}");
    }
}
