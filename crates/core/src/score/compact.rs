//! A round cut down to what scores and filters need, so that a million fit in 64 MB.

use serde::{Deserialize, Serialize};

use crate::{
    Millis, SECOND,
    labels::Labels,
    round::{Answer, Call, Forecaster, Origin, Outcome},
    row::Row,
};

/// A bot with a faster node could have seen a move this soon before it gave its forecast.
pub const DECIDED_EARLY: Millis = 15 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compact {
    /// The sighting's checkpoint time.
    pub time: Millis,
    /// In the order of [`Forecaster::ALL`].
    pub forecasts: [f64; 4],
    /// The caller's number for the sender.
    pub wallet: u32,
    /// The caller's number for the coin.
    pub coin: u32,
    /// The caller's number for the question.
    pub question: u32,
    pub labels: Labels,
    /// `None` while pending.
    pub answer: Option<Answer>,
    pub tracked: bool,
    pub seen_before: bool,
    /// The original's files have no blend.
    pub has_blend: bool,
    pub blend_abstained: bool,
    pub memory_abstained: bool,
    pub late: bool,
    /// Late, or resolved on another stream than it was called on.
    pub excluded: bool,
    /// Within [`DECIDED_EARLY`] of the sighting.
    pub decided_early: bool,
}

impl Compact {
    pub fn of_call(call: &Call, wallet: u32, coin: u32, question: u32) -> Self {
        Self {
            time: call.sighting.time,
            forecasts: Forecaster::ALL.map(|forecaster| call.forecast(forecaster).get()),
            wallet,
            coin,
            question,
            labels: call.labels,
            answer: None,
            tracked: call.origin != Origin::Sighting,
            seen_before: call.seen_before,
            has_blend: true,
            blend_abstained: call.blend.abstains,
            memory_abstained: call.vote.abstention().is_some(),
            late: call.late,
            excluded: call.late,
            decided_early: false,
        }
    }

    pub fn of_row(row: &Row, wallet: u32, coin: u32, question: u32) -> Self {
        let has_blend = row.blend.is_some();
        Self {
            time: row.created_at,
            forecasts: [row.blend.unwrap_or(row.memory), row.memory, row.base_rate, row.frequency].map(|p| p.get()),
            wallet,
            coin,
            question,
            labels: row.labels,
            answer: row.resolution.map(|(answer, _)| answer),
            tracked: false,
            seen_before: row.seen_before,
            has_blend,
            blend_abstained: has_blend && row.abstained,
            // Beside a blend, the `call` column is the blend's. A memory that abstains gives the base rate.
            memory_abstained: if has_blend { row.memory == row.base_rate } else { row.abstained },
            // A row does not say why it is excluded.
            late: row.excluded,
            excluded: row.excluded,
            decided_early: false,
        }
    }

    /// Takes a backtest's forecasts, and keeps the recorded time, labels and outcome.
    pub fn with_forecasts_of(self, call: &Call) -> Self {
        let Self { forecasts, has_blend, blend_abstained, memory_abstained, .. } = Self::of_call(call, 0, 0, 0);
        Self { forecasts, has_blend, blend_abstained, memory_abstained, ..self }
    }

    pub fn resolve(&mut self, outcome: &Outcome) {
        self.answer = Some(outcome.answer);
        self.excluded |= outcome.source != self.labels.stream;
        self.decided_early = outcome.time.saturating_sub(self.time) <= DECIDED_EARLY;
    }

    /// `None` for a pending or void round, which is not scored.
    pub fn moved(&self) -> Option<bool> {
        self.answer?.moved()
    }

    pub fn forecast(&self, forecaster: Forecaster) -> f64 {
        self.forecasts[forecaster as usize]
    }

    /// The stream's label comes from the chain's id, so only a pair that names a simulated or
    /// replayed stream can count one.
    pub fn is_headline(&self, pair: Labels) -> bool {
        self.labels == pair && !self.excluded && !self.tracked
    }
}
