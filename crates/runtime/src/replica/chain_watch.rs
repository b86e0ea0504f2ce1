//! The newest checkpoint that a replica knows, which every response reports.

use std::sync::Arc;

use crate::api::view;
use parking_lot::RwLock;
use rimba_api::v1::ChainStatus;
use rimba_core::{
    Millis,
    chain::{History, Tip},
};

use crate::{Config, clock};

#[derive(Clone)]
pub struct ChainWatch {
    newest: Arc<RwLock<Option<Newest>>>,
    /// By the wall clock, since when a call has been due and not made.
    behind_since: Arc<RwLock<Option<Millis>>>,
    stale_after: Millis,
}

#[derive(Clone, Copy)]
struct Newest {
    tip: Tip,
    /// The wall-clock time from which its age counts.
    since: Millis,
    history: Option<History>,
}

impl ChainWatch {
    pub fn new(config: &Config) -> Self {
        Self {
            newest: Arc::default(),
            behind_since: Arc::default(),
            stale_after: clock::millis(config.chain.stale_after),
        }
    }

    /// An older checkpoint changes nothing. `history` is the stretch of the past that it is part of.
    pub fn advance(&self, tip: Tip, history: Option<History>) {
        let mut newest = self.newest.write();
        if newest.is_none_or(|known| known.tip.checkpoint < tip.checkpoint) {
            // The ledger tells of checkpoints too, but not of the history that they are part of.
            let history = history.or(newest.and_then(|known| known.history));
            // Silence makes an answer stale even if our clock is slow, or the chain is a stand-in with a clock of its own.
            let since = if tip.source.is_real() { tip.time.min(clock::now()) } else { clock::now() };
            *newest = Some(Newest { tip, since, history });
        }
    }

    pub fn set_behind_since(&self, since: Option<Millis>) {
        *self.behind_since.write() = since;
    }

    pub fn status(&self) -> ChainStatus {
        match *self.newest.read() {
            None => ChainStatus { stale: true, ..ChainStatus::default() },
            Some(Newest { tip, since, history }) => ChainStatus {
                history: history.filter(|history| tip.checkpoint < history.last).map(|History { first, last }| {
                    rimba_api::v1::HistoryProgress {
                        read: (tip.checkpoint + 1).saturating_sub(first),
                        total: (last + 1).saturating_sub(first),
                    }
                }),
                checkpoint: tip.checkpoint,
                checkpoint_time: Some(view::timestamp(tip.time)),
                stale: clock::now() - self.behind_since.read().unwrap_or(since).min(since) > self.stale_after,
                stream: tip.source.into_str().into(),
            },
        }
    }
}
