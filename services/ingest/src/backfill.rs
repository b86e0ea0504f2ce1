//! Fetches checkpoints by number with `GetCheckpoint`: several at once, and handed over in order.

use std::{ops::RangeInclusive, time::Duration};

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use rimba_chain::Error;
use rimba_core::chain::Checkpoint;
use rimba_runtime::backoff::Backoff;
use tokio::time::sleep;

use crate::{pool::EndpointPool, trouble::Trouble};

/// However long the hole has stalled, each checkpoint is asked for this often.
const LEAST_TRIES: u32 = 3;

pub(crate) struct Backfill<'a> {
    pool: &'a EndpointPool<'a>,
    /// See [`EndpointPool::to_ask`].
    bulk: bool,
    /// `backfill.retry_for` counts from here and not for each checkpoint, so a lost range waits it out once.
    progressed_at: Mutex<Duration>,
}

impl<'a> Backfill<'a> {
    pub fn new(pool: &'a EndpointPool<'a>, bulk: bool) -> Self {
        Self { pool, bulk, progressed_at: Mutex::new(pool.ingest.clock.now()) }
    }

    /// Each checkpoint, or the reason why it cannot be had.
    pub fn fetch_all(&self, hole: RangeInclusive<u64>) -> impl Stream<Item = Result<Checkpoint, String>> {
        stream::iter(hole).map(|number| self.fetch(number)).buffered(self.pool.ingest.config.backfill.concurrency)
    }

    /// Asks the followed endpoint until patience runs out, and then each of the others.
    async fn fetch(&self, number: u64) -> Result<Checkpoint, String> {
        let pool = self.pool;
        let (chain, patience) = (&pool.ingest.config.chain, pool.ingest.config.backfill.retry_for);
        let (mut passed, mut reason) = (Vec::new(), None);
        let mut backoff = Backoff::new(chain.first_backoff, chain.first_backoff.saturating_mul(8));
        loop {
            // With no stream open the fault is not this checkpoint's, so waiting costs no patience.
            let Some(followed) = pool.followed() else {
                pool.until_following().await;
                self.progressed();
                continue;
            };
            let Some(rank) = pool.to_ask(self.bulk).into_iter().find(|rank| !passed.contains(rank)) else {
                return Err(reason.unwrap_or_else(|| "no endpoint could be asked".into()));
            };
            let is_ahead = rank == followed && number > pool.height(rank);
            let trouble = match pool.fetch(rank, number).await {
                Ok(checkpoint) => {
                    if passed.is_empty() {
                        self.progressed();
                    }
                    return Ok(checkpoint);
                }
                Err(trouble) => trouble,
            };
            let wait = backoff.failed();
            let is_hopeless =
                backoff.failures() >= LEAST_TRIES && pool.ingest.clock.now() >= *self.progressed_at.lock() + patience;
            match trouble {
                Trouble::Call(Error::RateLimited { retry_after }) => {
                    pool.pacer(rank).slow_down(retry_after.unwrap_or(wait).min(chain.retry_preferred));
                    self.progressed();
                }
                // A lagging node will get there.
                Trouble::Call(Error::NotFound) if is_ahead => {
                    sleep(wait).await;
                    self.progressed();
                }
                _ if trouble.is_refusal() => pool.rest(rank, trouble),
                Trouble::Call(Error::Unavailable(_) | Error::Silent(_)) if rank != followed => pool.rest(rank, trouble),
                _ if is_hopeless || matches!(trouble, Trouble::Call(Error::Lost | Error::Oversized { .. })) => {
                    passed.push(rank);
                    reason.get_or_insert_with(|| trouble.to_string());
                    backoff.reset();
                }
                _ => sleep(wait).await,
            }
        }
    }

    fn progressed(&self) {
        *self.progressed_at.lock() = self.pool.ingest.clock.now();
    }
}
