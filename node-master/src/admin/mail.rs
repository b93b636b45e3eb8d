//! The routes for stored mail, and for hooks that are set aside.

use axum::Json;
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use worldmesh_admin_api as api;
use worldmesh_base::id::{EntityId, EntityIdInternals, RequestId, RequestIdInternals};
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_game::MessageReader;
use worldmesh_game::envelope::{Mail, MailState};
use worldmesh_http::documented;
use worldmesh_master_core::{Master, Refused, operator_mail};
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_store::{Accounts, KeptMail, Store};

use super::extract::{Body, Entity, MailKey, Params, check_limit};
use super::http::{Answered, Routes, Shared};
use super::players::check_text;

const MAX_LISTED: u32 = 1000;

pub fn routes() -> Routes {
    documented![deliver, list, retry, discard, hooks, retry_hooks]
}

/// The mail is stored, and a shard's owner finds it by itself if this is lost.
async fn announce(admin: &Shared, mail: &Mail) {
    let to = mail.to;
    let news = ToObjectServer::MailFor(vec![(mail.to, mail.reader)]);
    let _ = admin.call(move |master, _| master.tell_owner(to, news)).await;
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Delivery {
    key: String,
    message: Value,
}

/// Sends a message to a record, at most once for each key.
///
/// The store keeps the key of each message, and reads no key twice. Repeat the call to learn its state.
#[utoipa::path(
    post, path = "/api/v1/records/{id}/messages",
    params(("id" = String, Path)),
    request_body = Delivery,
    responses((status = OK, body = api::Receipt)),
)]
async fn deliver(
    admin: Shared,
    Entity(to): Entity,
    Body(Delivery { key, message }): Body<Delivery>,
) -> Answered<api::Receipt> {
    check_text("key", &key, 1)?;
    let unfit =
        |why| Refused::Invalid(format!("`message` is not one that the game's records take: {why}"));
    let read_any: MessageReader = |json| Payload::encode(&json);
    let reader = admin.call(move |master, _| match master.world().rules.record_kind(to) {
        None if to.kind_tag().is_some() => {
            Err(Refused::NotFound(format!("the game has no kind for the record {to}")))
        }
        // Scripts may take any message.
        _ if !master.world().assets.scripts.is_empty() => Ok(read_any),
        Some(kind) => Ok(kind.read_message),
        None => Ok(master.setup().game.read_record_message),
    });
    let message = reader.await?(message).map_err(unfit)?;
    let mail = operator_mail(to, &key, message);
    let key = mail.key;

    let posted = admin.store.call(move |store| {
        let exists =
            to.is_named() || store.load_record(to)?.is_some() || store.account_of(to)?.is_some();
        exists.then(|| store.add_mail(&mail)).transpose()
    });
    let kept =
        posted.await?.ok_or_else(|| Refused::NotFound(format!("the store has no record {to}")))?;
    let Some(kept) = kept else {
        return Ok(Json(api::Receipt {
            request: key.to_hex(),
            state: api::MailState::Read,
            why: None,
        }));
    };
    announce(&admin, &kept.mail).await;
    let api::Mail { request, state, why, .. } = kept.into();
    Ok(Json(api::Receipt { request, state, why }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Without it, all that waits, was refused or is set aside.
    #[param(inline)]
    state: Option<api::MailState>,
    #[param(value_type = Option<u64>)]
    to: Option<EntityId>,
    #[serde(default)]
    after: u64,
    limit: Option<u32>,
}

/// The messages in the store, from after that sequence number.
#[utoipa::path(get, path = "/api/v1/mail", params(Filter), responses((status = OK, body = Vec<api::Mail>)))]
async fn list(
    admin: Shared,
    Params(Filter { state, to, after, limit }): Params<Filter>,
) -> Answered<Vec<api::Mail>> {
    let unread = &[MailState::Waiting, MailState::Refused, MailState::SetAside, MailState::Fatal];
    let states = state.map_or(&unread[..], api::MailState::in_store);
    let limit = check_limit(limit.unwrap_or(100), MAX_LISTED)?;
    let all = admin.store.call(move |store| store.list_mail(states, to, after, limit)).await?;
    Ok(Json(all.into_iter().map(Into::into).collect()))
}

fn found(key: RequestId, kept: Option<KeptMail>) -> Result<KeptMail, Refused> {
    let key = key.to_hex();
    kept.ok_or_else(|| Refused::NotFound(format!("the store has no unread message {key}")))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RetryOptions {
    /// Also if the game's `refused` hook has been told, and may have given back what the message carried.
    #[serde(default)]
    force: bool,
}

/// Has a message that was refused or set aside read again.
#[utoipa::path(
    post, path = "/api/v1/mail/{request}/retry",
    params(("request" = String, Path), RetryOptions),
    responses((status = OK, body = api::Mail)),
)]
async fn retry(
    admin: Shared,
    MailKey(key): MailKey,
    Params(RetryOptions { force }): Params<RetryOptions>,
) -> Answered<api::Mail> {
    let is_barred = move |it: &api::SetAsideHook| it.mail == Some(key.to_hex());
    if admin.call(|master, _| Ok(master.set_aside_hooks())).await?.iter().any(is_barred) {
        let why = "its hook has ended a process: mend that, and then POST /api/v1/hooks/retry";
        return Err(Refused::Conflict(why.into()));
    }
    let kept = found(key, admin.store.call(move |store| store.retry_mail(key, force)).await?)?;
    if kept.state == MailState::Refused {
        let why = "its sender was told of the refusal, and may have taken back what it carries: if not, add ?force=true";
        return Err(Refused::Conflict(why.into()));
    }
    if kept.state == MailState::Dropped {
        return Err(Refused::Conflict("the message has been dropped".into()));
    }
    announce(&admin, &kept.mail).await;
    Ok(Json(kept.into()))
}

/// Drops a message for good. Its key stays used.
#[utoipa::path(
    delete, path = "/api/v1/mail/{request}",
    params(("request" = String, Path)),
    responses((status = OK, body = api::Mail)),
)]
async fn discard(admin: Shared, MailKey(key): MailKey) -> Answered<api::Mail> {
    Ok(Json(found(key, admin.store.call(move |store| store.drop_mail(key)).await?)?.into()))
}

/// The hooks that are set aside.
#[utoipa::path(get, path = "/api/v1/hooks", responses((status = OK, body = Vec<api::SetAsideHook>)))]
async fn hooks(admin: Shared) -> Answered<Vec<api::SetAsideHook>> {
    admin.read(|master, _| master.set_aside_hooks()).await
}

/// Takes up every hook and message that is set aside, as a reload does. It gives the hooks.
#[utoipa::path(post, path = "/api/v1/hooks/retry", responses((status = OK, body = Vec<api::SetAsideHook>)))]
async fn retry_hooks(admin: Shared) -> Answered<Vec<api::SetAsideHook>> {
    let retry = |master: &mut Master, now| {
        let hooks = master.set_aside_hooks();
        master.retry_set_aside(now);
        Ok(Json(hooks))
    };
    admin.call(retry).await
}
