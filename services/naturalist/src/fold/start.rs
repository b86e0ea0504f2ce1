//! Builds the state from the store: at a start, and again whenever the store lost its tail.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures::StreamExt;
use rimba_core::{naturalist::Naturalist, rules::Rules};
use rimba_ledger::{Progress, follow::patiently, snapshot::Snapshots, throttle::Throttle};
use rimba_streams::{Error, Position, Store, Stream};

use super::Fold;
use crate::{
    state::{Replica, State},
    walrus::WalrusWorker,
};

/// Raise it when a type in [`Naturalist`] or the meaning of its fold changes.
pub const SNAPSHOT_LAYOUT: u32 = 9;

/// Each holds a [`Naturalist`] and the [`Progress`] on its last entry.
pub fn snapshots(store: &Store, rules: &Rules) -> Snapshots {
    Snapshots::new(store, "naturalist", &(SNAPSHOT_LAYOUT, rules))
}

impl<'a> Fold<'a> {
    pub(super) async fn start(
        replica: &'a Arc<Replica>,
        mut worker: Option<&'a mut WalrusWorker>,
    ) -> Result<Self, Error> {
        replica.gate.close(format!("reading {}", Stream::Rounds));
        replica.feed.reset(Position::START);
        replica.finished_time.store(0, Ordering::Release);
        *replica.state.write() = State::fresh(&replica.rules, replica.starter.clone());
        if let Some(worker) = &mut worker {
            worker.forget();
        }
        let store = &replica.context.store;
        replica.needs_repair.store(true, Ordering::Relaxed);
        let snapshots = snapshots(store, &replica.rules);
        let (mut ledger, mut progress) = (Position::START, Progress::default());
        if let Some((position, (naturalist, recorded))) = patiently(|| snapshots.load()).await? {
            replica.feed.remember(Naturalist::coins(&naturalist));
            *replica.state.write() = State::new(naturalist);
            replica.feed.reset(position);
            (ledger, progress) = (position, recorded);
            replica.finished_time.store(progress.tip.map_or(0, |tip| tip.time), Ordering::Release);
        }
        replica.feed.open_book(ledger).await?;
        let mut fold = Self {
            replica,
            worker,
            snapshots,
            snapshot_at: ledger.index,
            ledger,
            ledger_end: 0,
            recorded: progress,
            finished: progress,
            read: 0,
            ready_at: 0,
            pending: Default::default(),
            minutes: Default::default(),
            traces: Default::default(),
            fitting: None,
            marks: Throttle::later(Duration::from_secs(60)),
            measures: Throttle::new(Duration::from_secs(2)),
            complaints: Throttle::for_warnings(),
        };
        // A leader may trim the inputs while we read, but only after it records its progress.
        loop {
            fold.read_ledger().await?;
            if patiently(|| store.holds(Stream::Sightings, fold.recorded.input)).await? {
                break;
            }
            if patiently(|| store.head(Stream::Rounds)).await? == fold.ledger {
                let cause = "the ledger goes on from it, but the store does not hold it. Restore both streams with `rimba import`";
                return Err(Error::Damaged {
                    stream: Stream::Sightings,
                    index: fold.recorded.input.index,
                    cause: cause.into(),
                });
            }
        }
        let oldest =
            patiently(|| store.read(Stream::Sightings, 0, 1)).await?.pop().map_or(1, |entry| entry.position.index);
        if oldest > 1 && patiently(|| store.head(Stream::Rounds)).await? == Position::START {
            return Err(Error::Refused(format!(
                "{} is gone, but {} is still here. Empty the store, and then restore it with `rimba import` or start anew",
                Stream::Rounds,
                Stream::Sightings
            )));
        }
        fold.ready_at = patiently(|| store.head(Stream::Sightings)).await?.index;
        Ok(fold)
    }

    async fn read_ledger(&mut self) -> Result<(), Error> {
        let store = &self.replica.context.store;
        let end = patiently(|| store.head(Stream::Rounds)).await?;
        if !patiently(|| store.holds(Stream::Rounds, self.ledger)).await? {
            return Err(Error::Diverged { stream: Stream::Rounds, position: self.ledger });
        }
        let mut batches = Box::pin(rimba_ledger::follow::batches(store, Stream::Rounds, Some(self.ledger)));
        while self.ledger.index < end.index
            && let Some(batch) = batches.next().await.transpose()?.filter(|batch| !batch.is_empty())
        {
            self.absorb_ledger(batch)?;
            let reason = format!("reading {}, at entry {} of {}", Stream::Rounds, self.ledger.index, end.index);
            self.replica.gate.close(reason);
        }
        Ok(())
    }
}
