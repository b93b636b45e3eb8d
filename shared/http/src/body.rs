//! A request's JSON, read within limits.

use axum::extract::Request;
use axum::http::header;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::connections::READ_TIMEOUT;

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body must be at most {0} bytes")]
    TooLarge(usize),
    #[error("the request did not arrive in time")]
    TooSlow,
    /// It names the field, where there is one.
    #[error("cannot read the body: {0}")]
    Invalid(String),
}

/// An empty body counts as `{}`.
pub async fn read_json<T: DeserializeOwned>(
    request: Request,
    max_bytes: usize,
) -> Result<T, BodyError> {
    let length = request.headers().get(header::CONTENT_LENGTH);
    if length.and_then(|it| it.to_str().ok()?.parse().ok()) > Some(max_bytes) {
        return Err(BodyError::TooLarge(max_bytes));
    }
    let bytes = axum::body::to_bytes(request.into_body(), max_bytes);
    let bytes = tokio::time::timeout(READ_TIMEOUT, bytes).await.map_err(|_| BodyError::TooSlow)?;
    let bytes = bytes.map_err(|_| BodyError::TooLarge(max_bytes))?;
    match serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes }) {
        Ok(object @ Value::Object(_)) => from_json(object),
        Ok(_) => Err(BodyError::Invalid("expected a JSON object".into())),
        Err(error) => Err(BodyError::Invalid(error.to_string())),
    }
}

/// Its error names the field.
pub fn from_json<T: DeserializeOwned>(object: Value) -> Result<T, BodyError> {
    serde_path_to_error::deserialize(object).map_err(|error| {
        BodyError::Invalid(match error.path().iter().len() {
            0 => error.inner().to_string(),
            _ => format!("`{}`: {}", error.path(), error.inner()),
        })
    })
}
