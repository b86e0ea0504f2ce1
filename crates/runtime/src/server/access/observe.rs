//! Counts, times and traces requests.

use std::time::Instant;

use axum::{extract::Request, response::Response};
use prometheus_client::metrics::{counter::Counter, family::Family, histogram::Histogram};
use tonic::Code;
use tracing::Span;

use super::Port;
use crate::{
    observe::{
        metrics::{Fixed, Metrics, seconds_histogram},
        telemetry, trace,
    },
    server::failure,
};

pub(super) struct Observation {
    method: &'static str,
    started: Instant,
    pub span: Span,
}

pub(super) struct Observer {
    requests: Family<Fixed<2>, Counter>,
    seconds: Family<Fixed<1>, Histogram>,
}

impl Observer {
    pub(super) fn new(metrics: &Metrics, port: Port) -> Self {
        let name = if port == Port::Grpc { "grpc" } else { "http" };
        let seconds: Family<Fixed<1>, Histogram> = Family::new_with_constructor(seconds_histogram);
        Self {
            requests: metrics.register(
                &format!("{name}_requests"),
                "Requests answered, by method and gRPC status",
                Family::default(),
            ),
            seconds: metrics.register(
                &format!("{name}_request_duration_seconds"),
                "Time to a request's answer or a stream's start",
                seconds,
            ),
        }
    }

    /// `method` becomes a label, so it never comes from the request's own text.
    pub(super) fn start(&self, method: &'static str, request: &Request) -> Observation {
        let span = if telemetry::is_exporting() {
            let parent = request.headers().get("traceparent").and_then(|value| value.to_str().ok()).unwrap_or_default();
            let empty = tracing::field::Empty;
            trace::adopt(
                tracing::info_span!(
                    "request",
                    otel.name = method,
                    otel.kind = "server",
                    code = empty,
                    trace_id = empty
                ),
                parent,
            )
        } else {
            Span::none()
        };
        Observation { method, started: Instant::now(), span }
    }

    pub(super) fn finish(&self, Observation { method, started, span }: Observation, response: &Response) {
        // A refusal is in the headers. Only a stream that had started fails later.
        let code = match response.headers().get("grpc-status") {
            Some(code) => Code::from_bytes(code.as_bytes()),
            None if response.status().is_success() => Code::Ok,
            None => response.extensions().get().copied().unwrap_or(Code::Unknown),
        };
        span.record("code", failure::code_name(code));
        self.requests.get_or_create(&[("method", method), ("code", failure::code_name(code))]).inc();
        self.seconds.get_or_create(&[("method", method)]).observe(started.elapsed().as_secs_f64());
    }
}
