//! The node's tip, what moves it, and what each stream sends next.

use std::{sync::Arc, time::Duration};

use parking_lot::{Mutex, MutexGuard};
use sui_rpc::proto::sui::rpc::v2 as sui;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::{Chain, Counts, Cut, Faults, Pace, Progress, chain::Body, faults::within};

pub(super) struct Shared {
    state: Mutex<State>,
    pub changed: watch::Sender<()>,
    pub counts: watch::Sender<Counts>,
    pub stop: CancellationToken,
}

pub(super) struct State {
    pub chain: Chain,
    pub faults: Faults,
    /// How many times the streams were cut by hand, and how the last time.
    pub cuts: (u64, Cut),
    pace: Pace,
    tip: u64,
    subscribed: bool,
}

/// One stream's place.
pub(super) struct Cursor {
    after: u64,
    /// Checkpoints up to here are repeats.
    opened_at: u64,
    sent: u64,
    cuts: u64,
}

pub(super) enum Step {
    Send(u64, Arc<sui::Checkpoint>),
    Wait,
    End(Cut),
}

impl Shared {
    pub fn new(chain: Chain, pace: Pace, faults: Faults) -> Self {
        let state = State { chain, faults, cuts: (0, Cut::Clean), pace, tip: 0, subscribed: false };
        Self {
            state: Mutex::new(state),
            changed: watch::Sender::default(),
            counts: watch::Sender::default(),
            stop: CancellationToken::new(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Changes the state and wakes whoever waits on it.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.send_replace(());
        result
    }

    /// Releases each checkpoint of a timed chain when it is due.
    pub async fn keep_time(&self) {
        let Pace::Timed(speed) = self.lock().pace else { return };
        let mut changed = self.changed.subscribe();
        let mut origin = None;
        loop {
            let next = {
                let state = self.lock();
                state.chain.after(state.tip()).filter(|_| state.subscribed)
            };
            let Some((number, time)) = next else {
                let _ = changed.changed().await;
                continue;
            };
            let (started, first_time) = *origin.get_or_insert((Instant::now(), time));
            let due = Duration::from_secs_f64((time - first_time).max(0) as f64 / 1e3 / speed);
            match due.checked_sub(started.elapsed()) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => tokio::task::coop::consume_budget().await,
            }
            self.change(|state| state.release(number));
        }
    }
}

impl State {
    fn tip(&self) -> u64 {
        self.tip.max(self.chain.floor() - 1)
    }

    /// The tip as the node shows it.
    pub fn height(&self) -> u64 {
        self.tip().saturating_sub(self.faults.lag)
    }

    pub fn floor(&self) -> u64 {
        self.chain.floor().max(self.faults.pruned_below)
    }

    pub fn progress(&self) -> Progress {
        let tip = self.tip();
        let (released, total) = match &self.chain.body {
            Body::List(list) => (list.count_through(tip) as u64, Some(list.count_through(u64::MAX) as u64)),
            Body::Simulated(simulated) => (tip + 1 - simulated.first(), None),
        };
        Progress { tip, released, total }
    }

    pub fn release(&mut self, through: u64) {
        self.tip = self.tip.max(through.min(self.chain.last().unwrap_or(u64::MAX)));
        if let Body::Simulated(simulated) = &mut self.chain.body {
            simulated.grow(self.tip);
        }
    }

    pub fn open(&mut self) -> Cursor {
        // Not the height, so that a list that is still empty is streamed from wherever it starts.
        let mut after = self.tip.saturating_sub(self.faults.lag);
        let opened_at = after;
        if std::mem::replace(&mut self.subscribed, true) {
            let before_last = self.chain.last().map_or(u64::MAX, |last| last.saturating_sub(1));
            after = after.max(after.saturating_add(self.faults.skip_on_reconnect).min(before_last));
            after = after.saturating_sub(self.faults.repeat_on_reconnect);
        }
        Cursor { after, opened_at, sent: 0, cuts: self.cuts.0 }
    }

    pub fn step(&mut self, cursor: &mut Cursor) -> Step {
        if cursor.cuts != self.cuts.0 {
            return Step::End(self.cuts.1);
        }
        if let Some((_, how)) = self.faults.cut_every.filter(|(every, _)| cursor.sent >= *every) {
            return Step::End(how);
        }
        while let Some((number, _)) = self.chain.after(cursor.after).filter(|_| !self.faults.silent) {
            if self.pace == Pace::Reader {
                self.release(number.saturating_add(self.faults.lag));
            }
            if number > self.height() {
                break;
            }
            cursor.after = number;
            if let Ok(mut checkpoint) = self.checkpoint(number) {
                if within(&self.faults.stripped_in_streams, number) {
                    strip(&mut checkpoint);
                }
                cursor.sent += u64::from(number > cursor.opened_at);
                return Step::Send(number, checkpoint);
            }
        }
        Step::Wait
    }

    pub fn checkpoint(&self, number: u64) -> Result<Arc<sui::Checkpoint>, Status> {
        if self.chain.has_hole(number) {
            return Err(Status::data_loss(format!("checkpoint {number} was never recorded")));
        }
        let served = (self.floor()..=self.height()).contains(&number) && !within(&self.faults.lost, number);
        let mut checkpoint = served.then(|| self.chain.get(number)).flatten().ok_or_else(|| not_found(number))?;
        if within(&self.faults.stripped, number) {
            strip(&mut checkpoint);
        }
        if let Some((_, bytes)) = self.faults.oversized.filter(|(oversized, _)| *oversized == number)
            && let Some(first) = Arc::make_mut(&mut checkpoint).transactions.first_mut()
        {
            first.digest.get_or_insert_default().push_str(&"1".repeat(bytes));
        }
        Ok(checkpoint)
    }
}

pub(super) fn not_found(number: u64) -> Status {
    Status::not_found(format!("Checkpoint {number} not found"))
}

fn strip(checkpoint: &mut Arc<sui::Checkpoint>) {
    Arc::make_mut(checkpoint).transactions.iter_mut().for_each(|transaction| transaction.balance_changes.clear());
}
