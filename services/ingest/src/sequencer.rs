//! Turns what the streams said into one unbroken order: each number once, as a checkpoint or in a gap.

use std::pin::pin;

use futures::StreamExt;
use rimba_chain::Streamed;
use rimba_core::{
    Millis,
    chain::{Checkpoint, Gap, Input},
    rounds::{ChainId, Source},
};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use crate::{
    backfill::Backfill,
    follower::{Event, Pulse},
    pool::EndpointPool,
};

/// Bytes. A merged gap names further reasons only while its text is shorter.
const REASON_LENGTH: usize = 300;

pub(crate) struct Sequencer<'a> {
    pool: &'a EndpointPool<'a>,
    pulse: &'a Pulse,
    ordered: mpsc::Sender<Input>,
    /// `None` until an empty store gets its first checkpoint.
    next: Option<u64>,
    /// The newest checkpoint that is known to exist.
    height: u64,
    chain: Option<(ChainId, Source)>,
    /// Held back while the next number may join it.
    gap: Option<Gap>,
    /// The node's time at the last backfill. Checkpoints that queued behind it are that late too.
    node_time: Millis,
}

impl<'a> Sequencer<'a> {
    pub fn new(pool: &'a EndpointPool<'a>, pulse: &'a Pulse, next: Option<u64>, ordered: mpsc::Sender<Input>) -> Self {
        Self { pool, pulse, ordered, next, height: 0, chain: None, gap: None, node_time: 0 }
    }

    pub async fn run(mut self, mut events: mpsc::Receiver<Event>) {
        while let Some(event) = events.recv().await {
            self.take(event).await;
            // While events wait, they may bring what is missing or widen the hole.
            if events.is_empty() {
                self.fill_through(self.height).await;
            }
            if events.is_empty() {
                self.flush_gap().await;
            }
        }
    }

    async fn take(&mut self, event: Event) {
        match event {
            Event::Opened { chain_id, source, floor, height } => {
                // A replay is wanted whole, even when an earlier reader took its start and died.
                if source == Source::Replay {
                    self.next.get_or_insert(floor);
                }
                self.chain = Some((chain_id, source));
                self.height = self.height.max(height);
            }
            Event::Streamed(Streamed { number, checkpoint }) => {
                self.height = self.height.max(number);
                if number >= *self.next.get_or_insert(number)
                    && let Ok(checkpoint) = checkpoint
                {
                    if let Some(before) = number.checked_sub(1) {
                        self.fill_through(before).await;
                    }
                    self.emit(checkpoint).await;
                }
            }
        }
    }

    async fn fill_through(&mut self, last: u64) {
        let Some(first) = self.next.filter(|next| *next <= last) else { return };
        let ingest = self.pool.ingest;
        let (most, longest) = (ingest.config.backfill.max_checkpoints, ingest.config.backfill.max_time);
        // A replay has no live tip to hurry back to.
        if last - first >= most && !matches!(self.chain, Some((_, Source::Replay))) {
            return self.give_up(last, &format!("more than {most} checkpoints were missed (backfill.max_checkpoints)"));
        }
        let (backfill, deadline) = (Backfill::new(self.pool), Instant::now() + longest);
        let mut fetched = pin!(backfill.fetch_all(first..=last));
        for number in first..=last {
            match timeout_at(deadline, fetched.next()).await {
                Ok(Some(Ok(checkpoint))) => {
                    ingest.metrics.backfilled.inc();
                    self.node_time = self.pulse.time();
                    self.emit(checkpoint).await;
                }
                Ok(Some(Err(reason))) => self.give_up(number, &reason),
                _ => {
                    self.give_up(last, &format!("fetching took longer than {longest:?} (backfill.max_time)"));
                    break;
                }
            }
        }
        self.node_time = self.pulse.time();
    }

    /// Puts every number from the next to `last` into the gap.
    fn give_up(&mut self, last: u64, reason: &str) {
        let (Some(first), Some((chain_id, _))) = (self.next, &self.chain) else { return };
        let gap =
            self.gap.get_or_insert_with(|| Gap { chain_id: chain_id.clone(), first, last, reason: reason.into() });
        gap.last = last;
        if !gap.reason.contains(reason) && gap.reason.len() < REASON_LENGTH {
            gap.reason = format!("{}; {reason}", gap.reason);
        }
        self.next = Some(last.saturating_add(1));
    }

    async fn emit(&mut self, mut checkpoint: Checkpoint) {
        self.flush_gap().await;
        self.next = Some(checkpoint.number.saturating_add(1));
        checkpoint.node_time = checkpoint.time.max(self.node_time);
        // The receiver ends only together with the sequencer.
        _ = self.ordered.send(Input::Checkpoint(checkpoint)).await;
    }

    async fn flush_gap(&mut self) {
        if let Some(gap) = self.gap.take() {
            _ = self.ordered.send(Input::Gap(gap)).await;
        }
    }
}
