//! Completes the document that an API's routes have made.

use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa::openapi::OpenApi;

/// Adds what all routes share: a bearer token, and the body `F` of any failure.
pub fn describe<F: ToSchema>(routes: &OpenApi, title: &str, about: &str) -> Value {
    let mut document = json!(routes);
    document["info"] =
        json!({ "title": title, "description": about, "version": worldmesh_base::VERSION });
    document["components"]["securitySchemes"] =
        json!({ "token": { "type": "http", "scheme": "bearer" } });
    document["components"]["schemas"]["Failure"] = json!(F::schema());
    document["security"] = json!([{ "token": [] }, {}]);
    let failure = json!({
        "description": "Why it was refused",
        "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Failure" } } },
    });
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|path| path.values_mut()) {
        operation["responses"]["default"] = failure.clone();
    }
    document
}
