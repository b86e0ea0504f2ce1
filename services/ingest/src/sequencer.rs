//! Turns what the streams said into one unbroken order: each number once, as a checkpoint or in a gap.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use rimba_chain::{ServiceInfo, Streamed};
use rimba_core::{
    Millis,
    chain::{Checkpoint, Gap, History, Input},
    rounds::{ChainId, Source},
};
use rimba_runtime::clock;
use tokio::sync::mpsc;

use crate::{
    backfill::Backfill,
    follower::{Event, Pulse},
    lister::{Listed, Lister},
    pool::EndpointPool,
    progress::Progress,
};

/// Bytes. A merged gap names further reasons only while its text is shorter.
const REASON_LENGTH: usize = 300;

pub(crate) struct Sequencer<'a> {
    pool: &'a EndpointPool<'a>,
    pulse: &'a Pulse,
    ordered: mpsc::Sender<Input>,
    /// `None` until an empty store gets its first checkpoint.
    next: Option<u64>,
    /// The past that a new store reads at its first start.
    history: Option<History>,
    /// The newest checkpoint that is known to exist.
    height: u64,
    chain: Option<(ChainId, Source)>,
    /// Held back while the next number may join it.
    gap: Option<Gap>,
    /// The node's time at the last backfill. Checkpoints that queued behind it are that late too.
    node_time: Millis,
    /// The time of the last checkpoint that was passed on.
    newest_time: Option<Millis>,
}

impl<'a> Sequencer<'a> {
    pub fn new(
        pool: &'a EndpointPool<'a>,
        pulse: &'a Pulse,
        next: Option<u64>,
        history: Option<History>,
        ordered: mpsc::Sender<Input>,
    ) -> Self {
        Self { pool, pulse, ordered, next, history, height: 0, chain: None, gap: None, node_time: 0, newest_time: None }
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
            Event::Opened(ServiceInfo { chain_id, floor, height, .. }, source) => {
                // A replay is wanted whole, even when an earlier reader took its start and died.
                if source == Source::Replay {
                    self.next.get_or_insert(floor);
                }
                self.chain = Some((chain_id, source));
                if self.next.is_none() && height >= floor {
                    self.start_with_history(height).await;
                }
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

    /// Starts an empty store `backfill.history` before the node's tip, if an endpoint will list that.
    async fn start_with_history(&mut self, height: u64) {
        let config = &self.pool.ingest.config;
        if config.backfill.history.is_zero() {
            return;
        }
        let (mut lister, newest) = (Lister::new(self.pool, true), (height, self.node_time_now()));
        let find = async {
            let mut first = lister.back_from(newest, config.backfill.history, 0).await.ok_or_else(|| {
                "no endpoint gave a checkpoint's time. Tatum is asked only with tatum.spend_on_history".to_owned()
            })?;
            loop {
                // As for a short hole, a List that keeps failing is not waited for.
                match lister.next(first..=height, true).await {
                    Listed::Checkpoints(page) => return Ok(page),
                    Listed::NotThrough(through, _) if through < height => first = through + 1,
                    Listed::NotThrough(_, reason) => return Err(reason),
                }
            }
        };
        let found = self.pool.ingest.clock.before(self.new_deadline(), find).await;
        match found.unwrap_or_else(|| Err("it took too long to find".into())) {
            Ok(page) => {
                (self.next, self.history) =
                    (Some(page[0].number), Some(History { first: page[0].number, last: height }));
                self.take_page(page, &Backfill::new(self.pool, true), self.new_deadline()).await;
            }
            Err(reason) => tracing::warn!("starting at the chain's tip, with no history: {reason}"),
        }
    }

    /// Accounts for every number up to `last`: by List, one at a time, or in a gap.
    async fn fill_through(&mut self, last: u64) {
        let Some(first) = self.next.filter(|next| *next <= last) else { return };
        let (pool, ingest) = (self.pool, self.pool.ingest);
        let (limits, in_history) = (&ingest.config.backfill, self.history.is_some_and(|history| first <= history.last));
        let is_long = self.is_long(first, last);
        let bulk = is_long || in_history;
        let (mut lister, backfill) = (Lister::new(pool, bulk), Backfill::new(pool, bulk));
        let mut deadline = self.new_deadline();
        let what = if in_history { "the chain's past" } else { "missed checkpoints" };
        let mut progress = bulk.then(|| Progress::new(what, first..=last, ingest.metrics.checkpoints_to_read.clone()));
        if is_long && !in_history {
            let search = lister.back_from((self.height, self.node_time_now()), limits.max_outage, first);
            let start = ingest.clock.before(deadline, search).await.flatten();
            if let Some(start) = start.filter(|start| *start > first) {
                self.give_up(last.min(start - 1), "they are older than backfill.max_outage, or pruned");
            }
        }
        while let Some(next) = self.next.filter(|next| *next <= last) {
            // A node's index trails its stream, so the few checkpoints that a routine cut misses are not listed.
            let listed = match last - next < limits.concurrency as u64 {
                true => Some(Listed::NotThrough(last, String::new())),
                false => ingest.clock.before(deadline, lister.next(next..=last, !self.is_long(next, last))).await,
            };
            match listed.filter(|_| ingest.clock.now() < deadline) {
                Some(Listed::Checkpoints(page)) => {
                    // Each page earns half of the chain time that it covers. So a hole that closes
                    // is read to its end, and live calls never wait long on one that does not.
                    let from = self.newest_time.unwrap_or(page[0].time);
                    let covered = page.last().map_or(0, |newest| newest.time - from).max(0) as u64;
                    deadline = (deadline + Duration::from_millis(covered / 2)).min(self.new_deadline());
                    self.take_page(page, &backfill, deadline).await;
                }
                Some(Listed::NotThrough(through, why)) => self.fetch_through(through, &why, &backfill, deadline).await,
                None => self.give_up_for_time(last),
            }
            progress.iter_mut().for_each(|progress| progress.reached(self.next.unwrap_or(first)));
        }
        self.node_time = self.pulse.time();
    }

    async fn take_page(&mut self, page: Vec<Checkpoint>, backfill: &Backfill<'_>, deadline: Duration) {
        for checkpoint in page {
            if self.next.is_some_and(|next| next < checkpoint.number) {
                self.fetch_through(checkpoint.number - 1, "the node's list left them out", backfill, deadline).await;
            }
            if self.next == Some(checkpoint.number) {
                self.emit_fetched(checkpoint).await;
            }
        }
    }

    /// Fetches the checkpoints up to `last` one at a time, which is slower than the chain on a paced
    /// endpoint. `why` says why they were not listed.
    async fn fetch_through(&mut self, last: u64, why: &str, backfill: &Backfill<'_>, deadline: Duration) {
        let Some(first) = self.next else { return };
        if self.is_long(first, last) {
            let most = self.pool.ingest.config.backfill.max_checkpoints;
            let reason = format!("more than {most} checkpoints were missed (backfill.max_checkpoints), and {why}");
            return self.give_up(last, &reason);
        }
        let mut fetched = pin!(backfill.fetch_all(first..=last));
        for number in first..=last {
            match self.pool.ingest.clock.before(deadline, fetched.next()).await.flatten() {
                Some(Ok(checkpoint)) => self.emit_fetched(checkpoint).await,
                Some(Err(reason)) => self.give_up(number, &reason),
                None => return self.give_up_for_time(last),
            }
        }
    }

    /// Whether a hole is too long to fetch one checkpoint at a time. A replay has no live tip to
    /// hurry back to, so none of its holes is.
    fn is_long(&self, first: u64, last: u64) -> bool {
        last - first >= self.pool.ingest.config.backfill.max_checkpoints
            && !matches!(self.chain, Some((_, Source::Replay)))
    }

    /// The time of the node's newest checkpoint, or the wall clock if it has not said.
    fn node_time_now(&self) -> Millis {
        Some(self.pulse.time()).filter(|time| *time > 0).unwrap_or_else(clock::now)
    }

    async fn emit_fetched(&mut self, checkpoint: Checkpoint) {
        self.pool.ingest.metrics.backfilled.inc();
        self.node_time = self.pulse.time();
        self.emit(checkpoint).await;
    }

    fn give_up_for_time(&mut self, last: u64) {
        let longest = self.pool.ingest.config.backfill.max_time;
        self.give_up(last, &format!("fetching took longer than {longest:?} (backfill.max_time)"));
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
        checkpoint.history = self.history.filter(|history| checkpoint.number <= history.last);
        self.newest_time = Some(checkpoint.time);
        checkpoint.node_time = checkpoint.time.max(self.node_time);
        self.pass_on(Input::Checkpoint(checkpoint)).await;
    }

    async fn flush_gap(&mut self) {
        if let Some(gap) = self.gap.take() {
            self.pass_on(Input::Gap(gap)).await;
        }
    }

    /// Waits while the store takes no more.
    async fn pass_on(&self, input: Input) {
        // The receiver ends only together with the sequencer.
        _ = self.pool.ingest.clock.excluding(self.ordered.send(input)).await;
    }

    /// `backfill.max_time` from now, on the work clock.
    fn new_deadline(&self) -> Duration {
        self.pool.ingest.clock.now() + self.pool.ingest.config.backfill.max_time
    }
}
