//! Sets up the log on standard error and, when the `OTEL_*` variables ask for it, trace export.

use std::{io::IsTerminal, time::Duration};

use anyhow::Context;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::{
    Resource,
    trace::{SdkTracer, SdkTracerProvider},
};
use tracing::Level;
use tracing_opentelemetry::OpenTelemetryLayer;
use tracing_subscriber::{Layer, Registry, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::config::{LogConfig, LogFormat};

/// Whether spans go anywhere. Hot paths make none otherwise.
pub fn is_exporting() -> bool {
    tracing::dispatcher::get_default(|current| current.is::<OpenTelemetryLayer<Registry, SdkTracer>>())
}

pub struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// `service` is the name in traces unless `OTEL_SERVICE_NAME` gives another.
    pub fn start(log: &LogConfig, service: &'static str) -> anyhow::Result<Self> {
        let provider = exporter(service)?;
        let traces = provider.as_ref().map(|provider| {
            // Only our own spans: the libraries' would include the exporter's own requests.
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer("rimba"))
                .with_filter(Targets::new().with_target("rimba", Level::INFO))
        });
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        let lines = match log.format {
            LogFormat::Text => lines.with_target(false).with_ansi(std::io::stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        };
        // At their lowest levels these libraries print headers and frames, which hold keys.
        let mut filter = log.filter()?;
        for library in ["h2", "hyper", "hyper_util", "reqwest", "rustls", "tonic", "tower"] {
            filter = filter.add_directive(format!("{library}=warn").parse()?);
        }
        tracing_subscriber::registry().with(traces).with(lines.with_filter(filter)).try_init()?;
        Ok(Self(provider))
    }

    /// Sends the last spans, without waiting long for a dead collector.
    pub async fn finish(self) {
        if let Some(provider) = self.0 {
            _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(Duration::from_secs(2))).await;
        }
    }
}

fn exporter(service: &'static str) -> anyhow::Result<Option<SdkTracerProvider>> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let is = |name: &str, value: &str| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    let endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(|| variable("OTEL_EXPORTER_OTLP_ENDPOINT"));
    if is("OTEL_SDK_DISABLED", "true")
        || is("OTEL_TRACES_EXPORTER", "none")
        || (endpoint.is_none() && !is("OTEL_TRACES_EXPORTER", "otlp"))
    {
        return Ok(None);
    }
    let protocol = variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL").or_else(|| variable("OTEL_EXPORTER_OTLP_PROTOCOL"));
    anyhow::ensure!(
        protocol.is_none_or(|protocol| protocol == "grpc"),
        "OTEL_EXPORTER_OTLP_PROTOCOL must be grpc: RIMBA exports to the collector's gRPC port, usually 4317"
    );
    let exporter = opentelemetry_otlp::SpanExporter::builder()
        .with_tonic()
        .build()
        .context("the OTEL_EXPORTER_OTLP_* variables are not usable")?;
    let named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|list| list.contains("service.name="));
    let resource = if named { Resource::builder() } else { Resource::builder().with_service_name(service) };
    Ok(Some(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build()))
}
