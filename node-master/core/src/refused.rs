//! Why the master does not do what it is asked, and the status that says so over HTTP.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use worldmesh_admin_api::{Failure, Queued};
use worldmesh_http::Limited;
use worldmesh_store::StoreError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    /// With the seconds to wait.
    #[error("too many tries: wait {0} s")]
    TooFrequent(u64),
    #[error("{}", .0.error)]
    Queued(Queued),
}

impl From<StoreError> for Refused {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(format!("the store failed: {error}"))
    }
}

impl From<Limited> for Refused {
    fn from(limited: Limited) -> Self {
        match limited {
            Limited::TooFrequent(wait) => Self::TooFrequent(wait.as_secs() + 1),
            Limited::TooManyKeys => Self::Unavailable("too many are asking just now".into()),
        }
    }
}

/// The answer to any request that fails.
pub fn failure(status: StatusCode, error: String) -> Response {
    (status, Json(Failure { error })).into_response()
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Unauthorized(why) => {
                let scheme = [(header::WWW_AUTHENTICATE, "Bearer")];
                return (scheme, failure(StatusCode::UNAUTHORIZED, why)).into_response();
            }
            Self::TooFrequent(seconds) => {
                let refusal = failure(StatusCode::TOO_MANY_REQUESTS, self.to_string());
                return ([(header::RETRY_AFTER, seconds)], refusal).into_response();
            }
            Self::Queued(place) => {
                let retry = [(header::RETRY_AFTER, place.retry_ms.div_ceil(1000))];
                return (StatusCode::SERVICE_UNAVAILABLE, retry, Json(place)).into_response();
            }
        };
        failure(status, self.to_string())
    }
}
