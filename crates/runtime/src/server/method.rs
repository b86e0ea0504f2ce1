//! A method of a service's API, as the server needs to know it. Each service lists its own.

use std::{sync::Arc, time::Duration};

use axum::routing::MethodRouter;
use serde::{Serialize, de::DeserializeOwned};
use tonic::{Request, Response, Status};

use super::json;

pub struct Method {
    pub(super) about: About,
    pub(super) route: MethodRouter,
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
    /// A method with an HTTP handler of its own, such as a stream or a download.
    pub fn new(name: &'static str, path: &'static str, route: MethodRouter) -> Self {
        Self { about: About { name, path, wait: Duration::ZERO }, route }
    }

    /// Serves a gRPC handler as JSON too, for GET with a query and for POST with a body. A request
    /// that `writes` to the ledger is taken only as a POST.
    pub fn unary<S, M, R, F>(
        name: &'static str,
        path: &'static str,
        service: &Arc<S>,
        writes: fn(&M) -> bool,
        handler: fn(Arc<S>, Request<M>) -> F,
    ) -> Self
    where
        S: Send + Sync + 'static,
        M: Default + Serialize + DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<Response<R>, Status>> + Send + 'static,
    {
        let service = service.clone();
        Self::new(name, path, json::route(writes, move |request| handler(service.clone(), request)))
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
