//! Every way in which a request can fail. Clients rely on the codes: add to them, and rename none.

use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use worldmesh_http::Limited;
use worldmesh_store::StoreError;

#[derive(Debug)]
pub enum Refusal {
    Invalid(String),
    /// It says the same whether or not the account exists.
    WrongCredentials,
    BadJwt(String),
    SignedOut,
    Forbidden(&'static str),
    /// With the URL of the realms' home.
    SignInElsewhere(String),
    Banned(String),
    NotOnAllowList,
    NotFound(String),
    TooSlow,
    NameTaken,
    TooManyCharacters(u32),
    TooLarge(usize),
    Outdated(String),
    TooFrequent(Duration),
    Unavailable(String),
}

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Failure {
    /// For programs.
    code: &'static str,
    /// For people.
    error: String,
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "the store has failed");
        Self::Unavailable("the store does not answer".into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let wait = if let Self::TooFrequent(wait) = self { wait.as_secs() + 1 } else { 0 };
        let (status, code, error) = match self {
            Self::Invalid(why) => (400, "invalid", why),
            Self::WrongCredentials => (401, "wrong_credentials", "wrong name or password".into()),
            Self::BadJwt(why) => {
                (401, "wrong_credentials", format!("the token was refused: {why}"))
            }
            Self::SignedOut => (401, "signed_out", "the session has ended: sign in again".into()),
            Self::Forbidden(why) => (403, "forbidden", why.into()),
            Self::SignInElsewhere(home) => (403, "forbidden", format!("sign in at {home}")),
            Self::Banned(why) => (403, "banned", why),
            Self::NotOnAllowList => (
                403,
                "not_allowed",
                "this is a closed test, and the account is not on its list".into(),
            ),
            Self::NotFound(what) => (404, "not_found", format!("there is no {what}")),
            Self::TooSlow => (408, "too_slow", "the request did not arrive in time".into()),
            Self::NameTaken => (409, "name_taken", "another character has that name".into()),
            Self::TooManyCharacters(max) => {
                (409, "too_many_characters", format!("an account has at most {max} characters"))
            }
            Self::TooLarge(max) => {
                (413, "too_large", format!("the body must be at most {max} bytes"))
            }
            Self::Outdated(least) => (
                426,
                "outdated",
                format!("this client is too old: update to version {least} or later"),
            ),
            Self::TooFrequent(_) => (429, "too_frequent", format!("too many tries: wait {wait} s")),
            Self::Unavailable(why) => (503, "unavailable", why),
        };
        let status = StatusCode::from_u16(status).unwrap_or_default();
        let retry = (wait > 0).then_some([(header::RETRY_AFTER, wait)]);
        (status, retry, Json(Failure { code, error })).into_response()
    }
}

impl From<Limited> for Refusal {
    fn from(limited: Limited) -> Self {
        match limited {
            Limited::TooFrequent(wait) => Self::TooFrequent(wait),
            Limited::TooManyKeys => Self::Unavailable("too many are asking just now".into()),
        }
    }
}
