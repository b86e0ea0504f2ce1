//! Reads a hole with `ListCheckpoints`, a page at a time, from whichever endpoint offers it.
//!
//! Nothing rests on why a page ended. The sequencer takes checkpoints by their numbers, so one that
//! a page left out is fetched on its own or becomes a declared gap.

use std::{ops::RangeInclusive, time::Duration};

use rimba_chain::{CHECKPOINTS_PER_PAGE, Cursor, Error, PageEnd};
use rimba_core::{Millis, chain::Checkpoint};
use rimba_runtime::{backoff::Backoff, clock};
use tokio::time::sleep;

use crate::{pool::EndpointPool, search, trouble::Trouble};

/// What came of asking for the start of a hole.
pub(crate) enum Listed {
    /// At least one, in ascending order.
    Checkpoints(Vec<Checkpoint>),
    /// List cannot give the checkpoints up to this one, for this reason.
    NotThrough(u64, String),
}

pub(crate) struct Lister<'a> {
    pool: &'a EndpointPool<'a>,
    /// See [`EndpointPool::to_ask`].
    bulk: bool,
    /// For each endpoint, the last checkpoint that it is known not to list, and why.
    lacks: Vec<Option<(u64, String)>>,
    /// The endpoint whose last page said where to go on.
    cursor: Option<(usize, Cursor)>,
}

impl<'a> Lister<'a> {
    pub fn new(pool: &'a EndpointPool<'a>, bulk: bool) -> Self {
        Self { pool, bulk, lacks: vec![None; pool.ranks().len()], cursor: None }
    }

    /// The checkpoint about `span` before `newest`, but not before `oldest`. `None` if no endpoint can say.
    pub async fn back_from(&self, newest: (u64, Millis), span: Duration, oldest: u64) -> Option<u64> {
        let (config, target) = (&self.pool.ingest.config, newest.1 - clock::millis(span));
        let mut found = None;
        for rank in self.pool.to_ask(self.bulk) {
            let Ok(link) = self.pool.linked(rank).await else { continue };
            let time_of = |number| async move {
                let mut backoff = Backoff::new(config.chain.first_backoff, config.chain.longest_backoff);
                loop {
                    match self.pool.time_of(rank, number).await {
                        Err(Trouble::Call(error)) if error.is_passing() && backoff.failures() < 4 => {
                            sleep(backoff.failed()).await
                        }
                        answer => return answer,
                    }
                }
            };
            let floor = oldest.max(link.info.oldest_whole());
            let Ok(near) = search::near_time(target, floor, newest, time_of).await else { continue };
            found = found.into_iter().chain([near]).min();
            // Another endpoint may keep more of the past.
            if near > floor || near == oldest {
                break;
            }
        }
        found
    }

    /// Goes on until it has something to say, so the caller sets the time limit. `is_short` says
    /// that the hole could also be fetched one checkpoint at a time.
    pub async fn next(&mut self, hole: RangeInclusive<u64>, is_short: bool) -> Listed {
        let (config, (first, last)) = (&self.pool.ingest.config, hole.into_inner());
        let mut backoff = Backoff::new(config.chain.first_backoff, config.chain.longest_backoff);
        let patience = self.pool.ingest.clock.now() + config.backfill.retry_for;
        loop {
            self.pool.until_following().await;
            let mut ranks = self.pool.to_ask(self.bulk);
            // A short hole stays with the followed endpoint, since another's label could take its rounds out of the headline.
            ranks.truncate(if self.bulk { usize::MAX } else { 1 });
            ranks.retain(|rank| self.lacks[*rank].as_ref().is_none_or(|(through, _)| *through < first));
            if ranks.is_empty() {
                let (through, reason) =
                    self.lacks.iter().flatten().filter(|lack| lack.0 >= first).min().cloned().unwrap_or_else(|| {
                        (last, "only Tatum could be asked, and tatum.spend_on_history is off".into())
                    });
                return Listed::NotThrough(through.min(last), reason);
            }
            // The followed endpoint gets two tries before each of the others gets its two.
            let rank = ranks[backoff.failures() as usize / 2 % ranks.len()];
            let trouble = match self.page(rank, first, last).await {
                Ok(Some(listed)) => return listed,
                Ok(None) => continue,
                Err(trouble) => trouble,
            };
            let wait = backoff.failed();
            match trouble {
                Trouble::Call(Error::RateLimited { retry_after }) => {
                    self.pool.pacer(rank).slow_down(retry_after.unwrap_or(wait).min(config.chain.retry_preferred));
                }
                // A gateway that does not know List may answer with any HTTP error.
                Trouble::Call(ref error) if error.is_passing() && is_short => {
                    if backoff.failures() >= 3 || self.pool.ingest.clock.now() >= patience {
                        return Listed::NotThrough(last, trouble.to_string());
                    }
                    sleep(wait).await;
                }
                Trouble::Call(ref error) if error.is_passing() => sleep(wait).await,
                _ => {
                    self.lacks[rank] =
                        Some((u64::MAX, format!("List failed at {}: {trouble}", self.pool.endpoint(rank).url())))
                }
            }
        }
    }

    /// `None` means to ask again at once.
    async fn page(&mut self, rank: usize, first: u64, last: u64) -> Result<Option<Listed>, Trouble> {
        let after = self.cursor.take().filter(|(giver, _)| *giver == rank).map(|(_, cursor)| cursor);
        let page = self.pool.list(rank, first..last + 1, after.clone()).await?;
        if let PageEnd::More(cursor) = &page.end {
            self.cursor = Some((rank, cursor.clone()));
        }
        if !page.items.is_empty() {
            return Ok(Some(Listed::Checkpoints(page.items)));
        }
        let not_through = |through, reason: &str| Ok(Some(Listed::NotThrough(through, reason.into())));
        match page.end {
            PageEnd::More(cursor) if after != Some(cursor.clone()) => Ok(None),
            PageEnd::Covered => not_through(last, "the node's list left them out"),
            PageEnd::IndexBehind if last - first < CHECKPOINTS_PER_PAGE => {
                not_through(last, "the node's index is behind")
            }
            PageEnd::More(_) | PageEnd::IndexBehind => {
                Err(Error::Unavailable("its index has not reached them".into()).into())
            }
            PageEnd::Failed(error @ Error::Oversized { .. }) => not_through(first, &error.to_string()),
            PageEnd::Failed(Error::Lost) => {
                self.lacks[rank] = Some((self.last_pruned(rank, first, last).await?, Error::Lost.to_string()));
                Ok(None)
            }
            PageEnd::Failed(error) => Err(error.into()),
        }
    }

    /// The last checkpoint that the endpoint's index has pruned, given that it has pruned `first`.
    /// An index may start later than the floor that its node reports, and floors rise, so it is searched for.
    async fn last_pruned(&self, rank: usize, first: u64, last: u64) -> Result<u64, Trouble> {
        let (mut pruned, mut kept, mut step) = (first, last + 1, 1);
        pruned = pruned.max(self.pool.linked(rank).await?.info.floor.saturating_sub(1)).min(last);
        while pruned + 1 < kept {
            let probe = (pruned + step).min(pruned.midpoint(kept));
            match self.pool.list(rank, probe..probe + 1, None).await?.end {
                PageEnd::Failed(Error::Lost) => (pruned, step) = (probe, step.saturating_mul(4).min(last)),
                PageEnd::Failed(error) if error.is_passing() => return Err(error.into()),
                _ => kept = probe,
            }
        }
        Ok(pruned)
    }
}
