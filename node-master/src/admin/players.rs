//! The routes that reach players: tickets, kicks, broadcasts, and messages for records.

use aws_lc_rs::digest::{SHA256, digest};
use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use worldmesh_http::documented;
use worldmesh_shared::account::AccountId;
use worldmesh_shared::chat::MAX_TEXT_BYTES;
use worldmesh_shared::id::{EntityId, RequestId};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::message::ToObjectServer;
use worldmesh_shared::net::pins;
use worldmesh_shared::process::Core;
use worldmesh_shared::protocol::CloseReason;
use worldmesh_shared::ticket::Invitation;
use worldmesh_store::{Accounts, Store};

use super::extract::{Body, Entity};
use super::http::{Answered, Routes, Shared};
use super::{Offer, Refused, api};

pub fn routes() -> Routes {
    documented![ticket, kick, broadcast, deliver]
}

/// Gives a ticket for any player.
#[utoipa::path(
    post, path = "/api/v1/tickets",
    request_body = api::TicketRequest,
    responses((status = OK, body = Invitation)),
)]
async fn ticket(admin: Shared, Body(request): Body<api::TicketRequest>) -> Answered<Invitation> {
    let offer = move |master: &mut crate::Master, now| {
        Ok((master.offer(now, request)?, master.config().tls.clone()))
    };
    let ((Offer { ticket, gateways }, tls), signer) =
        (admin.call(offer).await?, &admin.secrets.tickets);
    let mut invitation = Invitation::new(signer.sign(ticket), gateways, admin.authority.clone());
    invitation.pins = pins(&tls, &signer.pass_key());
    Ok(Json(invitation))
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Kick {
    #[serde(default)]
    reason: String,
}

/// Ends the login of a player, if there is one.
#[utoipa::path(
    post, path = "/api/v1/players/{id}/kick",
    params(("id" = u64, Path)),
    request_body = Kick,
    responses((status = OK, body = Object)),
)]
async fn kick(
    admin: Shared,
    Entity(player): Entity,
    Body(Kick { reason }): Body<Kick>,
) -> Answered<Value> {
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Broadcast {
    text: String,
}

/// Says a line to every player.
#[utoipa::path(
    post, path = "/api/v1/broadcasts",
    request_body = Broadcast,
    responses((status = OK, body = Object)),
)]
async fn broadcast(admin: Shared, Body(Broadcast { text }): Body<Broadcast>) -> Answered<Value> {
    check_text("text", &text, 1)?;
    let announce = move |master: &mut crate::Master, now| {
        master.broadcast(&text);
        Ok(Json(json!({ "players": master.cluster(now).players })))
    };
    admin.call(announce).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Delivery {
    key: String,
    message: Value,
}

/// Sends a message to a record, at most once for each key.
///
/// The store keeps the key of each message that a record has read, and reads no key twice.
#[utoipa::path(
    post, path = "/api/v1/records/{id}/messages",
    params(("id" = String, Path)),
    request_body = Delivery,
    responses((status = OK, body = Object)),
)]
async fn deliver(
    admin: Shared,
    Entity(to): Entity,
    Body(Delivery { key, message }): Body<Delivery>,
) -> Answered<Value> {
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
