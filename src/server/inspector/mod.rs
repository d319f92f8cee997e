//! The inspector's static files. They hold no data, so they need no token.

use axum::Router;
use axum::http::HeaderName;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
    X_FRAME_OPTIONS,
};
use axum::routing::{MethodRouter, get};

/// With no Trusted Types policy allowed, no script can turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/assets/", $name), include_str!(concat!("assets/", $name)))),*]
    };
}

/// Each file's route and text.
const ASSETS: &[(&str, &str)] = assets![
    "api.js",
    "bars.js",
    "break-list.js",
    "breaks.js",
    "budget.js",
    "call.js",
    "chain.js",
    "chart.js",
    "context-tree.js",
    "conversation.js",
    "corrections.js",
    "diff.js",
    "dom.js",
    "entry.js",
    "excerpts.js",
    "figures.css",
    "filters.js",
    "format.js",
    "graph.js",
    "history.js",
    "icon.svg",
    "invisible.js",
    "items.js",
    "json-spans.js",
    "keys.js",
    "layout.css",
    "load.js",
    "main.js",
    "message.js",
    "origin.js",
    "pager.js",
    "pages/call.js",
    "pages/calls.js",
    "pages/file.js",
    "pages/files.js",
    "pages/memories.js",
    "pages/memory.js",
    "pages/queue.js",
    "pages/receipt.js",
    "pages/receipts.js",
    "pages/session.js",
    "pages/sessions.js",
    "pages/sign-in.js",
    "pages/timeline.js",
    "pages/users.js",
    "parts.css",
    "parts.js",
    "prefix.js",
    "prompt.js",
    "receipt-list.js",
    "receipt.js",
    "record.js",
    "refresh.js",
    "request.js",
    "route.js",
    "sidebar.js",
    "stream.js",
    "theme.css",
    "theme.js",
    "token.js",
    "turn-charts.js",
    "turns.js",
    "workspace.js",
];

/// Serves the page at `/` and its files under `/assets/`.
pub fn routes() -> Router {
    let page = Router::new().route("/", file("index.html", include_str!("assets/index.html")));
    ASSETS.iter().fold(page, |router, (route, text)| router.route(route, file(route, text)))
}

fn file(name: &str, text: &'static str) -> MethodRouter {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_FRAME_OPTIONS, "DENY"),
        (REFERRER_POLICY, "no-referrer"),
        // The next server on this port may be another release.
        (CACHE_CONTROL, "no-cache"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    get(move || std::future::ready((headers.clone(), text)))
}
