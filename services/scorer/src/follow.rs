//! Keeps the replica in step with the store.

use std::{pin::pin, sync::Arc, time::Duration};

use foldhash::HashMap;
use futures::{Stream as AsyncStream, StreamExt};
use prometheus_client::metrics::gauge::Gauge;
use rimba_core::{
    MINUTE, Millis,
    rounds::{Call, Record},
};
use rimba_ledger::{
    LedgerEntry,
    follow::{batches, patiently},
    lookup,
    snapshot::{self, Snapshots},
};
use rimba_runtime::{Config, Context, clock, observe::trace};
use rimba_streams::{Entry, Error, Position, Stream};
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep},
};
use tracing::Span;

use crate::{
    metrics::Gauges,
    replica::Replica,
    state::{Fold, SNAPSHOT_LAYOUT, Saved},
};

/// A checkpoint's outcomes and notes are appended just before its call, which subscribers wait for. The scorer
/// stays off the cores meanwhile, and then takes the rest in one batch.
const GIVE_WAY: Duration = Duration::from_millis(1);
/// About one checkpoint.
const CHAIN_POLL: Duration = Duration::from_millis(250);
/// After a snapshot, the rest is this many times as long as the work, however fast the ledger grows.
const SNAPSHOT_REST: u32 = 20;

/// The calls of pending rounds by entry number, since the feed sends a resolution with its call.
type OpenCalls = HashMap<u64, Arc<Call>>;

pub struct Follower {
    replica: Arc<Replica>,
    config: Arc<Config>,
    snapshots: Snapshots,
    gauges: Gauges,
    lag: Gauge,
}

impl Follower {
    pub fn new(context: &Context, replica: Arc<Replica>) -> Self {
        Self {
            replica,
            config: context.config.clone(),
            snapshots: Snapshots::new(&context.store, "scorer", &(SNAPSHOT_LAYOUT, &context.config.rules.coins)),
            gauges: Gauges::new(&context.metrics),
            lag: context.metrics.stream_lag("scorer", Stream::Rounds),
        }
    }

    /// Ends only when the ledger cannot be read.
    pub async fn run(&self) -> anyhow::Result<()> {
        let follow = async {
            loop {
                let Err(error) = self.follow().await else { return Ok(()) };
                self.replica.gate.close(error.to_string());
                *self.replica.fold.write() = None;
                match error.downcast_ref() {
                    Some(Error::Diverged { .. }) => tracing::warn!("{error}; the scorer reads the ledger again"),
                    _ => return Err(error),
                }
            }
        };
        tokio::select! {
            result = follow => result,
            () = self.watch_chain() => Ok(()),
            () = self.save_snapshots() => Ok(()),
            never = self.replica.feed.keep_book() => match never {},
        }
    }

    async fn follow(&self) -> anyhow::Result<()> {
        let Replica { store, gate, feed, .. } = &*self.replica;
        gate.close(format!("waiting for the store, to read {}", Stream::Rounds));
        let (position, saved): (Position, Saved) = patiently(|| self.snapshots.load()).await?.unwrap_or_default();
        feed.open_book(position).await?;
        let config = self.config.clone();
        let mut fold = spawn_blocking(move || Fold::new(saved, &config)).await?;
        let mut batches = pin!(batches(store, Stream::Rounds, Some(fold.tables.position)));
        self.catch_up(&mut fold, &mut batches).await?;

        let pending: Vec<u64> = fold.pending().map(|slot| slot.place().0).collect();
        let calls = patiently(|| lookup::calls(store, &pending)).await?;
        let mut open: OpenCalls = pending.into_iter().zip(calls).collect();
        self.read_tip().await;
        self.gauges.set(&fold);
        fold.tables.tip.into_iter().for_each(|tip| self.replica.chain.advance(tip, None));
        feed.remember(&fold.tables.coins);
        let position = fold.tables.position;
        *self.replica.fold.write() = Some(fold);
        feed.reset(position);
        gate.open();

        while let Some(batch) = batches.next().await {
            sleep(GIVE_WAY).await;
            self.apply(&batch?, &mut open)?;
        }
        Ok(())
    }

    async fn catch_up(
        &self,
        fold: &mut Fold,
        batches: &mut (impl AsyncStream<Item = Result<Vec<Entry>, Error>> + Unpin),
    ) -> Result<(), Error> {
        loop {
            let head = patiently(|| self.replica.store.head(Stream::Rounds)).await?.index;
            let at = fold.tables.position.index;
            if at < head {
                self.replica.gate.close(format!("reading {}, at entry {at} of {head}", Stream::Rounds));
                self.lag.set((head - at).cast_signed());
                for entry in batches.next().await.transpose()?.unwrap_or_default() {
                    let decoded = LedgerEntry::decode(&entry)?;
                    fold.apply(entry.position, &decoded);
                    self.replica.feed.note(entry.position, &decoded);
                }
            }
            if fold.tables.position.index >= head {
                return Ok(());
            }
            tokio::task::yield_now().await;
        }
    }

    fn apply(&self, batch: &[Entry], open: &mut OpenCalls) -> Result<(), Error> {
        let Some(last) = batch.last() else { return Ok(()) };
        let Replica { fold, feed, .. } = &*self.replica;
        for stored in batch {
            let (entry, position) = (LedgerEntry::decode(stored)?, stored.position);
            let _span = span(position.index, &entry).entered();
            // First, so that the book has every round that a reader finds in the fold.
            feed.note(position, &entry);
            if let Some(fold) = fold.write().as_mut() {
                fold.apply(position, &entry);
            }
            feed.push(position, &entry, |call| open.remove(&call));
            if let Record::Call(call) = entry.record {
                open.insert(position.index, call);
            }
        }
        if let Some(tip) = fold.read().as_ref().and_then(|fold| fold.tables.tip) {
            self.replica.chain.advance(tip, None);
        }
        feed.advance(last.position);
        Ok(())
    }

    /// The ledger mentions a checkpoint only now and then, so the newest comes from the sightings.
    async fn read_tip(&self) {
        match lookup::input_tail(&self.replica.store).await {
            Ok(tail) => tail.tip.into_iter().for_each(|tip| self.replica.chain.advance(tip, tail.history)),
            // Answers turn stale, and whoever follows that stream reports why.
            Err(error) => tracing::debug!(%error, "the newest checkpoint could not be read"),
        }
    }

    /// Also keeps the metrics up, which are too many to set for every entry.
    async fn watch_chain(&self) {
        let Replica { store, gate, feed, fold, .. } = &*self.replica;
        let mut awaited = None;
        loop {
            sleep(CHAIN_POLL).await;
            _ = self.check_naturalist(&mut awaited).await;
            fold.read().iter().for_each(|fold| self.gauges.set(fold));
            self.read_tip().await;
            if let Some(head) = store.head(Stream::Rounds).await.ok().filter(|_| gate.is_open()) {
                self.lag.set(head.index.saturating_sub(feed.head().index).cast_signed());
            }
        }
    }

    /// The ledger says at least once a minute how far the naturalist has read. `awaited` is an input, and when
    /// the ledger is due to have passed it.
    async fn check_naturalist(&self, awaited: &mut Option<(u64, Millis)>) -> Result<(), Error> {
        let store = &self.replica.store;
        let last = store.last(Stream::Rounds).await?.as_ref().map(LedgerEntry::decode).transpose()?;
        let (finished, head) =
            (last.map_or(0, |last| last.progress.input.index), store.head(Stream::Sightings).await?.index);
        let unmet = awaited.filter(|(input, _)| (finished + 1..=head).contains(input));
        *awaited = unmet.or((head > finished).then(|| (head, clock::now() + MINUTE)));
        self.replica.chain.set_behind_since(awaited.map(|(_, due)| due));
        Ok(())
    }

    async fn save_snapshots(&self) {
        let mut changes = self.replica.feed.changes();
        let mut checked = 0;
        loop {
            let now = self.replica.feed.head().index;
            checked = now.min(checked);
            if Snapshots::is_due(checked, now) {
                let started = Instant::now();
                if let Err(error) = self.save_snapshot(now).await {
                    tracing::warn!("the scorer's snapshot was not saved, so its next start is slower: {error}");
                }
                checked = now;
                sleep(started.elapsed() * SNAPSHOT_REST).await;
            }
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    async fn save_snapshot(&self, now: u64) -> anyhow::Result<()> {
        if self.snapshots.is_recent(now).await? {
            return Ok(());
        }
        let Some(saved) = self.replica.fold.read().as_ref().map(Fold::saved) else { return Ok(()) };
        Ok(self.snapshots.save(saved.tables.position, snapshot::encode_lazily(saved)).await?)
    }
}

/// Only for new entries: a restart must not add to the traces of old ones.
fn span(index: u64, entry: &LedgerEntry) -> Span {
    if entry.traceparent.is_empty() {
        return Span::none();
    }
    let round_id = match &entry.record {
        Record::Call(call) => Some(call.round_id.as_str()),
        Record::Outcome(outcome) => Some(outcome.round_id.as_str()),
        Record::Forecast(forecast) => Some(forecast.round_id.as_str()),
        _ => None,
    };
    let span = tracing::info_span!("score", entry = index, round_id, trace_id = tracing::field::Empty);
    trace::adopt(span, &entry.traceparent)
}
