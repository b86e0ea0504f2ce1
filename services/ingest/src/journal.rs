//! Appends to `rimba:sightings`, which the naturalists write bots' requests to as well.

use std::time::Duration;

use rimba_core::{
    chain::{History, Input},
    rounds::ChainId,
};
use rimba_ledger::{InputEntry, follow::patiently, lookup};
use rimba_runtime::observe::{telemetry, trace};
use rimba_streams::{Appended, Error, Position, Store, Stream};
use tokio::{sync::mpsc, time::timeout};
use tracing::Span;

use crate::metrics::Metrics;

pub(crate) const BATCH: usize = 1_000;
/// A store that lost its tail says nothing, so it is asked this often while there is nothing to write.
const CHECK_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Journal<'a> {
    store: &'a Store,
    metrics: &'a Metrics,
    head: Position,
    /// The chain, and the last number that a checkpoint or a gap accounts for.
    pub newest: Option<(ChainId, u64)>,
    /// The history that the store was given to read, as far as its newest checkpoints tell.
    pub history: Option<History>,
    /// The first number that was written into an empty store.
    origin: Option<u64>,
}

impl<'a> Journal<'a> {
    pub async fn open(store: &'a Store, metrics: &'a Metrics) -> Result<Self, Error> {
        let mut journal = Self { store, metrics, head: Position::START, newest: None, history: None, origin: None };
        journal.read_tail().await?;
        Ok(journal)
    }

    pub fn next(&self) -> Option<u64> {
        self.newest.as_ref().map(|(_, number)| number.saturating_add(1)).or(self.origin)
    }

    /// Writes until the store no longer ends where the inputs go on. They must then start again
    /// from [`Self::next`].
    pub async fn write_all(&mut self, mut ordered: mpsc::Receiver<Input>) -> Result<(), Error> {
        let mut batch = Vec::new();
        loop {
            let in_step = match timeout(CHECK_EVERY, ordered.recv_many(&mut batch, BATCH)).await {
                Ok(0) => false,
                Ok(_) => self.write(std::mem::take(&mut batch)).await?,
                Err(_) => self.check().await?,
            };
            if !in_step {
                return Ok(());
            }
        }
    }

    async fn check(&mut self) -> Result<bool, Error> {
        if patiently(|| self.store.holds(Stream::Sightings, self.head)).await? {
            return Ok(true);
        }
        let before = self.newest.clone();
        self.read_tail().await?;
        Ok(self.newest == before)
    }

    async fn write(&mut self, batch: Vec<Input>) -> Result<bool, Error> {
        let (spans, entries): (Vec<Span>, Vec<InputEntry>) = batch.into_iter().map(traced).unzip();
        let mut left = &entries[..];
        while let (Some(first), Some(last)) = (left.first().and_then(covers), left.last().and_then(covers)) {
            let follows = match &self.newest {
                Some((chain_id, newest)) => chain_id == first.0 && newest.checked_add(1) == Some(first.1),
                None => *self.origin.get_or_insert(first.1) == first.1,
            };
            if !follows {
                return Ok(false);
            }
            let payloads: Vec<_> = left.iter().map(InputEntry::encode).collect();
            match patiently(|| self.store.append(Stream::Sightings, self.head, payloads.clone())).await? {
                Appended::Written(head) => {
                    (self.head, self.newest) = (head, Some((last.0.clone(), last.2)));
                    for entry in left {
                        self.metrics.count(&entry.input);
                        if let Input::Checkpoint(checkpoint) = &entry.input {
                            self.history = self.history.or(checkpoint.history);
                        }
                    }
                    break;
                }
                // A request came between, or some of these are there already, or the tail is lost.
                Appended::Conflict(_) => {
                    self.read_tail().await?;
                    let held = |entry: &InputEntry| covers(entry).is_some_and(|(_, _, last)| Some(last) < self.next());
                    left = &left[left.partition_point(held)..];
                }
            }
        }
        drop(spans);
        Ok(true)
    }

    async fn read_tail(&mut self) -> Result<(), Error> {
        let tail = patiently(|| lookup::input_tail(self.store)).await?;
        if let Some(tip) = tail.tip {
            self.metrics.saw(tip, tip.time);
        }
        (self.head, self.newest) = (tail.head, tail.last);
        // A store that lost everything reads the same history again.
        self.history = if tail.tip.is_some() { tail.history } else { self.history };
        Ok(())
    }
}

/// The chain, and the first and last number, that an input accounts for.
fn covers(entry: &InputEntry) -> Option<(&ChainId, u64, u64)> {
    match &entry.input {
        Input::Checkpoint(checkpoint) => Some((&checkpoint.chain_id, checkpoint.number, checkpoint.number)),
        Input::Gap(gap) => Some((&gap.chain_id, gap.first, gap.last)),
        Input::Request(_) => None,
    }
}

/// A checkpoint with sightings starts a trace, whose span lasts until it is written.
fn traced(input: Input) -> (Span, InputEntry) {
    let (span, traceparent) = match &input {
        Input::Checkpoint(checkpoint) if !checkpoint.sightings.is_empty() && telemetry::is_exporting() => {
            let span = tracing::info_span!(
                parent: None,
                "ingest.checkpoint",
                checkpoint = checkpoint.number,
                source = checkpoint.source.into_str(),
                sightings = checkpoint.sightings.len(),
                trace_id = tracing::field::Empty,
            );
            let span = trace::adopt(span, "");
            let traceparent = trace::traceparent(&span);
            (span, traceparent)
        }
        _ => (Span::none(), String::new()),
    };
    (span, InputEntry { input, traceparent })
}
