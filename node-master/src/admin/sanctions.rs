//! The routes that mute and rename a player.
//!
//! Each change is stored first. Then the object servers of those whom it touches are told to read it.

use axum::Json;
use serde::Deserialize;
use utoipa::ToSchema;
use worldmesh_accounts::{MAX_NAME_CHARS, check_name};
use worldmesh_admin_api as api;
use worldmesh_base::id::EntityId;
use worldmesh_base::time::RealTime;
use worldmesh_http::{documented, unix_time};
use worldmesh_master_core::{Master, Refused};
use worldmesh_store::{Accounts, Mute, Renaming, Sanctions};

use super::extract::{Body, Id};
use super::http::{Answered, Routes, Shared};
use super::players::{check_player, check_text};

pub fn routes() -> Routes {
    documented![mute, lift_mute, rename]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewMute {
    #[serde(default)]
    reason: String,
    /// Without it, the mute is for good.
    seconds: Option<u32>,
}

/// Keeps a player out of the chat, with every character of their account.
#[utoipa::path(
    post, path = "/api/v1/players/{id}/mute",
    params(("id" = u64, Path)),
    request_body = NewMute,
    responses((status = OK, body = api::Muted)),
)]
async fn mute(
    admin: Shared,
    Id(id): Id<EntityId>,
    Body(NewMute { reason, seconds }): Body<NewMute>,
) -> Answered<api::Muted> {
    check_text("reason", &reason, 0)?;
    let until = seconds.map(|seconds| RealTime((unix_time() + u64::from(seconds)) * 1000));
    set_mute(admin, id, Some(Mute { until, reason })).await
}

/// Lifts a mute.
#[utoipa::path(
    delete, path = "/api/v1/players/{id}/mute",
    params(("id" = u64, Path)),
    responses((status = OK, body = api::Muted)),
)]
async fn lift_mute(admin: Shared, Id(id): Id<EntityId>) -> Answered<api::Muted> {
    set_mute(admin, id, None).await
}

async fn set_mute(admin: Shared, id: EntityId, mute: Option<Mute>) -> Answered<api::Muted> {
    check_player(&admin, id).await?;
    let shown = mute.clone().and_then(shown_mute);
    let covered = admin.store.call(move |store| {
        store.set_mute(id, mute)?;
        let Some(account) = store.account_behind(id)? else { return Ok(vec![id]) };
        Ok(store.characters(account)?.into_iter().map(|character| character.id).collect())
    });
    announce(&admin, covered.await?).await?;
    Ok(Json(api::Muted { id, mute: shown }))
}

/// `None` if it has run out.
pub fn shown_mute(mute: Mute) -> Option<api::ShownBan> {
    let holds = mute.holds_at(RealTime(unix_time() * 1000));
    holds.then(|| api::ShownBan {
        reason: mute.reason,
        until: mute.until.map(|until| until.0 / 1000),
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewName {
    name: String,
}

/// Renames a character. The game's `renamed` hook tells its body.
#[utoipa::path(
    post, path = "/api/v1/players/{id}/rename",
    params(("id" = u64, Path)),
    request_body = NewName,
    responses((status = OK, body = api::PlayerSummary)),
)]
async fn rename(
    admin: Shared,
    Id(id): Id<EntityId>,
    Body(NewName { name }): Body<NewName>,
) -> Answered<api::PlayerSummary> {
    let name = check_name(&name, MAX_NAME_CHARS)
        .map_err(|why| Refused::Invalid(format!("`name` {why}")))?;
    check_player(&admin, id).await?;
    let stored = name.clone();
    let renaming =
        admin.store.call(move |store| Ok((store.rename(id, &stored)?, store.account_behind(id)?)));
    match renaming.await? {
        (Renaming::Done, account) => {
            announce(&admin, vec![id]).await?;
            Ok(Json(api::PlayerSummary { id, name, account }))
        }
        (Renaming::NameTaken, _) => Err(Refused::Conflict(
            "another character has that name, or one that looks like it".into(),
        )),
        (Renaming::NoCharacter, Some(_)) => {
            Err(Refused::Conflict("the character has been deleted".into()))
        }
        (Renaming::NoCharacter, None) => Err(Refused::Conflict(
            "the player has no account here: change their name where they get their tickets".into(),
        )),
    }
}

async fn announce(admin: &Shared, players: Vec<EntityId>) -> Result<(), Refused> {
    let tell = |master: &mut Master| {
        players.into_iter().map(|player| master.announce_sanction(player)).collect()
    };
    admin.query(tell).await.map(drop).map_err(|why| {
        Refused::Unavailable(format!(
            "it is stored, but may not take effect before the player's next login: {why}. Try again"
        ))
    })
}
