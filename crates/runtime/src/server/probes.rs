//! What an orchestrator and Prometheus ask: health, readiness and metrics.

use std::time::Duration;

use axum::{Router, routing::get};
use http::{StatusCode, header};
use prometheus_client::metrics::gauge::Gauge;
use tokio::runtime::Handle;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::Context;

pub(crate) fn routes(context: &Context) -> Router {
    let (reasons, metrics) = (context.readiness.watch(), context.metrics.clone());
    let ready = async move || {
        let behind: Vec<String> = reasons.borrow().iter().map(|(name, reason)| format!("{name}: {reason}\n")).collect();
        if behind.is_empty() {
            (StatusCode::OK, "ready\n".to_owned())
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, behind.concat())
        }
    };
    // Requests have threads of their own, and a process whose other threads hang must not pass for alive.
    let services = Handle::current();
    let alive = async move || services.spawn(async { "ok\n" }).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE);
    let format = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(async move || (format, metrics.text())))
}

/// Keeps gRPC health in step with readiness, for the whole server and each named service.
pub(crate) async fn report_health(context: &Context, reporter: &HealthReporter, names: &[&str]) {
    let mut reasons = context.readiness.watch();
    loop {
        let ready = reasons.borrow_and_update().is_empty();
        for name in names.iter().chain(&[""]) {
            reporter
                .set_service_status(name, if ready { ServingStatus::Serving } else { ServingStatus::NotServing })
                .await;
        }
        _ = reasons.changed().await;
    }
}

/// Reports the store's health and memory, and warns once of settings that could lose the ledger.
pub(crate) async fn watch_store(context: &Context) {
    let gauge = |name: &str, help: &str| -> Gauge { context.metrics.register(name, help, Gauge::default()) };
    let up = gauge("store_up", "Whether the store answered its last check, and takes writes");
    let used = gauge("redis_memory_used_bytes", "Redis's used memory; 0 on the embedded store");
    let most = gauge("redis_memory_max_bytes", "Redis's maxmemory; 0 without one");
    let (mut warned, gate) = (false, context.readiness.gate("store"));
    gate.open();
    loop {
        if !warned && let Ok(warnings) = context.store.warnings().await {
            warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            warned = true;
        }
        let writable = context.store.check_writable().await;
        up.set(writable.is_ok().into());
        // While the store is away altogether, a replica still answers from what it knows.
        match writable {
            Err(error)
                if context.store.head(rimba_streams::Stream::Rounds).await.is_ok()
                    && context.store.check_writable().await.is_err() =>
            {
                if gate.is_open() {
                    tracing::warn!("the store cannot be written: {error}");
                }
                gate.close(format!("it cannot be written: {error}"));
            }
            _ => gate.open(),
        }
        if let Ok(Some(memory)) = context.store.memory().await {
            used.set(memory.0.cast_signed());
            most.set(memory.1.cast_signed());
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}
