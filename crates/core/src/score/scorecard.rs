//! Every forecaster's scores by subset, over the whole period, each day and each coin.

use foldhash::HashMap;

use super::{
    Calibration, Estimate, ScoredRound, brier,
    clustered::{Clustered, Sum},
    log_loss,
};
use crate::{DAY, Millis, forecast::Forecaster, rounds::Chance, score::Grading};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subset {
    All,
    NeverSeen,
    SeenBefore,
    Routine,
    NotRoutine,
}

impl Subset {
    pub const ALL: [Self; 5] = [Self::All, Self::NeverSeen, Self::SeenBefore, Self::Routine, Self::NotRoutine];

    pub fn as_str(self) -> &'static str {
        ["all", "never_seen", "seen_before", "routine", "not_routine"][self as usize]
    }

    /// The subsets that a round is in.
    pub fn of(round: &ScoredRound) -> [Self; 3] {
        [
            Self::All,
            if round.routine { Self::Routine } else { Self::NotRoutine },
            if round.seen_before { Self::SeenBefore } else { Self::NeverSeen },
        ]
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
    pub forecaster: String,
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
    /// Answered, and left out since their window reaches a gap.
    pub near_gap: u64,
    /// Scored, though a round of their age or older is pending. A YES comes sooner than a NO, so
    /// these lean toward YES until the others are answered.
    pub unsettled: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scorecard {
    /// By slice, subset and forecaster. Each forecaster is scored on the rounds that it forecast.
    pub scores: Vec<Score>,
    pub counts: Counts,
}

/// A forecaster of the main question that is not RIMBA's, with its probabilities by round number.
pub struct OwnForecaster {
    pub name: String,
    pub probabilities: Vec<Option<f64>>,
}

impl Scorecard {
    /// Scores one chance. The rounds come with their numbers, and must be of one question.
    pub fn of<'a>(
        rounds: impl IntoIterator<Item = (u32, &'a ScoredRound)>,
        chance: Chance,
        own: &[OwnForecaster],
    ) -> Self {
        let (mut counts, mut scored, mut oldest_pending) = (Counts::default(), Vec::new(), Millis::MAX);
        for (number, round) in rounds {
            match round.progress(chance) {
                Grading::Pending => {
                    (counts.pending, oldest_pending) = (counts.pending + 1, oldest_pending.min(round.time))
                }
                Grading::Void => counts.void += 1,
                Grading::NearGap => counts.near_gap += 1,
                Grading::Scored(_) => scored.push((round.wallet, number, round)),
            }
        }
        counts.scored = scored.len() as u64;
        counts.unsettled = scored.iter().filter(|(.., round)| round.time >= oldest_pending).count() as u64;
        scored.sort_unstable_by_key(|(wallet, number, _)| (*wallet, *number));

        let mut scores = Vec::new();
        for forecaster in Forecaster::ALL.iter().copied() {
            // The plain baselines are compared only with each other, and nobody else with the blend.
            let compared: &[Forecaster] = match forecaster {
                Forecaster::BaseRate | Forecaster::Frequency => &BASELINES[..2],
                _ => &BASELINES[..3],
            };
            scores.extend(score(&scored, chance, forecaster.as_str(), compared, |_, round| {
                Some((
                    round.probability(chance, forecaster)?,
                    chance == Chance::Main && round.forecasts.abstains(forecaster),
                ))
            }));
        }
        for OwnForecaster { name, probabilities } in own.iter().filter(|_| chance == Chance::Main) {
            scores.extend(score(&scored, chance, name, &BASELINES, |number, _| {
                Some(((*probabilities.get(number as usize)?)?, false))
            }));
        }
        scores.sort_by_key(|score| (score.slice, score.subset));
        Self { scores, counts }
    }

    pub fn get(&self, slice: Slice, subset: Subset, forecaster: Forecaster) -> Option<&Score> {
        self.scores
            .iter()
            .find(|score| (score.slice, score.subset, &*score.forecaster) == (slice, subset, forecaster.as_str()))
    }
}

/// One forecaster's scores in every slice and subset. `forecast` gives its probability for a round,
/// and whether it abstained.
fn score(
    scored: &[(u32, u32, &ScoredRound)],
    chance: Chance,
    name: &str,
    compared: &[Forecaster],
    forecast: impl Fn(u32, &ScoredRound) -> Option<(f64, bool)>,
) -> Vec<Score> {
    let mut slices: HashMap<Slice, Box<[Sums; Subset::ALL.len()]>> = HashMap::default();
    for (wallet, number, round) in scored {
        let Some(((probability, abstains), happened)) = forecast(*number, round).zip(round.happened(chance)) else {
            continue;
        };
        let line =
            Line::new(probability, abstains, BASELINES.map(|baseline| round.probability(chance, baseline)), happened);
        for slice in [Slice::Whole, Slice::Day(round.time.div_euclid(DAY)), Slice::Coin(round.coin)] {
            let subsets = slices.entry(slice).or_default();
            Subset::of(round).into_iter().for_each(|subset| subsets[subset as usize].add(*wallet, &line));
        }
    }
    let mut scores = Vec::new();
    for (slice, subsets) in slices {
        scores.extend(
            Subset::ALL
                .into_iter()
                .zip(subsets.iter())
                .filter_map(|(subset, sums)| sums.score(slice, subset, name, compared)),
        );
    }
    scores
}

/// The forecasters that others are compared with.
const BASELINES: [Forecaster; 4] = [Forecaster::BaseRate, Forecaster::Frequency, Forecaster::Memory, Forecaster::Blend];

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

    fn score(&self, slice: Slice, subset: Subset, name: &str, compared: &[Forecaster]) -> Option<Score> {
        let rounds = Some(self.losses.total(ROUNDS)).filter(|rounds| *rounds > 0.0)?;
        let difference = |(position, baseline): (usize, Forecaster)| {
            let is_compared = compared.contains(&baseline) && baseline.as_str() != name;
            let difference = self.losses.ratio(Sum::Difference(BRIER, BASE_RATE + position), ROUNDS);
            (is_compared && !self.lacks_baseline[position]).then_some((baseline, difference.within(-1.0, 1.0)))
        };
        Some(Score {
            slice,
            subset,
            forecaster: name.into(),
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
