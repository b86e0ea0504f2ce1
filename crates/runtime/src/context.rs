//! What a service is given, and what it hands back to be served.

use std::sync::Arc;

use futures::future::BoxFuture;
use rimba_streams::Store;
use tokio_util::sync::CancellationToken;

use crate::{Config, Secrets, metrics::Metrics, readiness::Readiness};

#[derive(Clone)]
pub struct Context {
    pub config: Arc<Config>,
    pub secrets: Arc<Secrets>,
    pub store: Store,
    pub metrics: Metrics,
    pub readiness: Readiness,
    pub shutdown: CancellationToken,
}

impl Context {
    pub fn new(config: Config, secrets: Secrets, store: Store) -> Self {
        Self {
            config: Arc::new(config),
            secrets: Arc::new(secrets),
            store,
            metrics: Metrics::default(),
            readiness: Readiness::default(),
            shutdown: CancellationToken::new(),
        }
    }
}

pub struct Service {
    /// Runs until [`Context::shutdown`]. An error stops the whole process.
    pub task: BoxFuture<'static, anyhow::Result<()>>,
    /// The full name of its gRPC service, and the routes to it.
    pub grpc: Option<(&'static str, tonic::service::Routes)>,
    /// Its HTTP routes. Those under `/v1/` follow the access rules, and the rest are open.
    pub http: axum::Router,
    /// The feed behind `/v1/calls`. Of several in one process, the first is served.
    pub feed: Option<crate::feed::Feed>,
}

impl Service {
    /// A service with no API of its own.
    pub fn new(task: impl Future<Output = anyhow::Result<()>> + Send + 'static) -> Self {
        Self { task: Box::pin(task), grpc: None, http: axum::Router::new(), feed: None }
    }
}
