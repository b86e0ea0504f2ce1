//! The reef page's files, built into the binary. They hold no data, so they need no key.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::{MethodRouter, get},
};

/// Nothing from another host and nothing inline. Trusted types make the browser refuse markup from a string.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! files {
    ($($name:literal,)*) => { &[$((concat!("/page/", $name), include_str!(concat!("../page/", $name)))),*] };
}

/// Each file's route and text.
const FILES: &[(&str, &str)] = files![
    "banner.js",
    "card/call.js",
    "card/card.css",
    "card/card.js",
    "card/citations.js",
    "card/dialog.js",
    "card/outcome.js",
    "card/outlook.js",
    "card/trace.js",
    "card/transfer.js",
    "data/addresses.js",
    "data/api.js",
    "data/clock.js",
    "data/feed.js",
    "data/ledger.js",
    "data/search.js",
    "dom.js",
    "flows/flows.js",
    "flows/largest.js",
    "flows/net.js",
    "flows/tables.js",
    "forecasters.js",
    "format.js",
    "icon.svg",
    "introduction.js",
    "key.js",
    "main.js",
    "notice.js",
    "page.css",
    "place.js",
    "reef/creature.js",
    "reef/legend.js",
    "reef/reef.css",
    "reef/reef.js",
    "reef/scenery.js",
    "rounds/countdown.js",
    "rounds/filters.js",
    "rounds/list.js",
    "rounds/movement.js",
    "rounds/order.js",
    "rounds/row.js",
    "rounds/share.js",
    "rounds/sum.js",
    "scores/charts.js",
    "scores/estimate.js",
    "scores/leaderboard.js",
    "scores/periods.js",
    "scores/scorecard.js",
    "scores/scores.css",
    "scores/section.js",
    "scores/verdict.js",
    "vendor/uplot/LICENSE",
    "vendor/uplot/uPlot.esm.js",
    "vendor/uplot/uPlot.min.css",
    "views/chart.js",
    "views/controls.js",
    "views/download.js",
    "views/notebook.js",
    "views/pager.js",
    "views/party.js",
    "views/profile.js",
    "views/refresh.js",
    "views/search.js",
    "views/table.js",
    "views/total.js",
    "views/views.css",
    "views/wallet.js",
];

pub fn routes() -> Router {
    let index = Router::new().route("/", file("index.html", include_str!("../page/index.html")));
    FILES.iter().fold(index, |router, (route, text)| router.route(route, file(route, text)))
}

fn file(name: &str, text: &'static str) -> MethodRouter {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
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
