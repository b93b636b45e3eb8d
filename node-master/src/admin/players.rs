//! The routes that reach players: kicks, broadcasts, and messages for records.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use worldmesh_shared::account::AccountId;
use worldmesh_shared::chat::MAX_TEXT_BYTES;
use worldmesh_shared::id::{EntityId, RequestId};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::message::ToObjectServer;
use worldmesh_shared::protocol::CloseReason;
use worldmesh_store::{Accounts, Store};

use super::Refused;
use super::books::{Id, entity_id};
use super::http::{Admin, Answered, Body, Shared, parse};

pub fn routes() -> Router<Arc<Admin>> {
    Router::new()
        .route("/api/v1/players/{id}/kick", post(kick))
        .route("/api/v1/broadcasts", post(broadcast))
        .route("/api/v1/records/{id}/messages", post(deliver))
}

/// For what players will read.
pub fn check_text(field: &str, text: &str, least: usize) -> Result<(), Refused> {
    match (least..=MAX_TEXT_BYTES).contains(&text.len()) && !text.contains('\0') {
        true => Ok(()),
        false => Err(Refused::Invalid(format!(
            "`{field}` must be text of {least} to {MAX_TEXT_BYTES} bytes"
        ))),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kick {
    #[serde(default)]
    reason: String,
}

async fn kick(admin: Shared, id: Id, body: Body) -> Answered<Value> {
    let (player, Kick { reason }) = (entity_id(id)?, parse(body, r#"{"reason": "..."}"#)?);
    check_text("reason", &reason, 0)?;
    if !player.is_player() {
        return Err(Refused::NotFound(format!("there is no player {player}")));
    }
    admin
        .call(move |master, now| {
            master.expel(master.cluster_time(now), player, CloseReason::Kicked, &reason)
        })
        .await?;
    // Accounts' ids look like characters'. A kick must work without the store, so this comes after it.
    match admin.store.call(move |store| store.account(AccountId(player.0))).await {
        Ok(Some(_)) => Err(Refused::NotFound(format!("{player} is an account, and not a player"))),
        _ => Ok(Json(json!({ "id": player }))),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Broadcast {
    text: String,
}

async fn broadcast(admin: Shared, body: Body) -> Answered<Value> {
    let Broadcast { text } = parse(body, r#"{"text": "..."}"#)?;
    check_text("text", &text, 1)?;
    let announce = move |master: &mut crate::Master, now| {
        master.broadcast(&text);
        Ok(Json(json!({ "players": master.cluster(now).players })))
    };
    admin.call(announce).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Delivery {
    key: String,
    message: Value,
}

/// The store keeps the key of each message that a record has read, and reads no key twice.
async fn deliver(admin: Shared, id: Id, body: Body) -> Answered<Value> {
    let example = r#"{"key": "order-1", "message": ...}"#;
    let (to, Delivery { key, message }) = (entity_id(id)?, parse(body, example)?);
    check_text("key", &key, 1)?;
    let unfit =
        |why| Refused::Invalid(format!("`message` is not one that the game's records take: {why}"));
    let (message, hash) = (
        (admin.read_message)(message).map_err(unfit)?,
        digest(&SHA256, format!("{to} {key}").as_bytes()),
    );
    let key =
        RequestId(hash.as_ref()[..16].iter().fold(0, |key, &byte| key << 8 | u128::from(byte)));
    let mail = Mail { key, from: EntityId::OPERATOR, to, reader: Reader::Record, message };

    let is_waiting = admin.store.call(move |store| {
        let is_named = to.has_record_hooks() && !to.is_player();
        let exists =
            is_named || store.load_record(to)?.is_some() || store.account_of(to)?.is_some();
        exists.then(|| store.post(&mail)).transpose()
    });
    let is_waiting = is_waiting
        .await?
        .ok_or_else(|| Refused::NotFound(format!("the store has no record {to}")))?;
    // It is stored, and a shard's owner finds it by itself if this is lost.
    let news = ToObjectServer::MailFor(vec![(to, Reader::Record)]);
    let _ = admin.call(move |master, _| master.tell_owner(to, news)).await;
    Ok(Json(
        json!({ "request": format!("{:032x}", key.0), "state": if is_waiting { "stored" } else { "read" } }),
    ))
}
