//! Why a call failed, in the terms that decide what to do next.

use std::time::Duration;

use http::{HeaderValue, StatusCode};
use tonic::{Code, Status};

use crate::{Endpoint, Undecodable};

const HTTP_STATUS: &str = "x-rimba-http-status";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("its credits are used up (HTTP 402)")]
    OutOfCredits,
    #[error("it refused the API key, or wants one ({0})")]
    KeyRefused(String),
    #[error("it asks for fewer calls (HTTP 429)")]
    RateLimited { retry_after: Option<Duration> },
    /// Pruned and not yet reached look alike; [`crate::ServiceInfo::floor`] tells them apart.
    #[error("the node does not have it")]
    NotFound,
    #[error("the node has pruned or lost it")]
    Lost,
    #[error("it is larger than the limit of {limit} bytes")]
    Oversized { limit: usize },
    #[error("no answer within {0:?}")]
    Silent(Duration),
    #[error("it is unavailable: {0}")]
    Unavailable(String),
    /// The node is too old for the method, or has its index turned off.
    #[error("it does not offer that method: {0}")]
    NotOffered(String),
    #[error("it rejected the request: {0}")]
    Rejected(String),
    #[error(transparent)]
    Undecodable(#[from] Undecodable),
}

/// A gateway refuses with a bare HTTP status, which tonic loses when a body comes with it. Marked
/// as a gRPC failure, the response fails its call at once and keeps its headers.
pub(crate) fn keep_http_status<B>(mut response: http::Response<B>) -> http::Response<B> {
    let status = response.status();
    if status != StatusCode::OK {
        let headers = response.headers_mut();
        headers.insert(HTTP_STATUS, status.as_u16().into());
        headers.insert(Status::GRPC_STATUS, HeaderValue::from(Code::Unknown as i32));
    }
    response
}

impl Error {
    /// Whether the same call may well succeed a little later.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::RateLimited { .. } | Self::Unavailable(_) | Self::Silent(_))
    }

    pub(crate) fn from_status(status: &Status, endpoint: &Endpoint, limit: usize) -> Self {
        let number = |name: &str| status.metadata().get(name)?.to_str().ok()?.trim().parse::<u32>().ok();
        let retry_after = number("retry-after").map(|seconds| Duration::from_secs(seconds.into()));
        let said = || {
            let cause = std::iter::successors(std::error::Error::source(status), |cause| cause.source()).last();
            endpoint
                .quote(&cause.map_or_else(|| format!("{:?}, {}", status.code(), status.message()), |c| c.to_string()))
        };
        match (number(HTTP_STATUS), status.code()) {
            (Some(402), _) => Self::OutOfCredits,
            (Some(http @ (401 | 403)), _) => Self::KeyRefused(format!("HTTP {http}")),
            (Some(429), _) => Self::RateLimited { retry_after },
            (Some(http), _) => Self::Unavailable(format!("HTTP {http}")),
            (None, Code::Unauthenticated | Code::PermissionDenied) => Self::KeyRefused(said()),
            (None, Code::NotFound) => Self::NotFound,
            (None, Code::DataLoss) => Self::Lost,
            // tonic gives a message over the size limit the same code as a node gives a pruned range.
            (None, Code::OutOfRange) if status.message().contains("message length too large") => {
                Self::Oversized { limit }
            }
            (None, Code::OutOfRange) => Self::Lost,
            (None, Code::Unavailable) if status.message().contains("indexes are disabled") => Self::NotOffered(said()),
            (None, Code::Unimplemented) => Self::NotOffered(said()),
            // tonic gives a compressed message that outgrows the limit the code of a rate limit.
            (None, Code::ResourceExhausted) if status.message().starts_with("Error decompressing") => {
                Self::Oversized { limit }
            }
            (None, Code::ResourceExhausted) => Self::RateLimited { retry_after },
            (None, Code::InvalidArgument) => Self::Rejected(said()),
            (None, _) => Self::Unavailable(said()),
        }
    }
}
