//! A method of a service's API, as the server needs to know it. Each service lists its own.

use std::{sync::Arc, time::Duration};

use axum::routing::MethodRouter;
use prost::Message;
use serde::{Serialize, de::DeserializeOwned};
use tonic::Status;

use super::{
    access::{About, Caller},
    grpc, json,
};

pub struct Method {
    pub(super) about: About,
    pub(super) http: MethodRouter,
    pub(super) grpc: Option<grpc::Route>,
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

    pub(crate) fn with_grpc(self, route: grpc::Route) -> Self {
        Self { grpc: Some(route), ..self }
    }

    /// For a method that a caller may ask to wait this long.
    pub fn may_wait(mut self, wait: Duration) -> Self {
        self.about.wait = wait;
        self
    }
}
