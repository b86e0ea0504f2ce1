//! Runs the forecasters over recorded rounds. An outcome becomes known at its own checkpoint,
//! before that checkpoint's new rounds open, and never sooner.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Invalid, Millis,
    chain::{Coins, Sighting, Transfer},
    forecast::Starter,
    naturalist::{CallInput, Happenings},
    offline::{CsvClock, CsvRound, Runner},
    rounds::{Answer, Call, ChainId, Opened, Outcome, Record, Resolver, RoundId},
    rules::Rules,
};

/// One call for each row, in the rows' order. Each question is learned on its own.
pub fn run(
    rows: &[CsvRound],
    rules: &Rules,
    starter: Option<&Arc<Starter>>,
    mut progress: impl FnMut(),
) -> Result<Vec<Arc<Call>>, Invalid> {
    let mut by_question: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        by_question.entry(&row.question).or_default().push(position);
    }
    let mut calls = BTreeMap::new();
    for (question, mut positions) in by_question {
        positions.sort_by_key(|position| rows[*position].checkpoint);
        let clock = CsvClock::new(positions.iter().map(|position| &rows[*position]));
        let mut backtest =
            Backtest::new(Rules { question: question.clone(), ..rules.clone() }, starter.cloned(), clock);
        for position in positions {
            let input = backtest.advance(&rows[position])?;
            calls.insert(position, backtest.call(&rows[position], input));
            backtest.runner.written.clear();
            progress();
        }
    }
    Ok(calls.into_values().collect())
}

/// A checkpoint as a file records it. A file has no checkpoint times, so its outcomes are taken as
/// it gives them and are not derived again.
struct Recorded {
    time: Millis,
    outcomes: Vec<Outcome>,
    sighting: Option<CallInput>,
}

impl Happenings for Recorded {
    fn time(&self) -> Millis {
        self.time
    }

    fn outcomes(&self, open: &Resolver, _: &Coins) -> Vec<Outcome> {
        self.outcomes.iter().filter(|outcome| open.get(outcome.call_entry).is_some()).cloned().collect()
    }

    fn thresholds(&self) -> u64 {
        0
    }

    fn uncalled(&self, is_called: impl Fn(&RoundId) -> bool) -> Option<(usize, CallInput)> {
        Some((0, self.sighting.clone().filter(|input| !is_called(&input.round_id))?))
    }
}

/// A backtest one row at a time, for a caller that puts a relayer between writing and voting.
/// Rows come in checkpoint order: for each, [`Self::advance`] and then [`Self::call`].
pub struct Backtest {
    pub runner: Runner,
    clock: CsvClock,
    /// Outcomes that are not known yet, by checkpoint and then by call.
    future: BTreeMap<(u64, u64), (Outcome, Transfer)>,
    /// The newest checkpoint's transfers, which join the recent ones once it is over.
    current: (u64, Vec<Transfer>),
}

impl Backtest {
    pub fn new(rules: Rules, starter: Option<Arc<Starter>>, clock: CsvClock) -> Self {
        let mut runner = Runner::new(rules);
        runner.write(Record::Opened(Opened { chain_id: ChainId(String::new()), nonce: 0, thresholds: 0, starter }));
        Self { runner, clock, future: BTreeMap::new(), current: (0, Vec::new()) }
    }

    /// Goes through the checkpoints up to the row's, and returns the input of the row's call.
    pub fn advance(&mut self, row: &CsvRound) -> Result<CallInput, Invalid> {
        while let Some(earlier) = self.future.keys().next().map(|(due, _)| *due).filter(|due| *due < row.checkpoint) {
            let checkpoint = self.enter(earlier);
            self.runner.run(&checkpoint);
        }
        let refused = |problem: &dyn std::fmt::Display| {
            Invalid::new(row.round_id.as_str(), format_args!("cannot be forecast: {problem}"))
        };
        let sighting = row.sighting(&self.runner.naturalist.rules().coins);
        let sighting = sighting.map_err(|cause| refused(&format_args!("coin_type {cause}")))?;
        let mut checkpoint = self.enter(row.checkpoint);
        checkpoint.sighting = Some(CallInput {
            round_id: row.round_id.clone(),
            just_recalled: true,
            named_hub: row.named_hub,
            recorded: Some((row.species, row.seen_before)),
            ..CallInput::sighted(
                Sighting { time: self.clock.steady_time(row.checkpoint), ..sighting },
                row.labels.stream,
            )
        });
        self.runner.until_call(&checkpoint).ok_or_else(|| refused(&"an earlier row has the same round_id"))
    }

    pub fn call(&mut self, row: &CsvRound, input: CallInput) -> Arc<Call> {
        let call = self.runner.call(input);
        self.current.1.retain(|known| known.sender != row.transfer.sender || !known.recipients.is_empty());
        self.current.1.push(row.transfer.clone());
        if let Some(outcome) =
            self.runner.naturalist.place(&row.round_id).and_then(|place| row.outcome(place.call(), &self.clock))
        {
            self.future.insert((outcome.checkpoint, outcome.call_entry), (outcome, row.transfer.clone()));
        }
        call
    }

    /// Makes `number` the newest checkpoint, and takes the outcomes that it decided.
    fn enter(&mut self, number: u64) -> Recorded {
        let time = self.clock.time(number);
        if self.current.0 < number {
            let (ended, transfers) = std::mem::replace(&mut self.current, (number, Vec::new()));
            self.runner.recent.observe(ended, self.clock.steady_time(ended), &transfers);
            self.runner.recent.advance_to(self.clock.steady_time(number));
        }
        let mut outcomes = Vec::new();
        for (_, (outcome, transfer)) in self.future.extract_if(..=(number, u64::MAX), |_, _| true) {
            // A YES proves a move that the file may not list, of unknown size and recipient.
            if outcome.answer == Answer::Yes && !self.current.1.iter().any(|known| known.sender == transfer.sender) {
                self.current.1.push(Transfer { amount: 1, recipients: Vec::new(), ..transfer });
            }
            outcomes.push(outcome);
        }
        Recorded { time, outcomes, sighting: None }
    }
}
