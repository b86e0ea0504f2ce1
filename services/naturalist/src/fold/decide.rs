//! The leader's part: what the ledger gets next.

use std::{sync::Arc, time::Duration};

use rimba_core::{
    Millis, SECOND,
    chain::{BotAction, Checkpoint, Gap, Input, Request, Tip},
    naturalist::{CallInput, Step},
    rounds::{BotForecast, ChainId, Opened, Origin, Record, Refusal, Source},
};
use rimba_ledger::{LedgerEntry, Progress, follow::complain};
use rimba_runtime::{
    clock,
    observe::{telemetry, trace},
};
use rimba_streams::{Appended, Entry, Error};
use tokio::time::Instant;
use tracing::{Span, field::Empty};

use super::{Fold, Next, Pending};
use crate::state::State;

/// Actions taken before the fold looks at its streams and its lease again.
const TURN: usize = 1_000;
const RETRY: Duration = Duration::from_millis(200);
/// A checkpoint this far behind waits for no recall.
const CATCHING_UP: Millis = 30 * SECOND;

enum Action {
    /// The spans end once the entries are in the store.
    Write(Vec<LedgerEntry>, Vec<Span>),
    Finish(Progress),
    Wait(Next),
}

impl Fold<'_> {
    pub(super) async fn lead(&mut self) -> Result<Next, Error> {
        for _ in 0..TURN {
            if self.ledger.index < self.ledger_end {
                return Ok(Next::News);
            }
            let (entries, _spans) = match self.next_action() {
                Action::Write(entries, spans) => (entries, spans),
                Action::Wait(next) => return Ok(next),
                Action::Finish(progress) => {
                    self.finish(progress);
                    continue;
                }
            };
            if !self.commit(entries).await? {
                return Ok(Next::NewsOr(Instant::now() + RETRY));
            }
            self.fit();
        }
        Ok(Next::Nothing)
    }

    /// Appends entries, and says whether it did. After a failure they are decided again, so that a
    /// call delayed by an outage knows that it is late.
    pub(super) async fn commit(&mut self, entries: Vec<LedgerEntry>) -> Result<bool, Error> {
        let chained = Entry::chain(self.ledger, entries.iter().map(LedgerEntry::encode));
        let input = self.pending.front().map_or(self.finished.input, |pending| pending.position);
        match self.replica.context.store.append_decided(self.ledger, &chained, input).await {
            Ok(Appended::Written(_)) => {
                entries.iter().for_each(|entry| self.replica.metrics.wrote(&entry.record));
                self.apply(chained.iter().map(|entry| entry.position).zip(entries));
                return Ok(true);
            }
            Ok(Appended::Conflict(head)) => self.compare(head)?,
            Err(Error::Unavailable(cause)) => complain(&mut self.complaints, &cause),
            Err(error) => return Err(error),
        }
        Ok(false)
    }

    fn next_action(&mut self) -> Action {
        let state = self.replica.state.read();
        let front = self.pending.front().map(|pending| &pending.entry.input);
        let tip =
            if let Some(Input::Checkpoint(checkpoint)) = front { Some(checkpoint.tip()) } else { self.finished.tip };
        if let Some((worker, (opened, tip))) = self.worker.as_mut().zip(state.naturalist.opened().zip(tip)) {
            worker.follow(&opened.chain_id);
            if let Some(record) = worker.next_record(&state.naturalist, tip) {
                return self.write(vec![record]);
            }
        }
        let Some(pending) = self.pending.pop_front() else { return Action::Wait(Next::News) };
        let action = match &pending.entry.input {
            Input::Checkpoint(first) if state.naturalist.opened().is_none() => {
                self.open(&first.chain_id, first.thresholds)
            }
            Input::Gap(gap) if state.naturalist.opened().is_none() => self.open(&gap.chain_id, 0),
            Input::Checkpoint(checkpoint) => self.checkpoint(&pending, checkpoint, &state),
            Input::Gap(gap) => self.gap(&pending, gap, &state),
            Input::Request(request) => self.request(&pending, request, &state),
        };
        self.pending.push_front(pending);
        action
    }

    fn open(&self, chain_id: &ChainId, thresholds: u64) -> Action {
        self.write(vec![Record::Opened(Opened {
            chain_id: chain_id.clone(),
            nonce: rand::random(),
            thresholds,
            starter: self.replica.starter.clone(),
        })])
    }

    /// Entries written for a checkpoint record the previous input as finished. If the leader dies
    /// midway, its successor processes this checkpoint again and writes only the missing entries.
    fn checkpoint(&mut self, pending: &Pending, checkpoint: &Checkpoint, state: &State) -> Action {
        let (naturalist, parent) = (&state.naturalist, pending.entry.traceparent.as_str());
        let mut input = match naturalist.step(checkpoint) {
            Step::Write(records) => return self.write(records),
            Step::Call(input) => *input,
            Step::Done => return Action::Finish(Progress { input: pending.position, tip: Some(checkpoint.tip()) }),
        };
        if let Some(worker) = &mut self.worker {
            let species = naturalist.species(&input.sighting, Origin::Sighting, &state.recent);
            let deadline = pending.arrived + self.replica.context.config.walrus.recall_wait;
            if is_catching_up(checkpoint, state) {
                worker.recaller.in_background(species);
            } else if worker.recaller.for_sighting(species, parent)
                && Instant::now() < deadline
                && naturalist.vote(&species).abstention().is_some()
            {
                // Otherwise the notes at hand suffice, and the recall goes on behind the call.
                return Action::Wait(Next::NewsOr(deadline));
            }
            input.just_recalled = worker.recaller.answered_since(&species, pending.arrived);
        }
        input.now = match checkpoint.source {
            // A replay goes at its reader's pace, so its clock stands at the checkpoint being read.
            Source::Replay => checkpoint.node_time,
            _ => chain_now(checkpoint.tip(), state).max(checkpoint.node_time),
        };
        self.call(input, state, self.finished, 0, parent)
    }

    fn gap(&self, pending: &Pending, gap: &Gap, state: &State) -> Action {
        let (mut entries, spans) = self.entries(state.naturalist.gap(gap, self.finished.tip));
        // The gap's own entries record the last checkpoint before it. The mark then moves past the gap.
        entries.push(LedgerEntry::new(Record::Mark, Progress { input: pending.position, tip: None }));
        Action::Write(entries, spans)
    }

    fn request(&self, pending: &Pending, request: &Request, state: &State) -> Action {
        let progress = Progress { input: pending.position, ..self.finished };
        let answer = |record| {
            let entry = LedgerEntry { ticket: request.ticket, ..LedgerEntry::new(record, progress) };
            Action::Write(vec![entry], Vec::new())
        };
        if state.naturalist.opened().is_none() {
            // Nothing may come before the ledger's first entry. Replicas do not send such requests.
            return Action::Finish(progress);
        }
        let (round_id, tip) = (request.round_id.clone(), self.finished.tip);
        match (&request.action, tip) {
            (BotAction::Track { .. }, _) if state.naturalist.place(&round_id).is_some() => {
                answer(Record::Refused(Refusal::Repeated))
            }
            (BotAction::Track { .. }, None) => answer(Record::Refused(Refusal::NoCheckpoint)),
            (BotAction::Track { transfer, coin }, Some(tip)) => {
                let described = CallInput::described(transfer.clone(), coin.clone(), tip);
                let input = CallInput { round_id, origin: Origin::Tracked, now: chain_now(tip, state), ..described };
                self.call(input, state, progress, request.ticket, &pending.entry.traceparent)
            }
            (BotAction::Forecast { entrant, probability }, tip) => {
                // If our node lags, the bot's may not: on a live chain the wall clock counts too.
                let now = tip.map_or(request.received_at, |tip| {
                    if tip.source.is_real() { tip.time.max(request.received_at) } else { tip.time }
                });
                answer(match state.naturalist.admit_forecast(&round_id, entrant, now) {
                    Ok(()) => {
                        Record::Forecast(BotForecast { round_id, entrant: entrant.clone(), probability: *probability })
                    }
                    Err(refusal) => Record::Refused(refusal),
                })
            }
        }
    }

    fn write(&self, records: Vec<Record>) -> Action {
        let (entries, spans) = self.entries(records);
        Action::Write(entries, spans)
    }

    /// Each outcome starts a trace of its own, linked to its call's.
    fn entries(&self, records: Vec<Record>) -> (Vec<LedgerEntry>, Vec<Span>) {
        let entry = |record: Record| {
            let Record::Outcome(outcome) = &record else {
                return (LedgerEntry::new(record, self.finished), Span::none());
            };
            let (round_id, state) = (&outcome.round_id, outcome.answer.into_str());
            let span = self.traces.get(&outcome.call_entry).map_or_else(Span::none, |call| {
                let span = tracing::info_span!(parent: None, "resolve", %round_id, state, trace_id = Empty);
                trace::link(&span, call);
                trace::adopt(span, "")
            });
            span.in_scope(|| tracing::debug!(%round_id, state, "resolved"));
            (LedgerEntry { traceparent: traceparent(&span), ..LedgerEntry::new(record, self.finished) }, span)
        };
        records.into_iter().map(entry).unzip()
    }

    fn call(&self, input: CallInput, state: &State, progress: Progress, ticket: u64, parent: &str) -> Action {
        if !state.can_call() {
            return Action::Wait(Next::News);
        }
        let span = if telemetry::is_exporting() {
            let span = tracing::info_span!(parent: None, "call", round_id = %input.round_id, trace_id = Empty);
            trace::adopt(span, parent)
        } else {
            Span::none()
        };
        let Some(mut call) = state.call(input.named_by(&self.replica.context.names.now())) else {
            return Action::Wait(Next::News);
        };
        if let Some(distances) = self.worker.as_ref().and_then(|worker| worker.distances.get(&call.species)) {
            call.vote.note_embeddings(distances);
        }
        span.in_scope(|| {
            let near_misses = &call.vote.neighbours.near_misses;
            tracing::debug!(round_id = %call.round_id, probability = call.probability(), ?near_misses, "called");
        });
        let entry =
            LedgerEntry { record: Record::Call(Arc::new(call)), progress, ticket, traceparent: traceparent(&span) };
        Action::Write(vec![entry], vec![span])
    }
}

fn traceparent(span: &Span) -> String {
    if span.is_none() { String::new() } else { trace::traceparent(span) }
}

/// The wall clock, or a stand-in chain's own: the newest checkpoint that has been read.
fn chain_now(at: Tip, state: &State) -> Millis {
    if at.source.is_real() { clock::now() } else { state.tip.map_or(at.time, |newest| newest.time) }
}

pub(super) fn is_catching_up(checkpoint: &Checkpoint, state: &State) -> bool {
    checkpoint.history.is_some() || chain_now(checkpoint.tip(), state) - checkpoint.time > CATCHING_UP
}
