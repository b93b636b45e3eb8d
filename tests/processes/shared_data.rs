//! Tables, pools, timers and calls to a web service, from a script and from the example game.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Cluster, wait_for};

const SHOP: &str = r#"
local shop = record_kind("shop", { pool = "shops", fields = { said = field("", "durable") } })
rows("ware", { fields = { name = "", price = 0 }, key = { "name" }, indexes = { cheap = { "price" } } })
job("appraise", { url = "URL", headers = { Authorization = "Bearer secret" } })

function shop:message(transaction, from, message)
    if message.price then
        transaction:put("ware", transaction:id(), message)
    elseif message.later then
        transaction:set_timer(transaction:id(), message.later, transaction:now() + 1, { name = message.later })
    else
        transaction:start_job("appraise", message)
    end
end

function shop:refused(transaction, by, input, why)
    self.said = `{input.name}: {why}`
end
"#;

/// Gives these answers in turn. Returns its URL, and each request that it gets.
fn serve(answers: &'static [(u16, &str)]) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
    let url = format!("http://{}/appraise", listener.local_addr().expect("it is bound"));
    let (sender, requests) = channel();
    std::thread::spawn(move || -> std::io::Result<()> {
        for (status, body) in answers {
            let mut stream = BufReader::new(listener.accept()?.0);
            let mut request = String::new();
            while stream.read_line(&mut request)? > 2 {}
            request.make_ascii_lowercase();
            let length = request
                .lines()
                .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
            let _ = sender.send(request);
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status} So\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )?;
        }
        Ok(())
    });
    (url, requests)
}

#[test]
fn a_scripts_timer_starts_a_job_whose_answer_becomes_a_row_that_an_operator_finds() {
    let (url, requests) =
        serve(&[(503, ""), (200, r#"{ "name": "100% silk", "price": 7 }"#), (404, "")]);
    let home = TempDir::new().unwrap();
    std::fs::create_dir(home.path().join("scripts")).unwrap();
    std::fs::write(home.path().join("scripts/shop.luau"), SHOP.replace("URL", &url)).unwrap();
    let cluster =
        Cluster::up_in(home, "--nodes 1 --gateways 1 --pool shops --set game.scripts=scripts");
    assert_eq!(
        cluster.processes("object-server", "up").iter().filter(|it| it["pool"] == "shops").count(),
        1
    );
    let send = |message: Value| {
        let body = json!({ "key": message.to_string(), "message": message }).to_string();
        let (status, answer) =
            cluster.request("records/shop@corner/messages", Some(&cluster.token), Some(&body));
        assert!(status < 300, "{answer}");
    };
    let query = |query: Value| {
        cluster.request("tables/ware/query", Some(&cluster.token), Some(&query.to_string()))
    };

    send(json!({ "name": "wool", "price": 2 }));
    send(json!({ "later": "100% silk" }));
    let ranked = json!({ "index": "cheap", "limit": 1, "rank_of": { "owner": "shop@corner", "key": "100% silk" } });
    let first =
        wait_for("both rows", || Some(query(ranked.clone()).1).filter(|it| it["count"] == 2));
    assert_eq!((&first["rank"], &first["rows"][0]["fields"]["name"]), (&json!(1), &json!("wool")));
    let second = query(json!({ "index": "cheap", "after": first["next"] })).1;
    assert_eq!(
        (&second["next"], &second["rows"][0]["fields"]["name"]),
        (&Value::Null, &json!("100% silk"))
    );
    let [failed, repeated] = [(); 2].map(|()| requests.recv().unwrap());
    assert_eq!(failed, repeated);
    assert!(
        ["idempotency-key: ", "authorization: bearer secret", "100% silk"]
            .iter()
            .all(|it| failed.contains(it)),
        "{failed}"
    );

    send(json!({ "name": "moon" }));
    wait_for("the failure", || {
        let said = cluster.get("records/shop@corner")["fields"]["said"].to_string();
        (said.contains("moon") && said.contains("404")).then_some(())
    });
    for (bad, cause) in
        [(json!({}), "an index or an owner"), (json!({ "index": "cheap", "after": "x" }), "cursor")]
    {
        let (status, answer) = query(bad);
        assert!((400..500).contains(&status) && answer.to_string().contains(cause), "{answer}");
    }
}

#[test]
fn bots_play_in_clubs_whose_herald_is_a_function() {
    let cluster = Cluster::up("--nodes 1 --gateways 2 --pool clubs");
    let (_, report) = cluster.sim("clubs --bots 12 --duration 4");
    assert_eq!(report["violations"], json!([]), "{report}");
    let richest = cluster.change("POST", "tables/listing/query", json!({ "index": "richest" }));
    let club = format!("records/{}", richest["rows"][0]["owner"].as_str().unwrap());
    wait_for("a motto", || {
        cluster.get(&club)["fields"]["motto"].as_str()?.ends_with("gold strong").then_some(())
    });
}
