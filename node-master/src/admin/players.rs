//! The routes that reach players: tickets, kicks and moves.

use std::time::Duration;

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use worldmesh_admin_api as api;
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{AccountId, EntityId, QueryId};
use worldmesh_base::time::Time;
use worldmesh_cluster::message::ActionFailure;
use worldmesh_cluster::process::Core;
use worldmesh_http::documented;
use worldmesh_master_core::{Answer, Master, Refused, TicketOffer};
use worldmesh_net::for_browsers;
use worldmesh_protocol::Invitation;
use worldmesh_protocol::chat::MAX_TEXT_BYTES;
use worldmesh_store::{Accounts, Search, Store};

use super::extract::{Body, Entity, Id};
use super::http::{Answered, Routes, Shared};

/// A request at the front of the queue is held for a few seconds, so a moment's lateness costs no caller a retry.
const HELD_POSITIONS: u32 = 4;
const HOLD_LOOKS: u32 = 30;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

pub fn routes() -> Routes {
    documented![ticket, kick, move_player]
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
    responses((status = OK, body = api::Kicked)),
)]
async fn kick(
    admin: Shared,
    Entity(id): Entity,
    Body(Kick { reason }): Body<Kick>,
) -> Answered<api::Kicked> {
    check_text("reason", &reason, 0)?;
    if !id.is_player() {
        return Err(no_player(id));
    }
    let had_ticket = admin.call(move |master, _| Ok(master.has_ticket(id))).await?;
    let outcome = act(&admin, move |master, now| master.kick(now, id, reason)).await?;
    let was_in_world = outcome.map(|outcome| outcome.is_ok());
    // A kick must work without the store, so this comes after it.
    if !had_ticket
        && was_in_world != Some(true)
        && let Err(refusal @ Refused::NotFound(_)) = check_player(&admin, id).await
    {
        return Err(refusal);
    }
    Ok(Json(api::Kicked { id, was_in_world }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Move {
    /// A zone's name. The default is the open world.
    space: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
}

/// Moves a player who is in the world to the floor that is nearest to a point.
///
/// Without `x` and `y` that is the space's centre. Without `space` as well, it is where the game starts a new player.
#[utoipa::path(
    post, path = "/api/v1/players/{id}/move",
    params(("id" = u64, Path)),
    request_body = Move,
    responses((status = OK, body = Object)),
)]
async fn move_player(
    admin: Shared,
    Id(id): Id<EntityId>,
    Body(Move { space, x, y }): Body<Move>,
) -> Answered<Value> {
    if !id.is_player() {
        return Err(no_player(id));
    } else if x.is_some() != y.is_some() {
        return Err(Refused::Invalid("give both `x` and `y`, or neither".into()));
    }
    let name = admin.store.call(move |store| store.name_of(id)).await?.unwrap_or_default();
    let point = x.zip(y).map(|(x, y)| Point::at(x, y));
    match act(&admin, move |master, _| master.move_player(id, name, space.as_deref(), point))
        .await?
    {
        Some(Ok(())) => Ok(Json(json!({ "id": id }))),
        Some(Err(failure)) => {
            check_player(&admin, id).await?;
            Err(Refused::Conflict(failure.to_string()))
        }
        None => {
            Err(Refused::Unavailable("the player's object server did not answer in time".into()))
        }
    }
}

/// `ask` is given the cluster's time. The outcome is absent if the object server has not answered in time.
async fn act(
    admin: &Shared,
    ask: impl FnOnce(&mut Master, Time) -> Result<QueryId, Refused> + Send + 'static,
) -> Result<Option<Result<(), ActionFailure>>, Refused> {
    let asked = admin.ask(|master, now| Ok(vec![ask(master, master.cluster_time(now))?])).await?;
    Ok(match asked.answers().await.as_deref() {
        Some([Answer::Acted(outcome)]) => Some(outcome.clone()),
        _ => None,
    })
}

fn no_player(id: EntityId) -> Refused {
    Refused::NotFound(format!("there is no player {id}"))
}

/// Whether the store knows of them.
pub async fn check_player(admin: &Shared, id: EntityId) -> Result<(), Refused> {
    let check = admin.store.call(move |store| {
        let is_known = store.name_of(id)?.is_some()
            || store.load_record(id)?.is_some()
            || store.load_body(id)?.is_some();
        Ok(if id.is_player() && is_known {
            Ok(())
        } else if store.account(AccountId(id.0))?.is_some() {
            Err(Refused::NotFound(format!("{id} is an account, and not a player")))
        } else {
            Err(no_player(id))
        })
    });
    check.await?
}
