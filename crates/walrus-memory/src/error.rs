//! What can go wrong, and whether trying again can help.

use std::time::Duration;

use crate::RemoteText;

/// Why a call failed. No variant holds a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value was refused here, and nothing was sent.
    #[error("invalid {field}: {reason}")]
    #[non_exhaustive]
    Invalid {
        /// Which value.
        field: &'static str,
        /// What is wrong with it.
        reason: String,
    },

    /// The HTTP client could not be built.
    #[error("cannot set up HTTPS: {reason}; check that the system has CA certificates")]
    #[non_exhaustive]
    Setup {
        /// The cause.
        reason: String,
    },

    /// The connection failed or broke. A write may have been accepted all the same.
    #[error("cannot reach the relayer at {url}: {reason}")]
    #[non_exhaustive]
    Unreachable {
        /// The relayer's URL.
        url: String,
        /// The cause.
        reason: String,
    },

    /// The client's timeout ran out. A write may have been accepted all the same.
    #[error("the relayer at {url} did not answer within {after:?}")]
    #[non_exhaustive]
    Timeout {
        /// The relayer's URL.
        url: String,
        /// The timeout.
        after: Duration,
    },

    /// The server does not speak version 1 of the API.
    #[error(
        "this client needs relayer API 1.x, but {url} reports {}; \
         check the URL, or upgrade the client",
        api_version.as_deref().unwrap_or("no version")
    )]
    #[non_exhaustive]
    Incompatible {
        /// The server's URL.
        url: String,
        /// The version that it reports.
        api_version: Option<String>,
    },

    /// A 401 with no stated cause. An outage at the relayer looks the same, so a long-running
    /// caller may try again slowly.
    #[error(
        "the relayer at {url} refused the credentials (401). Likely causes: the delegate key is \
         not registered on the account; the account id is a wallet address, not the account's \
         object id; the account belongs to another network or to a retired package; or the \
         relayer has an outage. Package id {package_id}, account id {account_id}, \
         public key {public_key}; {message}"
    )]
    #[non_exhaustive]
    Unauthorized {
        /// The relayer's URL.
        url: String,
        /// The package that this relayer serves.
        package_id: String,
        /// The account that was named.
        account_id: String,
        /// The delegate's public key, in hex.
        public_key: String,
        /// What the relayer said; usually nothing.
        message: RemoteText,
    },

    /// The request's timestamp was too far from the relayer's time.
    #[error("the relayer refused the request's timestamp (401); set this machine's clock right")]
    ClockDrift,

    /// The relayer refused the SEAL session. The next call builds a new one.
    #[error("the relayer says that the SEAL session has expired (401); try again")]
    SessionExpired,

    /// The points ran out (429). Pause every signed call, since they share the budget.
    #[error("the relayer's rate limit was reached (429); wait {retry_after:?}; {message}")]
    #[non_exhaustive]
    RateLimited {
        /// How long to wait: a minute if the relayer does not say, and never over an hour.
        retry_after: Duration,
        /// Which window is full, such as `delegate_key` or `account_sustained`.
        layer: Option<String>,
        /// What the relayer said.
        message: RemoteText,
    },

    /// The idempotency key was used before with other content (409).
    #[error("the idempotency key was used for other content (409); use a new key; {message}")]
    #[non_exhaustive]
    KeyReused {
        /// What the relayer said.
        message: RemoteText,
    },

    /// The relayer failed or gave up (5xx or 408), as it does at a recall's deadline.
    #[error("the relayer could not serve the request ({status}); try again later; {message}")]
    #[non_exhaustive]
    Unavailable {
        /// The HTTP status.
        status: u16,
        /// How long to wait, if the relayer said; never over an hour.
        retry_after: Option<Duration>,
        /// What the relayer said.
        message: RemoteText,
    },

    /// Any other refusal, or a redirect, which is never followed.
    #[error("the relayer at {url} refused the request ({status}); {message}")]
    #[non_exhaustive]
    Rejected {
        /// The relayer's URL.
        url: String,
        /// The HTTP status.
        status: u16,
        /// What the relayer said.
        message: RemoteText,
    },

    /// The answer was too large, or not what the API describes. A write may have been accepted.
    #[error("cannot read the relayer's answer to {path}: {reason}")]
    #[non_exhaustive]
    BadAnswer {
        /// The request's path.
        path: String,
        /// What is wrong with the answer.
        reason: String,
    },
}

impl Error {
    /// Whether the same call may succeed later with nothing changed on this side.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. }
            | Self::Timeout { .. }
            | Self::SessionExpired
            | Self::RateLimited { .. }
            | Self::Unavailable { .. }
            | Self::BadAnswer { .. } => true,
            Self::Invalid { .. }
            | Self::Setup { .. }
            | Self::Incompatible { .. }
            | Self::Unauthorized { .. }
            | Self::ClockDrift
            | Self::KeyReused { .. }
            | Self::Rejected { .. } => false,
        }
    }

    /// How long the relayer asked callers to wait. A rate limit always has one.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after, .. } => Some(*retry_after),
            Self::Unavailable { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    pub(crate) fn invalid(field: &'static str, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Invalid { field, reason }
    }

    pub(crate) fn bad_answer(path: &str, reason: impl Into<String>) -> Self {
        Self::BadAnswer { path: path.to_owned(), reason: reason.into() }
    }
}
