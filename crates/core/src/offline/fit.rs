//! Fits a starter model on a file's rounds.
//!
//! A starter must work while wallet history is still empty, and go on working as that fills. So
//! the file is forecast again from many fresh starts, and the trees learn from all of those calls.

use std::sync::Arc;

use super::grading;
use crate::{
    Invalid,
    forecast::Starter,
    offline::{Backtest, CsvClock, CsvRound},
    rounds::{Answer, Call, Chance},
    rules::Rules,
};

/// A starter learns from the file's newest rounds, up to this many.
const MOST_ROUNDS: usize = 16_384;
const LEAST_ROUNDS: usize = 200;
/// A fresh ledger starts every so many rounds, and runs for each of these counts of rounds in turn.
const START_EVERY: usize = 250;
const LENGTHS: [usize; 4] = [500, 500, 500, 2_500];

/// A pure function of its arguments. Only the rounds of the question in `rules` count.
pub fn starter(rows: &[CsvRound], rules: &Rules, mut progress: impl FnMut(usize, usize)) -> Result<Starter, String> {
    let mut rows: Vec<CsvRound> = rows.iter().filter(|row| row.question == rules.question).cloned().collect();
    rows.sort_by_key(|row| row.checkpoint);
    let rows = &rows[rows.len().saturating_sub(MOST_ROUNDS)..];
    let graded = rows.iter().filter(|row| row.resolution.is_some_and(|(answer, _)| answer != Answer::Void)).count();
    if graded < LEAST_ROUNDS {
        return Err(format!(
            "it has {graded} graded rounds of the configured question ({} min, {}), and a starter needs {LEAST_ROUNDS}",
            rules.question.horizon.minutes(),
            rules.question.rule
        ));
    }
    let (grades, mut calls) = (grading::grade(rows), Vec::new());
    for (start, length) in (0..rows.len()).step_by(START_EVERY).zip(LENGTHS.into_iter().cycle()) {
        let run = start..rows.len().min(start + length);
        calls.extend(
            from_nothing(&rows[run.clone()], rules).map_err(|cause| cause.to_string())?.into_iter().zip(&grades[run]),
        );
        progress(start, rows.len());
    }
    // A window that reaches a gap can only have ended YES.
    let longest = Chance::longest(rules.question.horizon).minutes(rules.question.horizon);
    calls.retain(|(call, graded)| call.teaches() && !graded.apart && !graded.grades.reaches_gap(longest));
    let copies = calls.len() as f32 / rows.len() as f32;
    Ok(Starter {
        question: rules.question.clone(),
        rounds: graded as u64,
        last_checkpoint: rows.iter().map(|row| row.resolution.map_or(row.checkpoint, |(_, at)| at)).max().unwrap_or(0),
        last_time: rows.iter().map(|row| row.created_at).max().unwrap_or(0),
        boosters: Starter::boosters(calls.iter().map(|(call, graded)| (&**call, graded.grades)), copies),
    })
}

/// The calls of a ledger that starts with these rows. Only their features matter, so no model is fitted.
fn from_nothing(rows: &[CsvRound], rules: &Rules) -> Result<Vec<Arc<Call>>, Invalid> {
    let mut backtest = Backtest::new(rules.clone(), None, CsvClock::new(rows));
    backtest.runner.models = None;
    let call = |row: &CsvRound| {
        let mut input = backtest.advance(row)?;
        // This ledger has not seen the senders that the file's had. The pace depends on small
        // transfers, which only the recorded species knows of.
        let runner = &backtest.runner;
        let species = runner.naturalist.species(&input.sighting, input.origin, &runner.recent);
        input.recorded = Some((Some(species.with_pace_of(row.species.unwrap_or(species))), species.familiarity() > 0));
        Ok(backtest.call(row, input))
    };
    rows.iter().map(call).collect()
}
