//! The parts of a request. Each is refused with an error that names what is wrong in it.

use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_master_core::Refused;

use super::actions::LoggedJson;
use super::guard::RightsCheck;

pub struct Body<T, const MAX_BYTES: usize = { 16 << 10 }>(pub T);
pub struct Params<T>(pub T);
/// A number in the path.
pub struct Id<T>(pub T);
/// In the path: what [`entity_in`] reads.
pub struct Entity(pub EntityId);
/// In the path: a message's key, in hexadecimal.
pub struct MailKey(pub RequestId);

impl<T: DeserializeOwned, S: Sync, const MAX_BYTES: usize> FromRequest<S> for Body<T, MAX_BYTES> {
    type Rejection = Refused;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refused> {
        let log = request.extensions().get::<LoggedJson>().cloned();
        let rights = request.extensions().get::<RightsCheck>().cloned();
        let invalid = |error: worldmesh_http::BodyError| Refused::Invalid(error.to_string());
        let json = worldmesh_http::read_json(request, MAX_BYTES).await.map_err(invalid)?;
        if let Some(rights) = rights {
            rights.run().await?;
        }
        if let Some(log) = log {
            log.note(&json);
        }
        worldmesh_http::from_json(json).map(Self).map_err(invalid)
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refused> {
        let unfit = |why: String| {
            why.replace("Failed to deserialize query string", "cannot read the query")
        };
        let params = Query::try_from_uri(&parts.uri)
            .map_err(|error| Refused::Invalid(unfit(error.body_text())));
        params.map(|Query(params)| Self(params))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Id<T> {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refused> {
        let id = Path::from_request_parts(parts, state).await;
        id.map(|Path(id)| Self(id))
            .map_err(|_| Refused::Invalid("`id` must be a whole number".into()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Entity {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refused> {
        let id = Id::<String>::from_request_parts(parts, state)
            .await
            .ok()
            .and_then(|Id(id)| entity_in(&id));
        id.map(Self).ok_or_else(|| {
            Refused::Invalid("`id` must be a whole number, @NAME or KIND@NAME".into())
        })
    }
}

impl<S: Send + Sync> FromRequestParts<S> for MailKey {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refused> {
        let text = Id::<String>::from_request_parts(parts, state).await.ok();
        let key = text.and_then(|Id(text)| u128::from_str_radix(&text, 16).ok());
        key.map(|key| Self(RequestId(key)))
            .ok_or_else(|| Refused::Invalid("`request` must be 32 hexadecimal digits".into()))
    }
}

/// A number, or `@` and the name of a named record. One of another kind than the players' has that before the `@`.
pub fn entity_in(text: &str) -> Option<EntityId> {
    match text.split_once('@') {
        Some(("", name)) => Some(EntityId::named(name)),
        Some((kind, name)) => Some(EntityId::named_in(kind, name)),
        None => text.parse().ok().map(EntityId),
    }
}

pub fn check_limit(limit: u32, max: u32) -> Result<u32, Refused> {
    Some(limit)
        .filter(|&limit| limit <= max)
        .ok_or_else(|| Refused::Invalid(format!("`limit` must be at most {max}")))
}
