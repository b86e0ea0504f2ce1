//! Every forecaster's scores by subset, over the whole period, each day and each coin.

use foldhash::HashMap;

use super::{
    Calibration, Estimate, ScoredRound, brier,
    clustered::{Clustered, Sum},
    log_loss,
};
use crate::{DAY, forecast::Forecaster};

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
    pub fn of(round: &ScoredRound) -> [Self; 2] {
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
    /// By slice, subset and forecaster. Each forecaster is scored on the rounds that it forecast.
    pub scores: Vec<Score>,
    pub counts: Counts,
}

impl Scorecard {
    /// The rounds must be of one question.
    pub fn of<'a>(rounds: impl IntoIterator<Item = &'a ScoredRound>) -> Self {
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
        let mut scores = Vec::new();
        for forecaster in Forecaster::ALL.iter().copied() {
            let mut slices: HashMap<Slice, Box<[Sums; Subset::ALL.len()]>> = HashMap::default();
            for (_, moved, round) in &scored {
                let Some(probability) = round.forecasts.probability(forecaster) else { continue };
                let baselines = BASELINES.map(|baseline| round.forecasts.probability(baseline));
                let line = Line::new(probability, round.forecasts.abstains(forecaster), baselines, *moved);
                for slice in [Slice::Whole, Slice::Day(round.time.div_euclid(DAY)), Slice::Coin(round.coin)] {
                    let subsets = slices.entry(slice).or_default();
                    Subset::of(round).into_iter().for_each(|subset| subsets[subset as usize].add(round.wallet, &line));
                }
            }
            for (slice, subsets) in slices {
                let score = |(subset, sums): (Subset, &Sums)| sums.score(slice, subset, forecaster);
                scores.extend(Subset::ALL.into_iter().zip(subsets.iter()).filter_map(score));
            }
        }
        scores.sort_by_key(|score| (score.slice, score.subset, score.forecaster));
        Self { scores, counts }
    }

    pub fn get(&self, slice: Slice, subset: Subset, forecaster: Forecaster) -> Option<&Score> {
        self.scores.iter().find(|score| (score.slice, score.subset, score.forecaster) == (slice, subset, forecaster))
    }
}

/// The forecasters that others are compared with.
const BASELINES: [Forecaster; 3] = [Forecaster::BaseRate, Forecaster::Frequency, Forecaster::Memory];

/// The columns of [`Sums::losses`]: a one for each round, the forecaster's own two losses, and then
/// the Brier score of each of [`BASELINES`].
const ROUNDS: usize = 0;
const BRIER: usize = 1;
const LOG_LOSS: usize = 2;
const BASE_RATE: usize = 3;
const COLUMNS: usize = BASE_RATE + BASELINES.len();

/// One forecast and its outcome.
struct Line {
    probability: f64,
    abstains: bool,
    moved: bool,
    losses: [f64; COLUMNS],
    has_baseline: [bool; BASELINES.len()],
}

impl Line {
    fn new(probability: f64, abstains: bool, baselines: [Option<f64>; BASELINES.len()], moved: bool) -> Self {
        let mut losses = [1.0; COLUMNS];
        (losses[BRIER], losses[LOG_LOSS]) = (brier(probability, moved), log_loss(probability, moved));
        losses[BASE_RATE..].copy_from_slice(&baselines.map(|baseline| baseline.map_or(0.0, |p| brier(p, moved))));
        Self { probability, abstains, moved, losses, has_baseline: baselines.map(|baseline| baseline.is_some()) }
    }
}

/// One forecaster's rounds in one slice and subset.
#[derive(Default)]
struct Sums {
    losses: Clustered<COLUMNS>,
    calibration: Calibration,
    abstentions: u32,
    yes: u32,
    /// A baseline that missed one of these rounds cannot be compared on them.
    lacks_baseline: [bool; BASELINES.len()],
}

impl Sums {
    fn add(&mut self, wallet: u32, line: &Line) {
        self.losses.add(wallet, &line.losses);
        self.calibration.add(line.probability, line.moved);
        self.abstentions += u32::from(line.abstains);
        self.yes += u32::from(line.moved);
        self.lacks_baseline.iter_mut().zip(line.has_baseline).for_each(|(lacks, has)| *lacks |= !has);
    }

    fn score(&self, slice: Slice, subset: Subset, forecaster: Forecaster) -> Option<Score> {
        let rounds = Some(self.losses.total(ROUNDS)).filter(|rounds| *rounds > 0.0)?;
        let difference = |(position, baseline): (usize, Forecaster)| {
            // The two plain baselines are compared only with each other.
            let is_plain = matches!(forecaster, Forecaster::BaseRate | Forecaster::Frequency);
            let is_compared = baseline != forecaster && !(is_plain && baseline == Forecaster::Memory);
            let difference = self.losses.ratio(Sum::Difference(BRIER, BASE_RATE + position), ROUNDS);
            (is_compared && !self.lacks_baseline[position]).then_some((baseline, difference.within(-1.0, 1.0)))
        };
        Some(Score {
            slice,
            subset,
            forecaster,
            rounds: rounds as u64,
            wallets: self.losses.wallets(),
            yes_rate: f64::from(self.yes) / rounds,
            brier: self.losses.ratio(Sum::Of(BRIER), ROUNDS).within(0.0, 1.0),
            log_loss: self.losses.ratio(Sum::Of(LOG_LOSS), ROUNDS).within(0.0, f64::MAX),
            skill: (!self.lacks_baseline[0] && self.losses.total(BASE_RATE) > f64::EPSILON)
                .then(|| self.losses.ratio(Sum::Difference(BASE_RATE, BRIER), BASE_RATE).within(f64::MIN, 1.0)),
            differences: BASELINES.into_iter().enumerate().filter_map(difference).collect(),
            calibration: self.calibration.clone(),
            abstained: f64::from(self.abstentions) / rounds,
        })
    }
}
