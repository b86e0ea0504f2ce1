//! Every forecaster's scores by subset, over the whole period, each day and each coin.

use foldhash::HashMap;

use strum::IntoStaticStr;

use super::{Calibration, Estimate, ScoredRound, brier, clustered::Clustered, log_loss};
use crate::{DAY, forecast::Forecaster, rounds::Chance, score::Grading};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Subset {
    All,
    NeverSeen,
    SeenBefore,
    Routine,
    NotRoutine,
}

impl Subset {
    pub const ALL: [Self; 5] = [Self::All, Self::NeverSeen, Self::SeenBefore, Self::Routine, Self::NotRoutine];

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
    /// One for each baseline that forecast any of its rounds.
    pub differences: Vec<Difference>,
    pub calibration: Calibration,
    /// The share of rounds on which it abstained. They are scored like the others.
    pub abstained: f64,
}

/// A forecaster against a baseline, on the rounds that both forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub baseline: Forecaster,
    /// Its Brier score less the baseline's: below zero is better.
    pub brier: Estimate,
    pub rounds: u64,
    pub wallets: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub scored: u64,
    pub pending: u64,
    pub void: u64,
    /// Answered, and left out since their window reaches a gap.
    pub near_gap: u64,
    /// Answered early, and not scored until their window has passed.
    pub unsettled: u64,
    pub flood: u64,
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
        let (mut counts, mut scored) = (Counts::default(), Vec::new());
        for (number, round) in rounds {
            match round.progress(chance) {
                Grading::Pending => counts.pending += 1,
                Grading::Unsettled => counts.unsettled += 1,
                Grading::Flood => counts.flood += 1,
                Grading::Void => counts.void += 1,
                Grading::NearGap => counts.near_gap += 1,
                Grading::Scored(_) => scored.push((round.wallet, number, round)),
            }
        }
        counts.scored = scored.len() as u64;
        scored.sort_unstable_by_key(|(wallet, number, _)| (*wallet, *number));

        let mut scores = Vec::new();
        for forecaster in Forecaster::ALL.iter().copied() {
            // The plain baselines are compared only with each other, and nobody else with the blend.
            let compared: &[Forecaster] = match forecaster {
                Forecaster::BaseRate | Forecaster::Frequency | Forecaster::WalletRate => {
                    &[Forecaster::BaseRate, Forecaster::Frequency, Forecaster::WalletRate]
                }
                _ => &BASELINES[..4],
            };
            scores.extend(score(&scored, chance, forecaster.into_str(), compared, |_, round| {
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
            .find(|score| (score.slice, score.subset, &*score.forecaster) == (slice, subset, forecaster.into_str()))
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
const BASELINES: [Forecaster; 5] =
    [Forecaster::BaseRate, Forecaster::Frequency, Forecaster::Memory, Forecaster::WalletRate, Forecaster::Blend];

/// The columns of [`Sums::losses`]: a one for each round, the forecaster's own two losses, the base
/// rate's Brier score, and that less the forecaster's.
const ROUNDS: usize = 0;
const BRIER: usize = 1;
const LOG_LOSS: usize = 2;
const BASE_RATE: usize = 3;
const GAIN: usize = 4;
const COLUMNS: usize = 5;

/// One forecast and its outcome.
struct Line {
    probability: f64,
    abstains: bool,
    moved: bool,
    losses: [f64; COLUMNS],
    /// Its Brier score less that of each of [`BASELINES`] that gave a forecast.
    differences: [Option<f64>; BASELINES.len()],
}

impl Line {
    fn new(probability: f64, abstains: bool, baselines: [Option<f64>; BASELINES.len()], moved: bool) -> Self {
        let (own, baselines) = (brier(probability, moved), baselines.map(|baseline| Some(brier(baseline?, moved))));
        let base_rate = baselines[0].unwrap_or(0.0);
        let losses = [1.0, own, log_loss(probability, moved), base_rate, base_rate - own];
        Self { probability, abstains, moved, losses, differences: baselines.map(|baseline| Some(own - baseline?)) }
    }
}

/// One forecaster's rounds in one slice and subset.
#[derive(Default)]
struct Sums {
    losses: Clustered<COLUMNS>,
    calibration: Calibration,
    abstentions: u32,
    yes: u32,
    /// For each baseline: a one for each round that it forecast, and the difference.
    paired: [Clustered<2>; BASELINES.len()],
}

impl Sums {
    fn add(&mut self, wallet: u32, line: &Line) {
        self.losses.add(wallet, &line.losses);
        self.calibration.add(line.probability, line.moved);
        self.abstentions += u32::from(line.abstains);
        self.yes += u32::from(line.moved);
        for (paired, difference) in self.paired.iter_mut().zip(line.differences) {
            difference.into_iter().for_each(|difference| paired.add(wallet, &[1.0, difference]));
        }
    }

    fn score(&self, slice: Slice, subset: Subset, name: &str, compared: &[Forecaster]) -> Option<Score> {
        let rounds = Some(self.losses.total(ROUNDS)).filter(|rounds| *rounds > 0.0)?;
        let difference = |(baseline, paired): (Forecaster, &Clustered<2>)| {
            let rounds = paired.total(ROUNDS) as u64;
            (compared.contains(&baseline) && baseline.into_str() != name && rounds > 0).then(|| Difference {
                baseline,
                brier: paired.ratio(BRIER, ROUNDS).within(-1.0, 1.0),
                rounds,
                wallets: paired.wallets(),
            })
        };
        Some(Score {
            slice,
            subset,
            forecaster: name.into(),
            rounds: rounds as u64,
            wallets: self.losses.wallets(),
            yes_rate: f64::from(self.yes) / rounds,
            brier: self.losses.ratio(BRIER, ROUNDS).within(0.0, 1.0),
            log_loss: self.losses.ratio(LOG_LOSS, ROUNDS).within(0.0, f64::MAX),
            skill: (self.paired[0].total(ROUNDS) == rounds && self.losses.total(BASE_RATE) > f64::EPSILON)
                .then(|| self.losses.ratio(GAIN, BASE_RATE).within(f64::MIN, 1.0)),
            differences: BASELINES.into_iter().zip(&self.paired).filter_map(difference).collect(),
            calibration: self.calibration.clone(),
            abstained: f64::from(self.abstentions) / rounds,
        })
    }
}
