//! The example game's services, under bots and through the admin API.

use serde_json::json;

use crate::harness::{Cluster, wait_for};

fn play_and_send_a_letter(flags: &str) {
    let cluster = Cluster::up(&format!("--nodes 1 --gateways 2 --pool social {flags}"));
    let (_, report) = cluster.sim("market --bots 24 --duration 10");
    assert_eq!(report["violations"], json!([]), "{report}");
    assert!(report["counts"]["letters_sent"].is_u64(), "{report}");

    let rows = |table: &str, query| cluster.change("POST", &format!("tables/{table}/query"), query);
    for (table, index) in [
        ("social_contact", "relation"),
        ("social_party_member", "player"),
        ("social_guild_name", "name"),
        ("social_letter", "returns_to"),
    ] {
        assert_ne!(rows(table, json!({ "index": index }))["count"], 0, "{table}");
    }
    let scores = rows("social_score", json!({ "index": "ranking", "equal": ["shoppers"] }));
    let player = scores["rows"][0]["owner"].as_str().expect("a bot has bought a potion");
    let letter = json!({ "subject": "<b>Sorry</b>", "goods": { "money": 50 } });
    let order = json!({ "key": "ticket-17", "message": { "Send": { "to": { "Id": player.parse::<u64>().ok() }, "letter": letter } } });
    wait_for("the letter", || {
        (cluster.change("POST", "records/mail@main/messages", order.clone())["state"] == "read")
            .then_some(())
    });
    let mailbox = rows("social_letter", json!({ "owner": player }));
    let letters = mailbox["rows"].as_array().expect("a page has rows");
    assert_eq!(letters.iter().filter(|row| row["fields"]["subject"] == "<b>Sorry</b>").count(), 1);
    let owned = cluster.list(&format!("records/{player}/rows"));
    assert!(owned.iter().any(|it| it["table"] == "social_letter" && it["rows"][0] == letters[0]));

    let name =
        rows("social_guild_name", json!({ "index": "name" }))["rows"][0]["fields"]["name"].clone();
    let part: String =
        name.as_str().expect("a name is text").matches(char::is_alphabetic).take(3).collect();
    let found = cluster.list(&format!("records?name={}", part.to_uppercase()));
    let guild =
        found.iter().find(|it| it["kind"] == "social_guild").expect("a guild has that name");
    assert_eq!(
        cluster.list(&format!("names?ids=999999,{}", guild["id"].as_str().expect("an id is text"))),
        std::slice::from_ref(guild)
    );
}

#[test]
fn bots_use_the_services_and_an_operator_reads_them_and_sends_a_letter() {
    play_and_send_a_letter("");
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn the_services_run_on_postgres() {
    let database = crate::scratch::Scratch::create();
    play_and_send_a_letter(&format!("--set store.url={}", database.url));
}
