//! Turns an answer that is not a success into an [`Error`].

use std::time::Duration;

use serde_json::Value;

use crate::{Client, Error, RemoteText, remote_text::printable};

/// The relayer's shortest window, for a 429 that names no wait.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
/// Its longest window. A wait beyond it is a mistake, and would stall a caller that obeys.
const MAX_WAIT: Duration = Duration::from_secs(3600);

/// Handlers answer in JSON; authentication failures and proxies do not.
pub(crate) fn read(client: &Client, package_id: Option<&str>, response: &reqwest::Response, body: &[u8]) -> Error {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let message = RemoteText::from(match json["error"].as_str() {
        Some(error) => error.to_owned(),
        None => String::from_utf8_lossy(body).into_owned(),
    });
    let seconds =
        header("retry-after").and_then(|seconds| seconds.parse().ok()).or(json["retry_after_seconds"].as_u64());
    let retry_after = seconds.map(|seconds| Duration::from_secs(seconds).min(MAX_WAIT));
    let code = json["code"].as_str().or(header("x-auth-error")).map(printable);
    let layer = json["layer"].as_str().map(printable);
    let status = response.status().as_u16();
    let url = client.url().to_owned();
    match (status, code.as_deref(), package_id) {
        (401, Some("SESSION_EXPIRED"), _) => Error::SessionExpired,
        (401, Some("ERR_TIMESTAMP_OUT_OF_BOUNDS"), _) => Error::ClockDrift,
        (401, _, Some(package_id)) => Error::Unauthorized {
            url,
            package_id: package_id.to_owned(),
            account_id: client.credentials().account_id().to_owned(),
            public_key: client.credentials().public_key().to_owned(),
            message,
        },
        (409, ..) => Error::KeyReused { message },
        (429, ..) => Error::RateLimited { retry_after: retry_after.unwrap_or(DEFAULT_WAIT), layer, message },
        (408 | 500..=599, ..) => Error::Unavailable { status, retry_after, message },
        _ => Error::Rejected { url, status, message },
    }
}
