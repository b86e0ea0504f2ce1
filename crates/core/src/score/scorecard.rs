//! Every forecaster's scores by subset, over the whole period, each day and each coin.

use foldhash::HashMap;

use super::{
    Calibration, Compact, Estimate, brier,
    clustered::{Clustered, Sum},
    log_loss,
};
use crate::{DAY, round::Forecaster};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subset {
    All,
    NeverSeen,
    SeenBefore,
}

impl Subset {
    pub const ALL: [Self; 3] = [Self::All, Self::NeverSeen, Self::SeenBefore];

    pub fn as_str(self) -> &'static str {
        ["all", "never_seen", "seen_before"][self as usize]
    }

    /// The two subsets that a round is in.
    pub fn of(round: &Compact) -> [Self; 2] {
        [Self::All, if round.seen_before { Self::SeenBefore } else { Self::NeverSeen }]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slice {
    Whole,
    /// A UTC day, counted from the Unix epoch.
    Day(i64),
    Coin(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    pub slice: Slice,
    pub subset: Subset,
    pub forecaster: Forecaster,
    /// Never zero.
    pub rounds: u64,
    pub wallets: u64,
    pub yes_rate: f64,
    pub brier: Estimate,
    pub log_loss: Estimate,
    /// One less its Brier score over the base rate's. `None` when the base rate made no error.
    pub skill: Option<Estimate>,
    /// Its Brier score less each baseline's on the same rounds: below zero is better.
    pub differences: Vec<(Forecaster, Estimate)>,
    pub calibration: Calibration,
    /// The share of rounds on which it abstained. They are scored like the others.
    pub abstained: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub scored: u64,
    pub pending: u64,
    pub void: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scorecard {
    /// By slice, subset and forecaster. The blend is there only where every round has one.
    pub scores: Vec<Score>,
    pub counts: Counts,
}

impl Scorecard {
    /// The rounds must be of one question.
    pub fn of<'a>(rounds: impl IntoIterator<Item = &'a Compact>) -> Self {
        let mut counts = Counts::default();
        let mut scored = Vec::new();
        for round in rounds {
            match round.answer.map(|answer| answer.moved()) {
                None => counts.pending += 1,
                Some(None) => counts.void += 1,
                Some(Some(moved)) => {
                    counts.scored += 1;
                    scored.push((round.wallet, moved, round));
                }
            }
        }
        scored.sort_by_key(|(wallet, ..)| *wallet);
        let mut slices: HashMap<Slice, Box<[Sums; 3]>> = HashMap::default();
        for (_, moved, round) in scored {
            let mut values = [1.0; COLUMNS];
            for (forecaster, probability) in round.forecasts.into_iter().enumerate() {
                values[BRIER + forecaster] = brier(probability, moved);
                values[LOG_LOSS + forecaster] = log_loss(probability, moved);
            }
            for slice in [Slice::Whole, Slice::Day(round.time.div_euclid(DAY)), Slice::Coin(round.coin)] {
                let subsets = slices.entry(slice).or_default();
                for subset in Subset::of(round) {
                    subsets[subset as usize].add(round, moved, &values);
                }
            }
        }
        let mut scores = Vec::new();
        for (slice, subsets) in slices {
            for (subset, sums) in Subset::ALL.into_iter().zip(subsets.iter()) {
                scores
                    .extend(Forecaster::ALL.into_iter().filter_map(|forecaster| sums.score(slice, subset, forecaster)));
            }
        }
        scores.sort_by_key(|score| (score.slice, score.subset, score.forecaster));
        Self { scores, counts }
    }

    pub fn get(&self, slice: Slice, subset: Subset, forecaster: Forecaster) -> Option<&Score> {
        self.scores.iter().find(|score| (score.slice, score.subset, score.forecaster) == (slice, subset, forecaster))
    }
}

/// The columns of [`Sums::losses`]: a one for each round, then each loss for each forecaster.
const ROUNDS: usize = 0;
const BRIER: usize = 1;
const LOG_LOSS: usize = BRIER + Forecaster::ALL.len();
const COLUMNS: usize = LOG_LOSS + Forecaster::ALL.len();

#[derive(Default)]
struct Sums {
    losses: Clustered<COLUMNS>,
    calibration: [Calibration; 4],
    abstentions: [u32; 4],
    yes: u32,
    lacks_blend: bool,
}

impl Sums {
    fn add(&mut self, round: &Compact, moved: bool, values: &[f64; COLUMNS]) {
        self.losses.add(round.wallet, values);
        for (calibration, probability) in self.calibration.iter_mut().zip(round.forecasts) {
            calibration.add(probability, moved);
        }
        self.abstentions[Forecaster::Blend as usize] += u32::from(round.blend_abstained);
        self.abstentions[Forecaster::Memory as usize] += u32::from(round.memory_abstained);
        self.yes += u32::from(moved);
        self.lacks_blend |= !round.has_blend;
    }

    fn score(&self, slice: Slice, subset: Subset, forecaster: Forecaster) -> Option<Score> {
        let rounds = self.losses.total(ROUNDS);
        if rounds == 0.0 || forecaster == Forecaster::Blend && self.lacks_blend {
            return None;
        }
        let column = |forecaster: Forecaster| BRIER + forecaster as usize;
        let (own, base) = (column(forecaster), column(Forecaster::BaseRate));
        let baselines: &[Forecaster] = match forecaster {
            Forecaster::Blend => &[Forecaster::BaseRate, Forecaster::Frequency, Forecaster::Memory],
            Forecaster::Memory => &[Forecaster::BaseRate, Forecaster::Frequency],
            Forecaster::BaseRate => &[Forecaster::Frequency],
            Forecaster::Frequency => &[Forecaster::BaseRate],
        };
        let difference = |other| self.losses.ratio(Sum::Difference(own, column(other)), ROUNDS).within(-1.0, 1.0);
        Some(Score {
            slice,
            subset,
            forecaster,
            rounds: rounds as u64,
            wallets: self.losses.wallets(),
            yes_rate: f64::from(self.yes) / rounds,
            brier: self.losses.ratio(Sum::Of(own), ROUNDS).within(0.0, 1.0),
            log_loss: self.losses.ratio(Sum::Of(LOG_LOSS + forecaster as usize), ROUNDS).within(0.0, f64::MAX),
            skill: (self.losses.total(base) > f64::EPSILON)
                .then(|| self.losses.ratio(Sum::Difference(base, own), base).within(f64::MIN, 1.0)),
            differences: baselines.iter().map(|baseline| (*baseline, difference(*baseline))).collect(),
            calibration: self.calibration[forecaster as usize].clone(),
            abstained: f64::from(self.abstentions[forecaster as usize]) / rounds,
        })
    }
}
