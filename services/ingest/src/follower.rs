//! Keeps one stream open on the best endpoint, and passes on whatever it says, in whatever order.

use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::Relaxed};

use rimba_chain::{Error, ServiceInfo, Streamed};
use rimba_core::{Millis, rounds::Source};
use rimba_runtime::clock;
use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{calls::Live, pool::EndpointPool, trouble::Trouble};

/// An endpoint is waited for through this many 429s in a row, since leaving it changes the rounds' label.
const RATE_LIMITS_BORNE: u32 = 3;
/// After this many undecodable checkpoints in a row, a better endpoint is looked for.
const UNDECODABLE_BORNE: u32 = 5;

pub(crate) enum Event {
    /// A stream has opened, and will start after the node's height.
    Opened(ServiceInfo, Source),
    Streamed(Streamed),
}

/// What the followed endpoint has said lately.
#[derive(Default)]
pub(crate) struct Pulse {
    /// Of its newest checkpoint; 0 before the first.
    time: AtomicI64,
    undecodable_run: AtomicU32,
}

impl Pulse {
    pub fn time(&self) -> Millis {
        self.time.load(Relaxed)
    }
}

pub(crate) struct ChainFollower<'a> {
    pub pool: &'a EndpointPool<'a>,
    pub pulse: &'a Pulse,
    pub events: mpsc::Sender<Event>,
}

/// A stream that has proved itself, with the message that proved it.
type Proven<'a> = (Live<'a>, Streamed);

impl<'a> ChainFollower<'a> {
    /// Returns only when every endpoint serves another chain.
    pub async fn run(self) -> anyhow::Result<()> {
        let pool = self.pool;
        let mut better: Option<(usize, Proven<'a>)> = None;
        loop {
            let (rank, proven) = match better.take() {
                Some((rank, proven)) => (rank, Some(proven)),
                None => (self.longest_rested().await, None),
            };
            let leave = CancellationToken::new();
            tokio::select! {
                biased;
                () = leave.cancelled() => {}
                trouble = self.stay(rank, proven, &leave) => pool.rest(rank, trouble),
                found = self.scout(rank), if pool.ranks().len() > 1 => {
                    if self.is_ailing() {
                        pool.rest(rank, Trouble::Outdone);
                    }
                    better = Some(found);
                }
            }
            pool.check_chain()?;
            pool.ingest.metrics.reconnects.inc();
        }
    }

    /// At the start that is the preferred one. Later it gives each a turn, so that two that fail
    /// slowly cannot keep a third from being tried.
    async fn longest_rested(&self) -> usize {
        let rank = self.pool.ranks().min_by_key(|rank| self.pool.rests_until(*rank)).unwrap_or(0);
        if !self.pool.is_rested(rank) {
            tokio::time::sleep_until(self.pool.rests_until(rank)).await;
        }
        rank
    }

    /// Follows one endpoint through its routine cuts, until it fails.
    async fn stay(&self, rank: usize, mut proven: Option<Proven<'a>>, leave: &CancellationToken) -> Trouble {
        let pool = self.pool;
        let mut announced = false;
        loop {
            let opened = match proven.take() {
                Some((live, first)) => Ok((live, Some(first))),
                None => pool.subscribe(rank).await.map(|live| (live, None)),
            };
            let (trouble, advanced) = match opened {
                Ok((live, first)) => {
                    pool.follow(rank, leave.clone());
                    self.drain(rank, live, first, &mut announced).await
                }
                Err(trouble) => (trouble, false),
            };
            match trouble {
                Trouble::Fruitless | Trouble::Call(Error::Unavailable(_) | Error::Oversized { .. }) if advanced => {}
                Trouble::Call(Error::RateLimited { retry_after }) => {
                    let (strikes, backoff) = pool.strike(rank);
                    let wait = backoff.max(retry_after.unwrap_or_default());
                    if strikes > RATE_LIMITS_BORNE || wait > pool.ingest.config.chain.max_lag {
                        return trouble;
                    }
                    pool.pacer(rank).slow_down(wait);
                    sleep(wait).await;
                }
                trouble => return trouble,
            }
            pool.ingest.metrics.reconnects.inc();
        }
    }

    /// Reads a stream to its end. Says why it ended, and whether it brought anything new.
    async fn drain(
        &self,
        rank: usize,
        mut live: Live<'_>,
        first: Option<Streamed>,
        announced: &mut bool,
    ) -> (Trouble, bool) {
        self.opened(&live).await;
        let mut advanced = false;
        let mut next = match first {
            Some(first) => Ok(first),
            None => live.next().await,
        };
        loop {
            let streamed = match next {
                Ok(streamed) => streamed,
                Err(trouble) => return (trouble, advanced),
            };
            advanced |= self.pool.streamed(rank, streamed.number);
            if advanced && !std::mem::replace(announced, true) {
                let (url, source) = (self.pool.endpoint(rank).url(), live.link.decoder.source().into_str());
                tracing::info!("following {url} ({source}) from checkpoint {}", streamed.number);
            }
            self.pass_on(streamed).await;
            next = live.next().await;
        }
    }

    async fn opened(&self, live: &Live<'_>) {
        let (info, source) = (&live.link.info, live.link.decoder.source());
        if let Some(time) = info.time {
            self.pulse.time.store(time, Relaxed);
        }
        // The receiver ends only together with the follower.
        _ = self.events.send(Event::Opened(info.clone(), source)).await;
    }

    async fn pass_on(&self, streamed: Streamed) {
        match &streamed.checkpoint {
            Ok(checkpoint) => {
                self.pulse.time.store(checkpoint.time, Relaxed);
                self.pulse.undecodable_run.store(0, Relaxed);
            }
            Err(_) => _ = self.pulse.undecodable_run.fetch_add(1, Relaxed),
        }
        _ = self.events.send(Event::Streamed(streamed)).await;
    }

    /// Tries the preferred endpoints as their rests end, and all others while the followed one ails.
    /// The followed stream goes on meanwhile, so a failed try costs nothing.
    async fn scout(&self, followed: usize) -> (usize, Proven<'a>) {
        let pool = self.pool;
        loop {
            sleep(pool.ingest.config.chain.first_backoff).await;
            let wanted = |rank: &usize| *rank < followed || (*rank > followed && self.is_ailing());
            let rested = pool.ranks().filter(wanted).filter(|rank| pool.is_rested(*rank));
            let Some(rank) = rested.min_by_key(|rank| pool.rests_until(*rank)) else { continue };
            match self.try_out(rank, rank < followed).await {
                Ok(proven) => return (rank, proven),
                Err(trouble) => pool.rest(rank, trouble),
            }
        }
    }

    async fn try_out(&self, rank: usize, is_preferred: bool) -> Result<Proven<'a>, Trouble> {
        let mut live = self.pool.subscribe(rank).await?;
        let first = live.next().await?;
        let lead = first.checkpoint.as_ref().map_err(|_| Trouble::Outdone)?.time - self.pulse.time();
        // Return to a preferred endpoint when it is under `max_lag / 2` behind, and leave it only
        // past `max_lag`. The margin prevents flapping.
        let max_lag = clock::millis(self.pool.ingest.config.chain.max_lag);
        let bar = if is_preferred || self.is_unreadable() { -max_lag / 2 } else { max_lag };
        if lead > bar { Ok((live, first)) } else { Err(Trouble::Outdone) }
    }

    /// The wall clock only prompts a comparison: alone, it cannot tell a lagging node from a halted chain.
    fn is_ailing(&self) -> bool {
        let (time, max_lag) = (self.pulse.time(), clock::millis(self.pool.ingest.config.chain.max_lag));
        self.is_unreadable() || (time > 0 && clock::now() - time > max_lag)
    }

    fn is_unreadable(&self) -> bool {
        self.pulse.undecodable_run.load(Relaxed) >= UNDECODABLE_BORNE
    }
}
