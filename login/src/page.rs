//! The playable page. Its scripts are built from `web/`, and are kept here so that no build needs Node.js.

use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};

use crate::refusal::Refusal;
use crate::server::Shared;

type File = (&'static str, &'static [u8]);

const FILES: &[File] = &[
    ("index.html", include_bytes!("../page/index.html")),
    ("style.css", include_bytes!("../page/style.css")),
    ("play.js", include_bytes!("../page/play.js")),
    ("game.js", include_bytes!("../page/game.js")),
    ("worldmesh.js", include_bytes!("../page/worldmesh.js")),
];
/// No markup that slips into the page can run.
const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data: blob:; \
    connect-src *; base-uri 'none'; frame-ancestors 'none'";

pub struct Page(Vec<File>);

impl Page {
    pub fn new(of_game: &[File], is_served: bool) -> Self {
        Self(of_game.iter().chain(FILES).copied().filter(|_| is_served).collect())
    }
}

pub async fn serve(server: Shared, method: Method, uri: Uri) -> Result<Response, Refusal> {
    if uri.path() == "/" && !server.config.login.home.is_empty() {
        return Ok(Redirect::temporary(&server.config.login.home).into_response());
    }
    let path = Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty());
    let file = server.page.0.iter().find(|(name, _)| *name == path.unwrap_or("index.html"));
    let &(name, bytes) =
        file.filter(|_| method.is_safe()).ok_or_else(|| Refusal::NotFound("such route".into()))?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js" | "mjs") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("wasm") => "application/wasm",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("jpg" | "jpeg") => "image/jpeg",
        Some("webp") => "image/webp",
        _ => "application/octet-stream",
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], bytes)
        .into_response())
}
