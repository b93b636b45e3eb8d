//! A studio's own accounts.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use worldmesh::client::Login;

use crate::accounts::{SMALL, code, play};
use crate::commands::failure;
use crate::harness::{Cluster, worldmesh};

const ISSUER: &str =
    "--set login.jwt_issuer=https://studio.example --set login.jwt_audience=['web','1234']";

fn key(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).expect("any 32 bytes are a seed")
}

fn key_set(numbers: &[u8]) -> String {
    let jwk = |&number: &u8| {
        let x = URL_SAFE_NO_PAD.encode(key(number).public_key());
        json!({ "kty": "OKP", "crv": "Ed25519", "kid": number.to_string(), "x": x })
    };
    let others =
        [json!({ "kty": "unheard of" }), json!({ "kty": "oct", "kid": "shared", "k": "c2VjcmV0" })];
    json!({ "keys": Vec::from_iter(numbers.iter().map(jwk).chain(others)) }).to_string()
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// A good token by that key, with `changes` to its claims and its header.
fn token(number: u8, changes: Value) -> String {
    let mut header = json!({ "alg": "EdDSA", "kid": number.to_string() });
    let mut claims =
        json!({ "iss": "https://studio.example", "aud": "1234", "sub": "ann", "exp": now() + 600 });
    for (name, value) in changes.as_object().into_iter().flatten() {
        let part = if header.get(name).is_some() { &mut header } else { &mut claims };
        part[name] = value.clone();
    }
    let text = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{text}.{}", URL_SAFE_NO_PAD.encode(key(number).sign(text.as_bytes())))
}

#[tokio::test]
async fn only_a_good_token_signs_in_and_keys_rotate_without_a_restart() {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let set = Arc::new(Mutex::new(key_set(&[1])));
    let address = socket.local_addr().unwrap();
    let served = set.clone();
    std::thread::spawn(move || {
        for mut stream in socket.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\n{}", served.lock().unwrap());
        }
    });
    let flags = format!(
        "{ISSUER} --set login.jwt_keys=http://{address}/keys --set login.attempts_per_address=9999"
    );
    let cluster = Cluster::up(&format!("{SMALL} {flags}"));
    let login = Login::new(&cluster.login());
    let account = login.jwt(&token(1, json!({}))).await.unwrap();
    let character = account.create_character("Ann").await.unwrap().id;
    play(&account, character).await;

    let changes = [
        json!({ "iss": "https://other.example" }),
        json!({ "aud": "another game" }),
        json!({ "aud": null }),
        json!({ "exp": now() - 600 }),
        json!({ "exp": null }),
        json!({ "nbf": now() + 600 }),
        json!({ "sub": "" }),
        json!({ "alg": "none" }),
        json!({ "alg": "HS256" }),
    ];
    let forgeries = [token(2, json!({})), token(2, json!({ "kid": "1" })), "no token".into()];
    for bad in changes.map(|changes| token(1, changes)).into_iter().chain(forgeries) {
        assert_eq!(code(login.jwt(&bad).await), "wrong_credentials");
    }

    *set.lock().unwrap() = key_set(&[2]);
    let mut again = login.jwt(&token(2, json!({}))).await;
    for _ in 0..100 {
        if again.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
            again = login.jwt(&token(2, json!({}))).await;
        }
    }
    assert_eq!(again.unwrap().characters().await.unwrap()[0].id, character);
    assert_eq!(code(login.jwt(&token(1, json!({}))).await), "wrong_credentials");
}

#[test]
fn a_key_file_that_cannot_be_used_stops_the_start_and_is_named() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("keys.json"), key_set(&[])).unwrap();
    let error = failure(worldmesh(
        home.path(),
        &format!("up {SMALL} {ISSUER} --set login.jwt_keys=keys.json"),
    ));
    assert!(
        error.contains("`login.jwt_keys`: keys.json holds no RSA, EC or Ed25519 key"),
        "{error}"
    );
}
