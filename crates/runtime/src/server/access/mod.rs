//! Who may call, and how much: the guard in front of both ports.

mod about;
mod caller;
mod keys;
mod observe;
mod overload;

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use rimba_core::presentable;
use tonic::{Code, Status};
use tracing::Instrument;

pub(crate) use self::about::About;
pub use self::caller::{Caller, Slot};
use self::{caller::KeyRequests, keys::Keys, observe::Observer, overload::Overload};
use crate::{Context, server::failure::Failure};

const MALFORMED: [&str; 5] =
    ["failed to decode Protobuf", "Error decompressing", "protocol error", "Unexpected EOF", "Missing request message"];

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
            Self::Http => Failure(status).into_response(),
        }
    }
}

/// The allowances that both ports draw on.
#[derive(Clone)]
pub(crate) struct Access {
    methods: Arc<[About]>,
    keys: Arc<Keys>,
    overload: Arc<Overload>,
}

impl Access {
    pub(crate) fn new(context: &Context, methods: Arc<[About]>) -> Self {
        let config = &context.config.access;
        let asked = context.metrics.register(
            "key_requests",
            "Requests by the name of their key, which is empty for anonymous ones",
            KeyRequests::default(),
        );
        Self {
            methods,
            keys: Arc::new(Keys::new(&context.secrets.api_keys, config, &asked)),
            overload: Arc::new(Overload::new(config)),
        }
    }

    pub(crate) fn guard(&self, context: &Context, port: Port, address: SocketAddr) -> Guard {
        let trusted = context.secrets.api_keys.is_empty() && address.ip().is_loopback();
        Guard { access: self.clone(), observer: Observer::new(&context.metrics, port), port, trusted }
    }
}

/// The rules of one port.
pub(crate) struct Guard {
    access: Access,
    observer: Observer,
    port: Port,
    trusted: bool,
}

impl Guard {
    /// Counts a request, and passes it on if its caller may ask. An open route's request has no caller.
    pub(crate) async fn protect<F: Future<Output = Response>>(
        &self,
        request: Request,
        route: impl FnOnce(Request, Option<Caller>) -> F,
    ) -> Response {
        if self.port.is_open(&request) {
            return route(request, None).await;
        }
        let Access { methods, keys, overload } = &self.access;
        let method = About::find(methods, request.uri().path());
        let observation = self.observer.start(method.name, &request);
        let answer = match keys.admit(&request, self.trusted) {
            Ok(caller) => {
                overload.protect(route(request, Some(caller)), method.wait).instrument(observation.span.clone()).await
            }
            Err(status) => Err(status),
        };
        let response = answer.and_then(unless_refused).unwrap_or_else(|status| self.port.refuse(status));
        self.observer.finish(observation, &response);
        response
    }

    /// The router's handlers find the caller in the request's extensions.
    pub(crate) fn around(self, router: Router) -> Router {
        let protect = async |State(guard): State<Arc<Self>>, request: Request, next: Next| {
            let route = |mut request: Request, caller: Option<Caller>| {
                if let Some(caller) = caller {
                    request.extensions_mut().insert(caller);
                }
                next.run(request)
            };
            guard.protect(request, route).await
        };
        router.layer(from_fn_with_state(Arc::new(self), protect))
    }
}

/// Takes a gRPC refusal out of a response, and makes it fit to show.
fn unless_refused(response: Response) -> Result<Response, Status> {
    let Some(status) = Status::from_header_map(response.headers()).filter(|status| status.code() != Code::Ok) else {
        return Ok(response);
    };
    // tonic blames the server for a request that it cannot decode.
    let is_malformed =
        status.code() == Code::Internal && MALFORMED.iter().any(|words| status.message().contains(words));
    let code = if is_malformed { Code::InvalidArgument } else { status.code() };
    Err(Status::with_metadata(code, presentable(status.message()), status.metadata().clone()))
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
