//! Answers in the relayer's shapes, and the checks on input that every route shares.

use std::time::Duration;

use axum::{
    Json,
    http::StatusCode,
    response::{AppendHeaders, IntoResponse, Response},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Refusal;

pub(super) struct Answer {
    status: StatusCode,
    header: Option<(&'static str, String)>,
    body: Body,
    /// Real time to wait before sending it.
    pub delay: Duration,
}

enum Body {
    Plain(String),
    Json(Value),
}

/// `Err` is an answer too: a refusal, which ends the handling early.
pub(super) type Handled<T = Answer> = Result<T, Answer>;

impl Answer {
    pub fn json(status: StatusCode, body: Value) -> Self {
        Self { body: Body::Json(body), ..Self::bare(status) }
    }

    pub fn bare(status: StatusCode) -> Self {
        Self { status, header: None, body: Body::Plain(String::new()), delay: Duration::ZERO }
    }

    pub fn error(status: StatusCode, message: &str) -> Self {
        Self::json(status, json!({ "error": message }))
    }

    pub fn rate_limited(layer: &str, limit: &str, retry_after: u64) -> Self {
        let body = json!({
            "error": "Rate limit exceeded",
            "layer": layer,
            "limit": limit,
            "retry_after_seconds": retry_after,
        });
        Self::json(StatusCode::TOO_MANY_REQUESTS, body).header("retry-after", retry_after)
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.header = Some((name, value.to_string()));
        self
    }

    pub fn after(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unauthorized => Self::bare(StatusCode::UNAUTHORIZED),
            Refusal::RateLimited { retry_after } => {
                Self::rate_limited("account_burst", "0 weighted-requests/min", retry_after)
            }
            Refusal::Unavailable { retry_after } => Self {
                header: retry_after.map(|seconds| ("retry-after", seconds.to_string())),
                ..Self::error(StatusCode::SERVICE_UNAVAILABLE, "A provider is down")
            },
        }
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let headers = AppendHeaders(self.header);
        match self.body {
            Body::Plain(text) => (self.status, headers, text).into_response(),
            Body::Json(body) => (self.status, headers, Json(body)).into_response(),
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Handled<T> {
    serde_json::from_slice(body).map_err(|error| Answer {
        body: Body::Plain(error.to_string()),
        ..Answer::bare(if error.is_data() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::BAD_REQUEST })
    })
}

pub(super) fn require(condition: bool, rule: &str) -> Handled<()> {
    if condition { Ok(()) } else { Err(Answer::error(StatusCode::BAD_REQUEST, rule)) }
}

pub(super) fn default_namespace() -> String {
    "default".to_owned()
}

pub(super) fn check_namespace(namespace: &str) -> Handled<()> {
    require(
        (1..=255).contains(&namespace.len()) && !namespace.contains('\0'),
        "namespace must be 1 to 255 bytes, without NUL",
    )
}
