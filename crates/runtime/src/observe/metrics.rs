//! The process's Prometheus metrics. No label may hold an address or a caller's text.

use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::{
    metrics::{family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};
use rimba_streams::Stream;

/// Label names and values that are all known when the program is built.
pub type Fixed<const N: usize> = [(&'static str, &'static str); N];

#[derive(Clone)]
pub struct Metrics {
    registry: Arc<Mutex<Registry>>,
    stream_lag: Family<Fixed<2>, Gauge>,
    leases: Family<Fixed<1>, Gauge>,
    subscribers: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let (stream_lag, leases, subscribers) = (Family::default(), Family::default(), Gauge::default());
        let metrics =
            Self { registry: Arc::new(Mutex::new(Registry::with_prefix("rimba"))), stream_lag, leases, subscribers };
        metrics.register(
            "stream_lag_entries",
            "Entries in the store that the service has not taken in yet",
            metrics.stream_lag.clone(),
        );
        metrics.register("lease_held", "Whether this replica holds the lease", metrics.leases.clone());
        metrics.register("subscribers", "Open streams of calls", metrics.subscribers.clone());
        metrics
    }
}

impl Metrics {
    /// `name` is without the prefix `rimba_`, and a counter's without `_total`.
    pub fn register<M: Metric + Clone>(&self, name: &str, help: &str, metric: M) -> M {
        self.registry.lock().register(name, help, metric.clone());
        metric
    }

    pub fn stream_lag(&self, service: &'static str, stream: Stream) -> Gauge {
        self.stream_lag.get_or_create_owned(&[("reader", service), ("stream", stream.key())])
    }

    pub fn lease(&self, name: &'static str) -> Gauge {
        self.leases.get_or_create_owned(&[("lease", name)])
    }

    pub fn subscribers(&self) -> Gauge {
        self.subscribers.clone()
    }

    /// In Prometheus's own text format, which every scraper and promtool read.
    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a String cannot fail.
        _ = prometheus_client::encoding::text::encode_registry(&mut text, &self.registry.lock());
        // The library writes OpenMetrics, which differs only in describing a counter without its suffix.
        let counters = text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));
        counters.fold(text.clone(), |text, name| text.replace(&format!(" {name} "), &format!(" {name}_total ")))
    }
}

/// For times from a cached Predict's to a slow recall's.
pub fn seconds_histogram() -> Histogram {
    Histogram::new([0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.0, 4.0, 8.0, 16.0])
}
