//! What ingest has written, for Prometheus and for the log.

use std::{sync::atomic::AtomicU64, time::Duration};

use parking_lot::Mutex;
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use rimba_core::{
    Millis,
    chain::{Input, Tip},
    rounds::Source,
};
use rimba_runtime::{clock, observe::metrics::Fixed};

pub(crate) struct Metrics {
    pub backfilled: Counter,
    pub reconnects: Counter,
    pub checkpoints_to_read: Gauge,
    pub credits_used: Gauge,
    /// In the order of [`Source::ALL`].
    checkpoints: [Counter; Source::ALL.len()],
    sightings: Counter,
    by_coin: Family<[(&'static str, String); 1], Counter>,
    gaps: Counter,
    gap_checkpoints: Counter,
    lag: Gauge<f64, AtomicU64>,
    /// The newest stored checkpoint's time and, on a stand-in's chain, the clock to hold it against.
    newest: Mutex<Option<(Millis, Option<Millis>)>>,
}

impl Metrics {
    pub fn new(registry: &rimba_runtime::observe::metrics::Metrics, credit_cap: u64) -> Self {
        let counter = |name: &str, help: &str| registry.register(name, help, Counter::default());
        let gauge = |name: &str, help: &str| registry.register::<Gauge>(name, help, Gauge::default());
        gauge("tatum_credits_cap", "Tatum credits allowed in a billing cycle, or 0 without Tatum")
            .set(credit_cap as i64);
        let by_source: Family<Fixed<1>, Counter> =
            registry.register("checkpoints", "Checkpoints written to the sightings stream", Family::default());
        Self {
            backfilled: counter("backfilled_checkpoints", "Checkpoints fetched because no stream brought them"),
            reconnects: counter(
                "reconnects",
                "Streams from the chain that ended or failed to open, routine cuts included",
            ),
            checkpoints_to_read: gauge(
                "backfill_remaining_checkpoints",
                "Checkpoints of history, or of a long outage, that are still to be read",
            ),
            credits_used: gauge("tatum_credits_used", "Tatum credits used in this billing cycle"),
            checkpoints: Source::ALL.map(|source| by_source.get_or_create_owned(&[("source", source.into_str())])),
            sightings: counter("sightings", "Large transfers written to the sightings stream"),
            by_coin: registry.register("coin_sightings", "The same large transfers, by coin", Family::default()),
            gaps: counter("gaps", "Gaps declared"),
            gap_checkpoints: counter("gap_checkpoints", "Checkpoints inside declared gaps"),
            lag: registry.register(
                "chain_lag_seconds",
                "Age of the newest stored checkpoint, or 0 on a standby",
                Gauge::default(),
            ),
            newest: Mutex::default(),
        }
    }

    /// For an input that was just written.
    pub fn count(&self, input: &Input) {
        match input {
            Input::Checkpoint(checkpoint) => {
                self.saw(checkpoint.tip(), checkpoint.node_time);
                self.checkpoints[checkpoint.source as usize].inc();
                self.sightings.inc_by(checkpoint.sightings.len() as u64);
                for sighting in &checkpoint.sightings {
                    self.by_coin.get_or_create(&[("coin", sighting.coin.symbol.to_string())]).inc();
                }
            }
            Input::Gap(gap) => {
                tracing::warn!(
                    "checkpoints {} to {} are a gap, which voids the open rounds: {}",
                    gap.first,
                    gap.last,
                    gap.reason
                );
                self.gaps.inc();
                self.gap_checkpoints.inc_by(gap.last - gap.first + 1);
            }
            Input::Request(_) => {}
        }
    }

    /// For the newest checkpoint in the store, whoever wrote it.
    pub fn saw(&self, tip: Tip, node_time: Millis) {
        *self.newest.lock() = Some((tip.time, (!tip.source.is_real()).then_some(node_time)));
    }

    /// Runs for as long as the lease is held, since the lag must grow while nothing arrives.
    pub async fn track_lag(&self) {
        loop {
            if let Some((time, node_time)) = *self.newest.lock() {
                self.lag.set((node_time.unwrap_or_else(clock::now) - time).max(0) as f64 / 1e3);
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    pub fn stand_by(&self) {
        self.lag.set(0.0);
    }
}
