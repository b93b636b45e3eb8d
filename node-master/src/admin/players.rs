//! The routes that reach players: tickets, kicks and broadcasts.

use std::time::Duration;

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use worldmesh_admin_api as api;
use worldmesh_base::id::AccountId;
use worldmesh_cluster::process::Core;
use worldmesh_http::documented;
use worldmesh_net::for_browsers;
use worldmesh_protocol::chat::MAX_TEXT_BYTES;
use worldmesh_protocol::{CloseReason, Invitation};
use worldmesh_store::{Accounts, Store};

use super::extract::{Body, Entity};
use super::http::{Answered, Routes, Shared};
use super::{Refused, TicketOffer};

/// A request at the front of the queue is held for a few seconds, so a moment's lateness costs no caller a retry.
const HELD_POSITIONS: u32 = 4;
const HOLD_LOOKS: u32 = 30;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

pub fn routes() -> Routes {
    documented![ticket, kick, broadcast]
}

/// Gives a ticket for any player.
///
/// While there is no room it answers 503, with `position`, `wait_seconds` and `retry_ms`.
#[utoipa::path(
    post, path = "/api/v1/tickets",
    request_body = api::TicketRequest,
    responses((status = OK, body = Invitation)),
)]
async fn ticket(admin: Shared, Body(request): Body<api::TicketRequest>) -> Answered<Invitation> {
    let mut looks = 0;
    let (TicketOffer { ticket, gateways }, config) = loop {
        let request = request.clone();
        match admin
            .call(|master, now| Ok((master.offer(now, request)?, master.config().clone())))
            .await
        {
            Err(Refused::Queued(place))
                if place.position <= HELD_POSITIONS && looks < HOLD_LOOKS =>
            {
                looks += 1
            }
            outcome => break outcome?,
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    };
    let signer = &admin.secrets.tickets;
    let invitation = Invitation::new(signer.sign(ticket), gateways, admin.authority.clone());
    Ok(Json(for_browsers(invitation, &config, &signer.pass_key())))
}

/// For what players will read.
pub fn check_text(field: &str, text: &str, least: usize) -> Result<(), Refused> {
    if (least..=MAX_TEXT_BYTES).contains(&text.len()) && !text.contains('\0') {
        Ok(())
    } else {
        Err(Refused::Invalid(format!(
            "`{field}` must be text of {least} to {MAX_TEXT_BYTES} bytes"
        )))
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
    let expel = move |master: &mut crate::Master, now| {
        let has_ticket = master.has_ticket(player);
        master
            .expel(master.cluster_time(now), player, CloseReason::Kicked, &reason)
            .map(|()| has_ticket)
    };
    let had_ticket = admin.call(expel).await?;
    // A kick must work without the store, so this comes after it.
    let refusal = admin.store.call(move |store| {
        Ok(
            if had_ticket
                || store.load_record(player)?.is_some()
                || store.account_of(player)?.is_some()
            {
                None
            } else if store.account(AccountId(player.0))?.is_some() {
                Some(format!("{player} is an account, and not a player"))
            } else {
                Some(format!("there is no player {player}"))
            },
        )
    });
    match refusal.await {
        Ok(Some(why)) => Err(Refused::NotFound(why)),
        Ok(None) | Err(_) => Ok(Json(json!({ "id": player }))),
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
