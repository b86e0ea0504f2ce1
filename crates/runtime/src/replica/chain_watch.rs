//! The newest checkpoint that a replica knows, which every response reports.

use std::sync::Arc;

use parking_lot::RwLock;
use rimba_api::v1::ChainStatus;
use rimba_core::{Millis, chain::Tip};
use rimba_ledger::view;

use crate::{Config, clock};

#[derive(Clone)]
pub struct ChainWatch {
    /// With the wall-clock time from which its age counts.
    newest: Arc<RwLock<Option<(Tip, Millis)>>>,
    stale_after: Millis,
}

impl ChainWatch {
    pub fn new(config: &Config) -> Self {
        Self { newest: Arc::default(), stale_after: clock::millis(config.chain.stale_after) }
    }

    /// An older checkpoint changes nothing.
    pub fn advance(&self, tip: Tip) {
        let mut newest = self.newest.write();
        if newest.is_none_or(|(known, _)| known.checkpoint < tip.checkpoint) {
            // A stand-in's clock is not the wall's, so there only silence makes an answer stale.
            *newest = Some((tip, if tip.source.is_real() { tip.time } else { clock::now() }));
        }
    }

    pub fn tip(&self) -> Option<Tip> {
        self.newest.read().map(|(tip, _)| tip)
    }

    pub fn status(&self) -> ChainStatus {
        match *self.newest.read() {
            None => ChainStatus { stale: true, ..ChainStatus::default() },
            Some((tip, since)) => ChainStatus {
                checkpoint: tip.checkpoint,
                checkpoint_time: Some(view::timestamp(tip.time)),
                stale: clock::now() - since > self.stale_after,
                stream: tip.source.as_str().into(),
            },
        }
    }
}
