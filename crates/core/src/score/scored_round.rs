//! A round cut down to what scores and filters need, so that a scorer can hold millions.

use serde::{Deserialize, Serialize};

use crate::{
    Millis, SECOND,
    forecast::{Forecast, Forecaster, Forecasts},
    offline::{CsvRound, grading::Graded},
    rounds::{Answer, Call, Chance, Grades, Horizon, Labels, Origin, Outcome, Outlook},
};

/// A bot with a faster node could have seen a move this soon before it gave its forecast.
pub const DECIDED_EARLY: Millis = 15 * SECOND;

/// A list of [`Forecasts`] in half the space.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackedForecasts {
    /// In the order of [`Forecaster::ALL`]. A forecaster that gave none has a negative number.
    probabilities: [f64; Forecaster::COUNT],
    abstains: [bool; Forecaster::COUNT],
}

impl PackedForecasts {
    pub fn probability(&self, forecaster: Forecaster) -> Option<f64> {
        Some(self.probabilities[forecaster as usize]).filter(|probability| *probability >= 0.0)
    }

    pub fn abstains(&self, forecaster: Forecaster) -> bool {
        self.abstains[forecaster as usize]
    }
}

impl From<&Forecasts> for PackedForecasts {
    fn from(forecasts: &Forecasts) -> Self {
        let mut packed = Self { probabilities: [-1.0; _], abstains: [false; _] };
        for Forecast { forecaster, probability, abstains } in forecasts.iter() {
            packed.probabilities[forecaster as usize] = probability.get();
            packed.abstains[forecaster as usize] = abstains;
        }
        packed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScoredRound {
    /// The sighting's checkpoint time.
    pub time: Millis,
    pub forecasts: PackedForecasts,
    pub outlook: Outlook,
    pub grades: Grades,
    pub horizon: Horizon,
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
    pub routine: bool,
    /// It is a flood's, or led up to one.
    pub flood: bool,
    /// A bit for each chance whose whole window has passed.
    pub(super) settled: u16,
    pub late: bool,
    /// Late, or resolved on another stream than it was called on.
    pub excluded: bool,
    /// Within [`DECIDED_EARLY`] of the sighting.
    pub decided_early: bool,
}

/// Where one chance of a round stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grading {
    Pending,
    Void,
    /// It was answered, but its window reaches a gap. See [`Grades::reaches_gap`].
    NearGap,
    /// It was answered early. A NO takes the whole window, so scoring it sooner would lean toward YES.
    Unsettled,
    /// It is a flood's, whatever became of it.
    Flood,
    Scored(bool),
}

impl ScoredRound {
    pub fn of_call(call: &Call, wallet: u32, coin: u32, question: u32) -> Self {
        Self {
            time: call.sighting.time,
            forecasts: (&call.forecasts).into(),
            wallet,
            coin,
            question,
            labels: call.labels,
            answer: None,
            tracked: call.origin != Origin::Sighting,
            seen_before: call.seen_before,
            routine: call.routine,
            flood: call.flood,
            settled: 0,
            outlook: call.outlook,
            grades: Grades::default(),
            horizon: call.question.horizon,

            late: call.late,
            excluded: call.late,
            decided_early: false,
        }
    }

    pub fn of_row(
        row: &CsvRound,
        Graded { grades, routine, apart, .. }: Graded,
        wallet: u32,
        coin: u32,
        question: u32,
    ) -> Self {
        Self {
            time: row.created_at,
            forecasts: (&row.forecasts).into(),
            wallet,
            coin,
            question,
            labels: row.labels,
            answer: row.resolution.map(|(answer, _)| answer),
            tracked: false,
            seen_before: row.seen_before,
            routine,
            flood: apart,
            settled: 0,
            outlook: row.exact.as_ref().map(|exact| exact.outlook).unwrap_or_default(),
            grades,
            horizon: row.question.horizon,

            // A row does not say why it is excluded.
            late: row.excluded,
            excluded: row.excluded,
            decided_early: false,
        }
    }

    /// Takes a backtest's forecasts, and keeps the recorded time, labels and outcome.
    pub fn with_forecasts_of(self, call: &Call) -> Self {
        Self { forecasts: (&call.forecasts).into(), outlook: call.outlook, ..self }
    }

    pub fn resolve(&mut self, outcome: &Outcome) {
        self.answer = Some(outcome.answer);
        self.excluded |= outcome.source != self.labels.stream;
        self.decided_early = outcome.time.saturating_sub(self.time) <= DECIDED_EARLY;
    }

    /// When a chance's window ends.
    pub fn deadline(&self, chance: Chance) -> Millis {
        self.time.saturating_add(chance.millis(self.horizon))
    }

    /// Takes note that a chance's window has passed.
    pub fn settle(&mut self, chance: Chance) {
        self.settled |= 1 << chance as u16;
    }

    pub fn progress(&self, chance: Chance) -> Grading {
        let answer = if chance == Chance::Main { self.answer } else { self.grades.get(chance) };
        match answer.map(Answer::moved) {
            _ if self.flood => Grading::Flood,
            None => Grading::Pending,
            Some(None) => Grading::Void,
            Some(Some(_)) if self.grades.reaches_gap(chance.minutes(self.horizon)) => Grading::NearGap,
            Some(Some(_)) if self.settled & 1 << chance as u16 == 0 => Grading::Unsettled,
            Some(Some(happened)) => Grading::Scored(happened),
        }
    }

    /// `None` unless the chance is scored.
    pub fn happened(&self, chance: Chance) -> Option<bool> {
        if let Grading::Scored(happened) = self.progress(chance) { Some(happened) } else { None }
    }

    /// One forecaster's probability of one chance, if it gave one.
    pub fn probability(&self, chance: Chance, forecaster: Forecaster) -> Option<f64> {
        if chance == Chance::Main {
            self.forecasts.probability(forecaster)
        } else {
            self.outlook.get(chance, forecaster)
        }
    }

    /// The stream's label comes from the chain's id, so only a pair that names a simulated or
    /// replayed stream can count one.
    pub fn is_headline(&self, pair: Labels) -> bool {
        self.labels == pair && !self.excluded && !self.tracked
    }
}
