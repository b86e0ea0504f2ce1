//! What three separate processes export over OTLP, log and count, and that no secret is in it.

use std::sync::Arc;

use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    trace::v1::Span,
};
use parking_lot::Mutex;
use rimba_core::SECOND;
use rimba_sim::relayer::{Options, Relayer};
use tonic::{Request, Response, Status};

use crate::harness::*;

/// Each span with its process's resource, as text.
#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<(String, Span)>>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for batch in request.into_inner().resource_spans {
            let resource = format!("{:?}", batch.resource);
            self.0.lock().extend(
                batch.scope_spans.into_iter().flat_map(|scope| scope.spans).map(|span| (resource.clone(), span)),
            );
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Collector {
    async fn start() -> (Self, String) {
        let (collector, listener) = (Self::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = tonic::transport::Server::builder().add_service(TraceServiceServer::new(collector.clone()));
        tokio::spawn(server.serve_with_incoming(tokio_stream::wrappers::TcpListenerStream::new(listener)));
        (collector, url)
    }

    async fn span(&self, service: &str, name: &str, test: impl Fn(&Span) -> bool) -> Span {
        let matches =
            |(resource, span): &&(String, Span)| resource.contains(service) && span.name == name && test(span);
        eventually(name, async || self.0.lock().iter().find(matches).map(|(_, span)| span.clone())).await
    }
}

#[tokio::test]
async fn one_trace_follows_a_sighting_through_three_processes_and_holds_no_secret() {
    let [tatum_key, api_key, password] =
        ["tatum-secret-0123456789", "api-secret-0123456789", "redis-secret-0123456789"];
    let ((collector, url), relayer) = (Collector::start().await, Relayer::start(Options::unlimited()).await.unwrap());
    let (redis, mut chain) = (Redis::with(&["--requirepass", password]).await, Script::as_mainnet(0).await);
    chain.node.faults(|faults| faults.required_key = Some(tatum_key.into()));
    let start = async |service| {
        let command = with_walrus(
            rimba(&[service, "--redis-url", &format!("redis://:{password}@127.0.0.1:{}", redis.port)]),
            &relayer,
        );
        let command = command.env("TATUM_API_KEY", tatum_key).env("RIMBA_CHAIN_TATUM_URL", &chain.node.url());
        let command = command.env("RIMBA_API_KEYS", &format!("bot:{api_key}")).env("RIMBA_ACCESS_ANONYMOUS", "true");
        let command = command.env("RIMBA_LOG_FORMAT", "json").env("RIMBA_LOG_LEVEL", "trace");
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &url).env("OTEL_BSP_SCHEDULE_DELAY", "50").start().await
    };
    let servers = [start("ingest").await, start("naturalist").await, start("scorer").await];
    chain.begin(&servers[1]).await;
    let round_id = chain.sight(1);
    servers[1].call(&round_id).await;
    chain.add(SECOND, &[(1, DUST)]);

    let root = collector.span("rimba-ingest", "ingest.checkpoint", |_| true).await;
    collector.span("rimba-naturalist", "recall", |span| span.trace_id == root.trace_id).await;
    let call = collector.span("rimba-naturalist", "call", |span| span.parent_span_id == root.span_id).await;
    collector
        .span("rimba-scorer", "score", |span| span.trace_id == root.trace_id && span.parent_span_id == call.span_id)
        .await;
    collector
        .span("rimba-naturalist", "resolve", |span| span.links.iter().any(|link| link.span_id == call.span_id))
        .await;
    assert_eq!(collector.0.lock().iter().filter(|(resource, _)| resource.contains("rimba-ingest")).count(), 1);

    let mut request = Request::new(hypothetical(1));
    request
        .metadata_mut()
        .insert("traceparent", format!("00-{}-{}-01", "ab".repeat(16), "cd".repeat(8)).parse().unwrap());
    request.metadata_mut().insert("authorization", format!("Bearer {api_key}").parse().unwrap());
    servers[1].naturalist().predict(request).await.unwrap();
    collector
        .span("rimba-naturalist", "Predict", |span| span.trace_id == [0xab; 16] && span.parent_span_id == [0xcd; 8])
        .await;

    let trace_id: String = root.trace_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let logged: serde_json::Value = serde_json::from_str(&servers[1].logs("\"called\"").await).unwrap();
    assert_eq!(logged["span"]["trace_id"], trace_id);
    chain.add(16 * rimba_core::MINUTE, &[(7, LARGE)]);
    // Tatum and Walrus, on time: the one kind of round that the headline counts.
    servers[2].reaches("rimba_scored_rounds{subset=\"all\",data=\"headline\"}", 1.0).await;

    let mut told = format!("{:?}", collector.0.lock());
    for server in &servers {
        let metrics = server.get("/metrics").await.unwrap().1;
        assert!(!metrics.contains("0x"), "an address is a label");
        told = told + &metrics + &server.log();
    }
    for secret in [tatum_key, api_key, password, &relayer.delegate_key(), "suiprivkey1", "eyJhZGRyZXNz"] {
        assert!(!told.contains(secret), "{secret} leaked");
    }
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_neither_calls_nor_shutdown() {
    let (mut chain, silent) = (Script::simulated().await, std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let up = rimba(&["up"]).env("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://{}", silent.local_addr().unwrap()));
    // An export that anything waited for would outlast the test's patience.
    let mut server =
        chain.up_with(up.env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000").env("OTEL_BSP_SCHEDULE_DELAY", "1")).await;
    for sender in 1..20 {
        server.call(&chain.sight(sender)).await;
    }
    server.signal(rustix::process::Signal::TERM);
    assert!(server.exit().await.success());
}
