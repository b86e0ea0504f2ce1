//! The leader's part: what the ledger gets next.

use std::{sync::Arc, time::Duration};

use rimba_core::{
    Millis, SECOND,
    input::{Checkpoint, Gap, Input, Request, Tip, Wish},
    labels::{ChainId, Source},
    naturalist::Ask,
    record::{BotForecast, Opened, Record, Refusal},
    round::{Origin, Outcome, RoundId},
    transfer::Sighting,
};
use rimba_ledger::{LedgerEntry, Progress};
use rimba_runtime::{clock, telemetry, trace};
use rimba_streams::{Appended, Entry, Error};
use tokio::time::Instant;
use tracing::{Span, field::Empty};

use super::{Fold, Next, Pending};
use crate::state::State;

/// Steps taken before the fold looks at its streams and its lease again.
const TURN: usize = 1_000;
const RETRY: Duration = Duration::from_millis(200);
/// A checkpoint this far behind waits for no recall.
const CATCHING_UP: Millis = 30 * SECOND;

enum Step {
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
            match self.step() {
                Step::Wait(next) => return Ok(next),
                Step::Finish(progress) => self.finish(progress),
                Step::Write(entries, _spans) => {
                    if !self.commit(entries).await? {
                        return Ok(Next::NewsOr(Instant::now() + RETRY));
                    }
                    // Subscribers get the entries before anything else is decided.
                    tokio::task::yield_now().await;
                    self.fit(true);
                }
            }
        }
        Ok(Next::Nothing)
    }

    /// Appends and applies the entries, and says whether it did. Entries that failed are not tried
    /// again but decided again, so that a call delayed by an outage knows that it is late.
    pub(super) async fn commit(&mut self, entries: Vec<LedgerEntry>) -> Result<bool, Error> {
        let store = &self.replica.context.store;
        let chained = Entry::chain(self.ledger, entries.iter().map(LedgerEntry::encode));
        let input = self.pending.front().map_or(self.finished.input, |pending| pending.position);
        match store.append_decided(self.ledger, &chained, input).await {
            Ok(Appended::Written(_)) => {
                entries.iter().for_each(|entry| self.replica.metrics.wrote(&entry.record));
                self.apply(chained.iter().map(|entry| entry.position).zip(entries).collect());
                self.replica.feed.advance_in_passing(self.ledger);
                return Ok(true);
            }
            Ok(Appended::Conflict(head)) => self.compare(head)?,
            Err(Error::Unavailable(cause)) => self.upkeep.complain(&cause),
            Err(error) => return Err(error),
        }
        Ok(false)
    }

    fn step(&mut self) -> Step {
        let replica = self.replica.clone();
        let state = replica.state.read();
        let front = self.pending.front().map(|pending| &pending.entry.input);
        let tip =
            if let Some(Input::Checkpoint(checkpoint)) = front { Some(checkpoint.tip()) } else { self.finished.tip };
        if let Some((relay, (opened, tip))) = self.relay.as_mut().zip(state.naturalist.opened().zip(tip)) {
            relay.follow(&opened.chain_id);
            if let Some(record) = relay.next_record(&state.naturalist, tip) {
                return self.write(vec![record]);
            }
        }
        let Some(pending) = self.pending.pop_front() else { return Step::Wait(Next::News) };
        let step = match &pending.entry.input {
            Input::Checkpoint(Checkpoint { chain_id, .. }) | Input::Gap(Gap { chain_id, .. })
                if state.naturalist.opened().is_none() =>
            {
                self.open(chain_id)
            }
            Input::Checkpoint(checkpoint) => self.checkpoint(&pending, checkpoint, &state),
            Input::Gap(gap) => self.gap(&pending, gap, &state),
            Input::Request(request) => self.request(&pending, request, &state),
        };
        self.pending.push_front(pending);
        step
    }

    fn write(&self, records: Vec<Record>) -> Step {
        Step::Write(records.into_iter().map(|record| LedgerEntry::new(record, self.finished)).collect(), Vec::new())
    }

    fn open(&self, chain_id: &ChainId) -> Step {
        self.write(vec![Record::Opened(Opened { chain_id: chain_id.clone(), nonce: rand::random() })])
    }

    /// Its entries carry the progress from before it, so a new leader takes it up again and
    /// writes what is left.
    fn checkpoint(&mut self, pending: &Pending, checkpoint: &Checkpoint, state: &State) -> Step {
        let (naturalist, parent) = (&state.naturalist, pending.entry.traceparent.as_str());
        let outcomes = naturalist.resolver().settle(checkpoint);
        if !outcomes.is_empty() {
            let (entries, spans) = self.resolutions(outcomes, self.finished);
            return Step::Write(entries, spans);
        }
        let notes = naturalist.notes_due(checkpoint.time);
        if !notes.is_empty() {
            return self.write(notes);
        }
        let mut uncalled =
            checkpoint.sightings.iter().map(|sighting| (RoundId::new(&sighting.transfer.digest), sighting));
        let Some((round_id, sighting)) = uncalled.find(|(round_id, _)| naturalist.place(round_id).is_none()) else {
            return Step::Finish(Progress { input: pending.position, tip: Some(checkpoint.tip()) });
        };
        let mut just_recalled = false;
        if let Some(relay) = &mut self.relay {
            let species = naturalist.species(sighting, Origin::Sighting, &state.trail);
            let deadline = pending.arrived + self.replica.context.config.walrus.recall_wait;
            if is_catching_up(checkpoint, state) {
                relay.recaller.in_background(species);
            } else if relay.recaller.for_sighting(species, parent) && Instant::now() < deadline {
                return Step::Wait(Next::NewsOr(deadline));
            }
            just_recalled = relay.recaller.answered_since(&species, pending.arrived);
        }
        let now = match checkpoint.source {
            // A replay goes at its reader's pace, so its clock stands at the checkpoint being read.
            Source::Replay => checkpoint.node_time,
            _ => chain_now(checkpoint.tip(), state).max(checkpoint.node_time),
        };
        let ask = Ask {
            round_id,
            origin: Origin::Sighting,
            sighting: sighting.clone(),
            source: checkpoint.source,
            just_recalled,
            now,
            recorded: None,
        };
        call(ask, state, self.finished, 0, parent)
    }

    fn gap(&self, pending: &Pending, gap: &Gap, state: &State) -> Step {
        let progress = Progress { input: pending.position, tip: None };
        let voided = state.naturalist.resolver().void(gap, self.finished.tip.map_or(0, |tip| tip.time));
        let (mut entries, spans) = self.resolutions(voided, self.finished);
        // The gap's own entry keeps the last checkpoint before it; the mark moves past it.
        entries.insert(0, LedgerEntry::new(Record::Gap(gap.clone()), self.finished));
        entries.push(LedgerEntry::new(Record::Mark, progress));
        Step::Write(entries, spans)
    }

    fn request(&self, pending: &Pending, request: &Request, state: &State) -> Step {
        let progress = Progress { input: pending.position, ..self.finished };
        let answer = |record| {
            Step::Write(vec![LedgerEntry { ticket: request.ticket, ..LedgerEntry::new(record, progress) }], Vec::new())
        };
        if state.naturalist.opened().is_none() {
            // Nothing may come before the ledger's first entry. Replicas do not send such requests.
            return Step::Finish(progress);
        }
        let (round_id, tip) = (request.round_id.clone(), self.finished.tip);
        match (&request.wish, tip) {
            (Wish::Track { .. }, _) if state.naturalist.place(&round_id).is_some() => {
                answer(Record::Refused(Refusal::Repeated))
            }
            (Wish::Track { .. }, None) => answer(Record::Refused(Refusal::NoCheckpoint)),
            (Wish::Track { transfer, coin }, Some(tip)) => {
                let sighting = Sighting {
                    transfer: transfer.clone(),
                    coin: coin.clone(),
                    checkpoint: tip.checkpoint,
                    time: tip.time,
                };
                let ask = Ask {
                    round_id,
                    origin: Origin::Tracked,
                    sighting,
                    source: tip.source,
                    just_recalled: false,
                    now: chain_now(tip, state),
                    recorded: None,
                };
                call(ask, state, progress, request.ticket, &pending.entry.traceparent)
            }
            (Wish::Forecast { bot, probability }, tip) => {
                // If our node lags, the bot's may not: on a live chain the wall clock counts too.
                let now = tip.map_or(request.received_at, |tip| {
                    if tip.source.is_real() { tip.time.max(request.received_at) } else { tip.time }
                });
                answer(match state.naturalist.admit_forecast(&round_id, bot, now) {
                    Ok(()) => Record::Forecast(BotForecast { round_id, bot: bot.clone(), probability: *probability }),
                    Err(refusal) => Record::Refused(refusal),
                })
            }
        }
    }

    /// Each resolution starts a trace of its own, linked to its call's.
    fn resolutions(&self, outcomes: Vec<Outcome>, progress: Progress) -> (Vec<LedgerEntry>, Vec<Span>) {
        let resolution = |outcome: Outcome| {
            let span = self.traces.get(&outcome.call_entry).map_or_else(Span::none, |call| {
                let span = tracing::info_span!(parent: None, "resolve", round_id = %outcome.round_id, state = outcome.answer.as_str(), trace_id = Empty);
                trace::link(&span, call);
                trace::adopt(span, "")
            });
            span.in_scope(
                || tracing::debug!(round_id = %outcome.round_id, state = outcome.answer.as_str(), "resolved"),
            );
            (
                LedgerEntry { traceparent: traceparent(&span), ..LedgerEntry::new(Record::Outcome(outcome), progress) },
                span,
            )
        };
        outcomes.into_iter().map(resolution).unzip()
    }
}

fn call(ask: Ask, state: &State, progress: Progress, ticket: u64, parent: &str) -> Step {
    if !state.can_call() {
        return Step::Wait(Next::News);
    }
    let span = match telemetry::is_exporting() {
        true => {
            trace::adopt(tracing::info_span!(parent: None, "call", round_id = %ask.round_id, trace_id = Empty), parent)
        }
        false => Span::none(),
    };
    let Some(call) = state.call(ask) else { return Step::Wait(Next::News) };
    span.in_scope(|| {
        let near_misses = &call.vote.neighbours.near_misses;
        tracing::debug!(round_id = %call.round_id, probability = call.blend.probability.get(), ?near_misses, "called");
    });
    let entry = LedgerEntry { record: Record::Call(Arc::new(call)), progress, ticket, traceparent: traceparent(&span) };
    Step::Write(vec![entry], vec![span])
}

fn traceparent(span: &Span) -> String {
    if span.is_none() { String::new() } else { trace::traceparent(span) }
}

/// The wall clock, or a stand-in chain's own: the newest checkpoint that has been read.
fn chain_now(at: Tip, state: &State) -> Millis {
    if at.source.is_real() { clock::now() } else { state.tip.map_or(at.time, |newest| newest.time) }
}

pub(super) fn is_catching_up(checkpoint: &Checkpoint, state: &State) -> bool {
    chain_now(checkpoint.tip(), state) - checkpoint.time > CATCHING_UP
}
