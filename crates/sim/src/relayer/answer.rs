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
    response: Box<Response>,
    /// Real time to wait before sending it.
    pub delay: Duration,
}

/// `Err` is an answer too: a refusal, which ends the handling early.
pub(super) type Handled<T = Answer> = Result<T, Answer>;

impl Answer {
    fn new(response: impl IntoResponse) -> Self {
        Self { response: Box::new(response.into_response()), delay: Duration::ZERO }
    }

    pub fn json(status: StatusCode, body: Value) -> Self {
        Self::new((status, Json(body)))
    }

    pub fn bare(status: StatusCode) -> Self {
        Self::new((status, ""))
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

    pub fn header(self, name: &'static str, value: impl ToString) -> Self {
        Self::new(([(name, value.to_string())], *self.response)).after(self.delay)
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
            Refusal::Unavailable { retry_after } => {
                let header = AppendHeaders(retry_after.map(|seconds| ("retry-after", seconds.to_string())));
                Self::new((header, Self::error(StatusCode::SERVICE_UNAVAILABLE, "A provider is down")))
            }
        }
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        *self.response
    }
}

pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Handled<T> {
    serde_json::from_slice(body).map_err(|error| {
        let status = if error.is_data() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::BAD_REQUEST };
        Answer::new((status, error.to_string()))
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
