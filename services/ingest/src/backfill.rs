//! Fetches the checkpoints that no stream brought: several at once, and handed over in order.

use std::{ops::RangeInclusive, time::Duration};

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use rimba_chain::Error;
use rimba_core::input::Checkpoint;
use tokio::time::{Instant, sleep};

use crate::{roster::Roster, trouble::Trouble};

/// However long the hole has stalled, each checkpoint is asked for this often.
const LEAST_TRIES: u32 = 3;

pub(crate) struct Backfill<'a> {
    roster: &'a Roster<'a>,
    /// Patience runs from here rather than for each checkpoint, so a lost range costs it once.
    progressed_at: Mutex<Instant>,
}

impl<'a> Backfill<'a> {
    pub fn new(roster: &'a Roster<'a>) -> Self {
        Self { roster, progressed_at: Mutex::new(Instant::now()) }
    }

    /// Each checkpoint, or the reason why it cannot be had.
    pub fn fetch_all(&self, hole: RangeInclusive<u64>) -> impl Stream<Item = Result<Checkpoint, String>> {
        stream::iter(hole).map(|number| self.fetch(number)).buffered(self.roster.ingest.config.backfill.concurrency)
    }

    /// Asks the followed endpoint until patience runs out, and then each of the others.
    async fn fetch(&self, number: u64) -> Result<Checkpoint, String> {
        let roster = self.roster;
        let (chain, patience) = (&roster.ingest.config.chain, roster.ingest.config.backfill.retry_for);
        let (mut passed, mut reason, mut tries) = (Vec::new(), None, 0);
        loop {
            // With no stream open the fault is not this checkpoint's, so waiting costs no patience.
            let Some(followed) = roster.followed() else {
                roster.until_following().await;
                self.progressed();
                continue;
            };
            let mut ranks = std::iter::once(followed).chain(roster.ranks().filter(|rank| roster.is_rested(*rank)));
            let Some(rank) = ranks.find(|rank| !passed.contains(rank)) else {
                return Err(reason.unwrap_or_default());
            };
            let is_ahead = rank == followed && number > roster.height(rank);
            let trouble = match roster.fetch(rank, number).await {
                Ok(checkpoint) => {
                    if rank == followed {
                        self.progressed();
                    }
                    return Ok(checkpoint);
                }
                Err(trouble) => trouble,
            };
            tries += 1;
            let wait = backoff(chain.first_backoff, tries);
            let is_hopeless = tries >= LEAST_TRIES && self.progressed_at.lock().elapsed() >= patience;
            match trouble {
                Trouble::Call(Error::RateLimited { retry_after }) => {
                    roster.pacer(rank).slow_down(retry_after.unwrap_or(wait).min(chain.retry_preferred));
                    self.progressed();
                }
                // A lagging node will get there.
                Trouble::Call(Error::NotFound) if is_ahead => {
                    sleep(wait).await;
                    self.progressed();
                }
                _ if trouble.is_refusal() => roster.rest(rank, trouble),
                Trouble::Call(Error::Unavailable(_) | Error::Silent(_)) if rank != followed => {
                    roster.rest(rank, trouble)
                }
                _ if is_hopeless || matches!(trouble, Trouble::Call(Error::Lost | Error::Oversized { .. })) => {
                    passed.push(rank);
                    reason.get_or_insert_with(|| trouble.to_string());
                    tries = 0;
                }
                _ => sleep(wait).await,
            }
        }
    }

    fn progressed(&self) {
        *self.progressed_at.lock() = Instant::now();
    }
}

fn backoff(first: Duration, tries: u32) -> Duration {
    first.saturating_mul(1 << (tries - 1).min(3))
}
