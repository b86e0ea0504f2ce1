//! The one task that changes a replica's state.
//!
//! Leader or not, a replica changes only by applying the ledger's entries. The leader decides the
//! next entries from that state and appends them if the ledger has not moved, so any replica can
//! take over at any moment.

mod absorb;
mod decide;
mod fit;
mod repair;
mod start;
mod upkeep;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashMap;
use futures::{StreamExt, future::OptionFuture};
use rimba_core::{Millis, chain::Input, forecast::Model, naturalist::Happenings};
use rimba_ledger::{InputEntry, Progress, follow, snapshot::Snapshots, throttle::Throttle};
use rimba_runtime::clock;
use rimba_streams::{Error, Position, Stream};
use tokio::{
    sync::{oneshot, watch},
    time::{Instant, MissedTickBehavior, interval, sleep_until},
};

pub use self::start::{SNAPSHOT_LAYOUT, snapshots};
use crate::{state::Replica, walrus::WalrusWorker};

/// Inputs held for a leader that is behind. Beyond this they wait in the store.
const MAX_PENDING: usize = 20_000;
const TICK: Duration = Duration::from_millis(250);

/// An input that the ledger is not finished with.
struct Pending {
    position: Position,
    entry: InputEntry,
    arrived: Instant,
}

/// What the leader needs before it can write more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Next {
    Nothing,
    /// Any news: an entry, a model or an answer from Walrus.
    News,
    NewsOr(Instant),
}

struct Fold<'a> {
    replica: &'a Arc<Replica>,
    worker: Option<&'a mut WalrusWorker>,
    snapshots: Snapshots,
    snapshot_at: u64,
    /// The last entry that is applied.
    ledger: Position,
    /// The ledger is known to be this long, and nothing may be decided from less.
    ledger_end: u64,
    /// The progress on the last ledger entry.
    recorded: Progress,
    /// The same or further: inputs that add nothing to the ledger are finished without an entry.
    finished: Progress,
    /// The last input read.
    read: u64,
    /// Ready once this input is read.
    ready_at: u64,
    pending: VecDeque<Pending>,
    /// A checkpoint's time and entry number for each minute of the sightings stream, for trimming.
    minutes: VecDeque<(Millis, u64)>,
    /// The trace of each open round's call, by its entry number.
    traces: HashMap<u64, String>,
    fitting: Option<oneshot::Receiver<Model>>,
    /// Paces the recording of progress, and trimming.
    marks: Throttle,
    measures: Throttle,
    complaints: Throttle,
}

/// Runs until an entry cannot be read.
pub(crate) async fn run(
    replica: Arc<Replica>,
    mut leading: watch::Receiver<bool>,
    mut worker: Option<WalrusWorker>,
) -> Error {
    let follow = async {
        loop {
            let ended = match Fold::start(&replica, worker.as_mut()).await {
                Ok(fold) => fold.follow(&mut leading).await,
                Err(error) => Err(error),
            };
            match ended {
                Err(error @ Error::Diverged { .. }) => tracing::warn!("{error}; rebuilding from the store"),
                Err(error) => return error,
            }
            replica.gate.close("rebuilding");
            tokio::time::sleep(TICK).await;
        }
    };
    tokio::select! {
        error = follow => error,
        never = replica.feed.keep_book() => match never {},
    }
}

impl Fold<'_> {
    async fn follow(mut self, leading: &mut watch::Receiver<bool>) -> Result<std::convert::Infallible, Error> {
        let store = &self.replica.context.store;
        let mut ledger = None;
        let mut inputs = Box::pin(follow::batches(store, Stream::Sightings, None));
        let mut tick = interval(TICK);
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let leads = *leading.borrow_and_update();
            self.report_backlog();
            self.repair(leads).await?;
            self.fit();
            ledger.take_if(|_| self.is_sole_writer(leads));
            let next = if leads { self.lead().await? } else { Next::News };
            if !self.is_sole_writer(leads) && ledger.is_none() {
                ledger = Some(Box::pin(follow::batches(store, Stream::Rounds, Some(self.ledger))));
            }
            self.report_backlog();
            self.report();
            let wake = if let Next::NewsOr(time) = next { Some(sleep_until(time)) } else { None };
            tokio::select! {
                Some(Some(batch)) = OptionFuture::from(ledger.as_mut().map(StreamExt::next)) => self.absorb_ledger(batch?)?,
                Some(batch) = inputs.next(), if self.pending.len() < MAX_PENDING => self.absorb_inputs(batch?, leads)?,
                Some(fitted) = OptionFuture::from(self.fitting.as_mut()) => {
                    self.fitted(fitted.map_err(|panic| Error::Refused(format!("a model could not be fitted: {panic}")))?);
                }
                Some(()) = OptionFuture::from(self.worker.as_mut().map(|worker| worker.news(leads))) => {}
                Ok(()) = leading.changed() => {}
                _ = tick.tick() => self.keep_up(leads).await?,
                Some(()) = OptionFuture::from(wake) => {}
                () = tokio::task::yield_now(), if next == Next::Nothing => {}
            }
        }
    }

    /// A leader that has the whole ledger does not read its own entries back. An append that is
    /// refused, or its look at the ledger's end each tick, tells it of any that are not its own.
    fn is_sole_writer(&self, leads: bool) -> bool {
        leads && self.ledger.index >= self.ledger_end
    }

    /// Takes note that the store's ledger ends at `head`.
    fn compare(&mut self, head: Position) -> Result<(), Error> {
        if head.index <= self.ledger.index && head != self.ledger {
            return Err(Error::Diverged { stream: Stream::Rounds, position: self.ledger });
        }
        self.ledger_end = head.index;
        Ok(())
    }

    /// Says how long the oldest sighting with no call has waited, whoever leads.
    fn report_backlog(&self) {
        let state = self.replica.state.read();
        let is_uncalled = |pending: &&Pending| {
            let Input::Checkpoint(checkpoint) = &pending.entry.input else { return false };
            checkpoint.uncalled(|round_id| state.naturalist.place(round_id).is_some()).is_some()
        };
        let waited = self.pending.iter().find(is_uncalled).map(|pending| pending.arrived.elapsed());
        self.replica.chain.set_behind_since(waited.map(|waited| clock::now() - clock::millis(waited)));
        self.replica.metrics.call_lag.set(waited.unwrap_or_default().as_secs().cast_signed());
    }

    /// A replica that is ready stays so until it must rebuild: a lag makes answers stale instead.
    fn report(&self) {
        let gate = &self.replica.gate;
        if gate.is_open() {
        } else if self.read < self.ready_at {
            gate.close(format!("reading {}, at entry {} of {}", Stream::Sightings, self.read, self.ready_at));
        } else if self.replica.state.read().can_call() {
            gate.open();
        } else {
            gate.close("fitting its model");
        }
    }
}
