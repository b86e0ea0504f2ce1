//! The reef page's files, built into the binary. They hold no data, so they need no key.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::{MethodRouter, get},
};
use include_dir::{Dir, DirEntry, include_dir};

/// Nothing from another host and nothing inline. Trusted types make the browser refuse markup from a string.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/page");

pub fn routes() -> Router {
    let mut router = Router::new();
    for found in FILES.find("**/*").into_iter().flatten().filter_map(DirEntry::as_file) {
        let name = found.path().to_string_lossy();
        let route = if name == "index.html" { "/".into() } else { format!("/page/{name}") };
        if let Some(content_type) = content_type(&name) {
            router = router.route(&route, file(content_type, found.contents()));
        }
    }
    router
}

/// `None` for the files that only developers and the type checker read.
fn content_type(name: &str) -> Option<&'static str> {
    match name.rsplit(['.', '/']).next()? {
        "html" => Some("text/html; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "css" => Some("text/css; charset=utf-8"),
        "svg" => Some("image/svg+xml"),
        "LICENSE" => Some("text/plain; charset=utf-8"),
        _ => None,
    }
}

fn file(content_type: &'static str, text: &'static [u8]) -> MethodRouter {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let tag = format!("\"{:016x}\"", hasher.finish());
    get(async move |request: HeaderMap| {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            // A browser asks each time, so that it never mixes two releases' modules.
            (header::CACHE_CONTROL, "no-cache"),
            (header::ETAG, tag.as_str()),
        ];
        // The header is a list, and a proxy that compresses marks the tag as weak.
        let held = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        if held.is_some_and(|tags| tags.contains(&tag)) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else {
            (headers, text).into_response()
        }
    })
}
