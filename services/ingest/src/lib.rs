//! Internal to RIMBA, with no stable API: the service that turns Sui's checkpoints into
//! `rimba:sightings`, in order and with no silent gap.
//!
//! ```text
//! endpoints ──▶ follower ──▶ sequencer ──▶ journal ──▶ store
//!     └──▶ lister, backfill ────┘
//! ```

mod backfill;
mod calls;
pub mod endpoints;
mod follower;
mod journal;
mod lister;
mod meter;
mod metrics;
mod pacer;
mod pool;
mod progress;
mod search;
mod sequencer;
#[cfg(test)]
mod tests;
mod trouble;
mod work_clock;

use std::{sync::Arc, time::Duration};

use rimba_chain::Endpoint;
use rimba_core::rounds::Source;
use rimba_runtime::{
    Config, Context, Service,
    replica::{lease, readiness::Gate},
};
use rimba_streams::Store;
use tokio::sync::{mpsc, watch};

pub use endpoints::endpoints;

use crate::{
    follower::{ChainFollower, Pulse},
    journal::Journal,
    meter::Meter,
    metrics::Metrics,
    pool::EndpointPool,
    sequencer::Sequencer,
    work_clock::WorkClock,
};

/// Streamed checkpoints that may wait behind a backfill: 16 minutes of mainnet, in about a megabyte.
/// With more the stream is left unread, and what the node then drops is fetched later.
const WAITING: usize = 4_096;

struct Ingest {
    config: Arc<Config>,
    store: Store,
    endpoints: Vec<Endpoint>,
    meter: Meter,
    metrics: Metrics,
    clock: WorkClock,
}

pub fn service(context: &Context) -> Service {
    let ingest = Ingest::new(context);
    let (gate, shutdown) = (context.readiness.gate("ingest"), context.shutdown.clone());
    let (held, compete) = lease::compete(context, "ingest");
    Service::new(async move {
        let ingest = ingest?;
        let work = async {
            let ended = shutdown.run_until_cancelled(ingest.run(held, gate)).await;
            // An error stops the process anyway; saying so now gives the lease up first.
            shutdown.cancel();
            ingest.stand_by().await;
            ended.unwrap_or(Ok(()))
        };
        tokio::join!(work, compete).0
    })
}

impl Ingest {
    fn new(context: &Context) -> anyhow::Result<Self> {
        let (config, store) = (context.config.clone(), context.store.clone());
        let endpoints: Vec<_> = endpoints::resolve(&config, &context.secrets).into_iter().collect::<Result<_, _>>()?;
        endpoints::warnings(&config, &context.secrets).iter().for_each(|warning| tracing::warn!("{warning}"));
        let cap = if has_tatum(&endpoints) { config.tatum.credit_cap } else { 0 };
        let metrics = Metrics::new(&context.metrics, cap);
        let meter = Meter::new(store.clone(), cap, config.tatum.cycle_start_day, metrics.credits_used.clone());
        Ok(Self { config, store, endpoints, meter, metrics, clock: WorkClock::new() })
    }

    async fn run(&self, mut held: watch::Receiver<bool>, gate: Gate) -> anyhow::Result<()> {
        if has_tatum(&self.endpoints) {
            tracing::info!("{}", self.meter.outlook(self.config.headline.stream == Source::Tatum).await?);
        }
        gate.open();
        while held.wait_for(|held| *held).await.is_ok() {
            tokio::select! {
                failed = self.lead() => return failed,
                () = self.metrics.track_lag() => {}
                _ = held.wait_for(|held| !held) => {}
            }
            self.stand_by().await;
        }
        Ok(())
    }

    /// Follows the chain from wherever the store ends, and again whenever that turns out to have changed.
    async fn lead(&self) -> anyhow::Result<()> {
        let mut journal = Journal::open(&self.store, &self.metrics).await?;
        loop {
            let pool = EndpointPool::new(self, journal.newest.as_ref().map(|(chain_id, _)| chain_id.clone()));
            let pulse = Pulse::default();
            let (events, waiting) = mpsc::channel(WAITING);
            let (ordered, unwritten) = mpsc::channel(journal::BATCH);
            tokio::select! {
                refused = ChainFollower { pool: &pool, pulse: &pulse, events }.run() => refused?,
                () = Sequencer::new(&pool, &pulse, journal.next(), journal.history, ordered).run(waiting) => {}
                written = journal.write_all(unwritten) => written?,
            }
            let next = journal.next().map_or("the chain's tip".into(), |next| format!("checkpoint {next}"));
            tracing::warn!("the store lost its newest entries, or another ingest wrote to it: going on from {next}");
        }
    }

    async fn stand_by(&self) {
        self.metrics.stand_by();
        // If the store is away, the debt is booked with the next block instead.
        _ = tokio::time::timeout(Duration::from_millis(500), self.meter.settle()).await;
    }
}

fn has_tatum(endpoints: &[Endpoint]) -> bool {
    endpoints.iter().any(|endpoint| endpoint.kind() == Source::Tatum)
}
