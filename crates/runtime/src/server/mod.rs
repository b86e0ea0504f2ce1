//! Runs services behind the two ports until shutdown or the first failure.

pub mod access;
pub mod backlog;
pub mod failure;
mod gather;
pub(crate) mod grpc;
pub mod json;
mod listener;
mod method;
mod probes;
mod threads;
mod tls;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context as _;
use axum::{
    Router,
    response::{IntoResponse, Response},
};
use foldhash::HashMap;
use futures::FutureExt;
use tokio::task::JoinSet;
use tonic::{Status, codec::CompressionEncoding::Gzip, service::Routes};
use tower::ServiceExt;
use tower_http::{
    CompressionLevel,
    compression::{CompressionLayer, DefaultPredicate, Predicate, predicate::SizeAbove},
    cors::{AllowHeaders, AllowOrigin, CorsLayer},
};

use self::{
    access::{Access, Port},
    listener::Listener,
    threads::Threads,
};
use crate::{Config, Context, Service};

pub use method::Method;

/// How long open requests get at shutdown. Sending the last spans takes up to 2 s more, so the
/// process ends within 10 s.
const GRACE: Duration = Duration::from_secs(5);

/// Both ports, bound before anything is written so that a taken one stops the start.
pub struct Ports {
    grpc: Listener,
    http: Listener,
    threads: Threads,
}

impl Ports {
    pub fn bind(config: &Config) -> anyhow::Result<Self> {
        let threads = Threads::start().context("cannot start the threads that answer requests")?;
        // A socket is watched by the runtime that it was made in.
        let entered = threads.handle.enter();
        let grpc = Listener::bind("--listen", config.listen, &config.tls)?;
        let http = Listener::bind("--http-listen", config.http_listen, &config.tls)?;
        drop(entered);
        Ok(Self { grpc, http, threads })
    }

    pub fn grpc(&self) -> SocketAddr {
        self.grpc.address
    }

    pub fn http(&self) -> SocketAddr {
        self.http.address
    }
}

pub async fn serve(context: &Context, ports: Ports, services: Vec<Service>) -> anyhow::Result<()> {
    let mut tasks = JoinSet::new();
    let (mut grpc, mut http, mut names) = (HashMap::default(), probes::routes(context), Vec::new());
    let mut methods: Vec<access::About> = Vec::new();
    for service in services {
        names.extend(service.grpc);
        http = http.merge(service.files);
        for Method { about, http: route, grpc: rpc } in service.methods {
            if let Some((service, rpc)) = service.grpc.zip(rpc) {
                grpc.insert(format!("/{service}/{}", about.name), rpc);
            }
            // When several services in one process offer a route, the first one answers it.
            if methods.iter().all(|known| known.path != about.path) {
                http = http.route(about.path, route);
                methods.push(about);
            }
        }
        tasks.spawn(service.task);
    }

    let http = http.fallback(no_route).method_not_allowed_fallback(wrong_method);
    let (reporter, health) = tonic_health::server::health_reporter();
    let others = reflection(&names)?.add_service(health.accept_compressed(Gzip)).into_axum_router();

    let access = Access::new(context, methods.into());
    let grpc = Arc::new(grpc::Routes { guard: access.guard(context, Port::Grpc, ports.grpc()), methods: grpc, others });
    let http =
        for_browsers(access.guard(context, Port::Http, ports.http()).around(http), &context.config).with_state(());
    let grpc = ports.grpc.serve(move |request| grpc.clone().answer(request), Port::Grpc, context.shutdown.clone());
    let http = ports.http.serve(move |request| http.clone().oneshot(request), Port::Http, context.shutdown.clone());
    tasks.spawn_on(grpc.map(Ok), &ports.threads.handle);
    tasks.spawn_on(http.map(Ok), &ports.threads.handle);

    let run = async {
        let mut result = tokio::select! {
            () = context.shutdown.cancelled() => Ok(()),
            Some(ended) = tasks.join_next() => ended.context("a task panicked").flatten(),
        };
        context.readiness.gate("process").close("stopping");
        context.shutdown.cancel();
        let drain = async {
            while let Some(ended) = tasks.join_next().await {
                if result.is_ok() {
                    result = ended.context("a task panicked").flatten();
                }
            }
        };
        _ = tokio::time::timeout(GRACE, drain).await;
        result
    };
    tokio::select! {
        biased;
        () = probes::report_health(context, &reporter, &names) => Ok(()),
        () = probes::watch_store(context) => Ok(()),
        result = run => result,
    }
}

/// Compresses large replies, but no event stream, and lets the pages of `access.allowed_origins` read them.
fn for_browsers(router: Router, config: &Config) -> Router {
    let worth_it = DefaultPredicate::new().and(SizeAbove::new(4_096));
    let router = router.layer(CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(worth_it));
    let origins = &config.access.allowed_origins;
    if origins.is_empty() {
        return router;
    }
    let origins = if origins.iter().any(|origin| origin == "*") {
        AllowOrigin::any()
    } else {
        AllowOrigin::list(origins.clone())
    };
    router.layer(
        CorsLayer::new()
            .allow_origin(origins)
            .allow_methods([http::Method::GET, http::Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .max_age(Duration::from_secs(600)),
    )
}

async fn wrong_method(method: http::Method) -> impl IntoResponse {
    let failure = failure::Failure(Status::unimplemented(format!(
        "this route does not take {method}; docs/api.md says what it takes"
    )));
    (http::StatusCode::METHOD_NOT_ALLOWED, failure)
}

async fn no_route(uri: http::Uri) -> Response {
    if uri.path().starts_with("/rimba.v1.") || uri.path().starts_with("/grpc.") {
        return Status::unimplemented("this is the HTTP port, and gRPC is on the one given by --listen").into_http();
    }
    failure::Failure(Status::not_found("this service has no such route; docs/api.md says which has")).into_response()
}

/// Both versions of reflection, listing only what this process serves.
fn reflection(names: &[&str]) -> anyhow::Result<Routes> {
    let builder = || {
        let builder = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(rimba_api::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
        names.iter().chain(&["grpc.health.v1.Health"]).fold(builder, |builder, name| builder.with_service_name(*name))
    };
    Ok(Routes::new(builder().build_v1()?.accept_compressed(Gzip))
        .add_service(builder().build_v1alpha()?.accept_compressed(Gzip)))
}
