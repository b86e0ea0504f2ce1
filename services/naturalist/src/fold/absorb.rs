//! Takes entries of both streams into the state.

use std::sync::atomic::Ordering;

use rimba_core::{
    MINUTE,
    chain::Input,
    rounds::{Origin, Record},
};
use rimba_ledger::{InputEntry, LedgerEntry, Progress};
use rimba_streams::{Entry, Error, Position, Stream};
use tokio::time::Instant;

use super::{Fold, Pending};

impl Fold<'_> {
    pub(super) fn absorb_ledger(&mut self, batch: Vec<Entry>) -> Result<(), Error> {
        if batch.is_empty() {
            // The entries that we were waiting for are not coming: the store lost them.
            self.ledger_end = 0;
        }
        self.apply(LedgerEntry::decode_all(&batch)?);
        Ok(())
    }

    /// Takes in entries that are in the store, and tells those who wait for them.
    pub(super) fn apply(&mut self, entries: impl IntoIterator<Item = (Position, LedgerEntry)>) {
        let mut state = self.replica.state.write();
        for (position, entry) in entries {
            self.replica.feed.push(position, &entry, |call| Some(state.naturalist.resolver().get(call)?.call.clone()));
            state.naturalist.apply(position.index, &entry.record, entry.progress.tip);
            match &entry.record {
                Record::Call(_) if !entry.traceparent.is_empty() => {
                    self.traces.insert(position.index, entry.traceparent);
                }
                Record::Outcome(outcome) => _ = self.traces.remove(&outcome.call_entry),
                _ => {}
            }
            if entry.ticket != 0
                && let Some(waiting) = self.replica.tickets.lock().remove(&entry.ticket)
            {
                _ = waiting.send(entry.record);
            }
            (self.ledger, self.recorded) = (position, entry.progress);
        }
        drop(state);
        self.finish(self.recorded);
        self.replica.feed.advance(self.ledger);
    }

    /// Lets go of the inputs up to `progress`.
    pub(super) fn finish(&mut self, progress: Progress) {
        if progress.input.index > self.finished.input.index {
            self.finished = progress;
            self.replica.finished_time.fetch_max(progress.tip.map_or(0, |tip| tip.time), Ordering::Release);
            while self.pending.pop_front_if(|pending| pending.position.index <= progress.input.index).is_some() {}
        }
    }

    pub(super) fn absorb_inputs(&mut self, batch: Vec<Entry>, leads: bool) -> Result<(), Error> {
        let Some((first, last)) = batch.first().zip(batch.last()) else {
            self.ready_at = 0;
            return Ok(());
        };
        if first.position.index > self.read.max(self.finished.input.index) + 1 {
            return Err(Error::Diverged { stream: Stream::Sightings, position: self.finished.input });
        }
        let decoded = batch.iter().map(InputEntry::decode).collect::<Result<Vec<_>, _>>()?;
        let (arrived, held) = (Instant::now(), self.pending.len());
        let mut history = None;
        let mut state = self.replica.state.write();
        for (position, entry) in batch.iter().map(|entry| entry.position).zip(decoded) {
            match &entry.input {
                Input::Checkpoint(checkpoint) => {
                    state.recent.take_in(checkpoint);
                    state.tip = Some(checkpoint.tip());
                    history = checkpoint.history;
                    if self.minutes.back().is_none_or(|(time, _)| checkpoint.time >= time + MINUTE) {
                        self.minutes.push_back((checkpoint.time, position.index));
                    }
                }
                Input::Gap(_) => state.recent.interrupt(),
                Input::Request(_) => {}
            }
            if position.index > self.finished.input.index {
                self.pending.push_back(Pending { position, entry, arrived });
            }
        }
        if let Some(finished) = self.finished.tip {
            state.recent.advance_to(finished.time);
        }
        if let Some(tip) = state.tip {
            self.replica.chain.advance(tip, history);
        }
        drop(state);
        self.read = last.position.index;
        if leads {
            self.recall_ahead(held);
        }
        Ok(())
    }

    /// Starts the recalls of new sightings at once, so that a burst's run side by side. An earlier
    /// sighting may yet change one's species, which then gets its own recall when its turn comes.
    fn recall_ahead(&mut self, from: usize) {
        let Some(worker) = &mut self.worker else { return };
        let state = self.replica.state.read();
        for pending in self.pending.range(from..) {
            let Input::Checkpoint(checkpoint) = &pending.entry.input else { continue };
            worker.follow(&checkpoint.chain_id);
            for sighting in checkpoint.sightings.iter().filter(|_| !super::decide::is_catching_up(checkpoint, &state)) {
                worker.recaller.for_sighting(
                    state.naturalist.species(sighting, Origin::Sighting, &state.recent),
                    &pending.entry.traceparent,
                );
            }
        }
    }
}
