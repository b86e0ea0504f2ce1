//! Carries a trace across the streams and from callers, as a W3C `traceparent`.
//!
//! Declare `trace_id = tracing::field::Empty` on a span, and [`adopt`] fills it in for the log.

use std::collections::HashMap;

use opentelemetry::{propagation::TextMapPropagator, trace::TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

const HEADER: &str = "traceparent";

/// Makes a new span the child of `parent`, or the root of a trace if that is empty.
/// Call it before the span is entered.
pub fn adopt(span: Span, parent: &str) -> Span {
    if !parent.is_empty() {
        // It fails only when traces are off.
        _ = span.set_parent(context(parent));
    }
    let context = span.context();
    if context.span().span_context().is_valid() {
        span.record("trace_id", tracing::field::display(context.span().span_context().trace_id()));
    }
    span
}

/// Points from a span to one in another trace.
pub fn link(span: &Span, other: &str) {
    span.add_link(context(other).span().span_context().clone());
}

/// Empty when traces are off.
pub fn traceparent(span: &Span) -> String {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(&span.context(), &mut carrier);
    carrier.remove(HEADER).unwrap_or_default()
}

fn context(traceparent: &str) -> opentelemetry::Context {
    let carrier = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
    TraceContextPropagator::new().extract_with_context(&opentelemetry::Context::new(), &carrier)
}
