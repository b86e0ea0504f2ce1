//! What a service is given, and what it hands back to be served.

use std::sync::Arc;

use futures::future::BoxFuture;
use rimba_streams::Store;
use tokio_util::sync::CancellationToken;

use crate::{Config, Secrets, names::Names, observe::metrics::Metrics, replica::readiness::Readiness};

#[derive(Clone)]
pub struct Context {
    pub config: Arc<Config>,
    pub secrets: Arc<Secrets>,
    pub store: Store,
    pub names: Names,
    pub metrics: Metrics,
    pub readiness: Readiness,
    pub shutdown: CancellationToken,
}

impl Context {
    pub fn new(config: Config, secrets: Secrets, store: Store) -> anyhow::Result<Self> {
        Ok(Self {
            names: config.load_names()?,
            config: Arc::new(config),
            secrets: Arc::new(secrets),
            store,
            metrics: Metrics::default(),
            readiness: Readiness::default(),
            shutdown: CancellationToken::new(),
        })
    }
}

pub struct Service {
    /// Runs until [`Context::shutdown`]. An error stops the whole process.
    pub task: BoxFuture<'static, anyhow::Result<()>>,
    /// The full name of its gRPC service.
    pub grpc: Option<&'static str>,
    /// Its methods, whose routes start with `/v1/` and follow the access rules.
    pub methods: Vec<crate::server::Method>,
    /// HTTP routes that hold no data and are open to all.
    pub files: axum::Router,
    /// Its calls and resolutions, for others in the same process.
    pub feed: Option<crate::replica::feed::Feed>,
}

impl Service {
    /// A service with no API of its own.
    pub fn new(task: impl Future<Output = anyhow::Result<()>> + Send + 'static) -> Self {
        Self { task: Box::pin(task), grpc: None, methods: Vec::new(), files: axum::Router::new(), feed: None }
    }
}
