//! Who may call, and how much: the tower layers in front of both ports.

mod caller;
mod keys;
mod observe;
mod overload;

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::Request,
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
};
use tonic::Status;

pub use self::caller::{Caller, Slot, check_name};
use self::{keys::Keys, observe::Observer, overload::Overload};
use crate::{Context, json};

/// The longest that Resolve may be asked to wait.
pub const MAX_WAIT: std::time::Duration = std::time::Duration::from_secs(3_600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Port {
    Grpc,
    Http,
}

impl Port {
    /// Health checks, metrics and the page's own files hold no data and need no key.
    fn is_open(self, request: &Request) -> bool {
        match self {
            Self::Grpc => request.uri().path().starts_with("/grpc.health.v1.Health/"),
            Self::Http => !request.uri().path().starts_with("/v1/"),
        }
    }

    fn refuse(self, status: Status) -> Response {
        match self {
            Self::Grpc => status.into_http(),
            Self::Http => json::Failure(status).into_response(),
        }
    }
}

/// The allowances that both ports draw on.
pub(crate) struct Access {
    keys: Arc<Keys>,
    overload: Arc<Overload>,
}

impl Access {
    pub(crate) fn new(context: &Context) -> Self {
        let config = &context.config.access;
        Self { keys: Arc::new(Keys::new(&context.secrets.api_keys, config)), overload: Arc::new(Overload::new(config)) }
    }

    pub(crate) fn guard(&self, context: &Context, router: Router, port: Port, address: SocketAddr) -> Router {
        let trusted = context.secrets.api_keys.is_empty() && address.ip().is_loopback();
        let layers = tower::ServiceBuilder::new()
            .layer(from_fn_with_state(Arc::new(Observer::new(&context.metrics, port)), observe::observe))
            .layer(from_fn_with_state((self.keys.clone(), port, trusted), keys::admit))
            .layer(from_fn_with_state((self.overload.clone(), port), overload::protect));
        router.layer(layers)
    }
}

/// Refuses to open an address beyond this machine to everyone by accident.
pub fn check_exposure(config: &crate::Config, secrets: &crate::Secrets) -> anyhow::Result<()> {
    for (key, address) in [("listen", config.listen), ("http_listen", config.http_listen)] {
        anyhow::ensure!(
            address.ip().is_loopback() || config.access.anonymous || !secrets.api_keys.is_empty(),
            "{key} is {address}, beyond loopback, and no API key is set. Set RIMBA_API_KEYS=NAME:KEY, \
             or let anyone read with RIMBA_ACCESS_ANONYMOUS=true"
        );
    }
    Ok(())
}
