//! A method of a service's API, as the server needs to know it. Each service lists its own.

use std::{sync::Arc, time::Duration};

use axum::routing::MethodRouter;
use prost::Message;
use serde::{Serialize, de::DeserializeOwned};
use tonic::Status;

use super::{access::Caller, grpc, json};

pub struct Method {
    pub(super) about: About,
    pub(super) http: MethodRouter,
    pub(super) grpc: Option<MethodRouter>,
}

#[derive(Clone, Copy)]
pub(crate) struct About {
    /// The gRPC method's name, which labels metrics and spans on both ports.
    pub name: &'static str,
    /// Its route on the HTTP port.
    pub path: &'static str,
    /// How much longer than `access.deadline` it may take.
    pub wait: Duration,
}

impl Method {
    /// A method that is only on the HTTP port, with a handler of its own, such as a download.
    pub fn http(name: &'static str, path: &'static str, http: MethodRouter) -> Self {
        Self { about: About { name, path, wait: Duration::ZERO }, http, grpc: None }
    }

    /// Serves a handler over gRPC, and as JSON for GET with a query and for POST with a body. A
    /// request that `writes` to the ledger is not taken as a GET.
    pub fn unary<S, M, R, F>(
        name: &'static str,
        path: &'static str,
        service: &Arc<S>,
        writes: fn(&M) -> bool,
        handler: impl Fn(Arc<S>, Caller, M) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        S: Send + Sync + 'static,
        M: Message + Default + Serialize + DeserializeOwned + 'static,
        R: Message + Serialize + 'static,
        F: Future<Output = Result<R, Status>> + Send + 'static,
    {
        let service = service.clone();
        let handler = move |caller, request| handler(service.clone(), caller, request);
        Self::http(name, path, json::route(writes, handler.clone())).with_grpc(grpc::unary(handler))
    }

    pub(crate) fn with_grpc(self, route: MethodRouter) -> Self {
        Self { grpc: Some(route), ..self }
    }

    /// For a method that a caller may ask to wait this long.
    pub fn may_wait(mut self, wait: Duration) -> Self {
        self.about.wait = wait;
        self
    }
}

impl About {
    /// The method that a request on either port is for.
    pub fn find(methods: &[Self], path: &str) -> Self {
        let last = path.rsplit('/').next().unwrap_or_default();
        let found = methods.iter().find(|method| method.name == last || method.path == path);
        found.copied().unwrap_or(Self { name: "other", path: "", wait: Duration::ZERO })
    }
}
