//! Every forecaster against the blend, on the rounds that both forecast.
//!
//! The rank goes by the low end of the gain's interval. The gain is a difference of Brier scores,
//! not their ratio, since a ratio is large on easy rounds, where there is little error to remove.

use super::{Estimate, ScoredRound, brier, clustered::Clustered};
use crate::{
    forecast::Forecaster,
    rounds::{Chance, Entrant},
    score::Grading,
};

/// Every bot can read its forecast, so repeating it gains nothing.
pub const REFERENCE: Forecaster = Forecaster::Blend;
/// With fewer rounds or wallets than these, a forecaster is listed with no rank.
pub const LEAST_ROUNDS: u64 = 30;
pub const LEAST_WALLETS: u64 = 10;
/// A smaller gain or loss ties with the reference. Rounds that are decided early are all YES and are left out,
/// so lowering the reference's forecast a little gains about this much.
pub const TIE: f64 = 0.001;

#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    pub name: String,
    /// Which of a bot's models it is, if the bot names them.
    pub model: String,
    pub is_bot: bool,
    /// From 1. Equal forecasters share a rank.
    pub rank: Option<u32>,
    pub rounds: u64,
    pub wallets: u64,
    pub brier: Estimate,
    /// The reference's, on the same rounds.
    pub reference_brier: f64,
    /// The reference's Brier score less its own: above zero is better.
    pub gain: Estimate,
    /// The gain as a share of the reference's Brier score. `None` when that made no error.
    pub skill: Option<Estimate>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Leaderboard {
    /// Best first, and the unranked last. A forecaster with no round that counts is not listed.
    pub standings: Vec<Standing>,
    /// The rounds that count.
    pub rounds: u64,
    /// The rounds that are left out for everyone, since a faster node could have seen the move.
    pub decided_early: u64,
    /// The rounds that are left out since their window reaches a gap.
    pub near_gap: u64,
    pub flood: u64,
}

impl Leaderboard {
    /// Each bot comes with its forecasts, which must be on these rounds.
    pub fn of<'a, Forecasts: IntoIterator<Item = (&'a ScoredRound, f64)>>(
        rounds: impl IntoIterator<Item = &'a ScoredRound>,
        bots: impl IntoIterator<Item = (&'a Entrant, Forecasts)>,
    ) -> Self {
        let mut rounds: Vec<&ScoredRound> = rounds.into_iter().collect();
        let near_gap = rounds.iter().filter(|round| round.progress(Chance::Main) == Grading::NearGap).count() as u64;
        let flood = rounds.iter().filter(|round| round.flood).count() as u64;
        rounds.retain(|round| round.happened(Chance::Main).is_some());
        let resolved = rounds.len();
        rounds.retain(|round| !round.decided_early);
        let ours = Forecaster::ALL.iter().filter_map(|forecaster| {
            let forecasts = rounds.iter().filter_map(|round| Some((*round, round.forecasts.probability(*forecaster)?)));
            standing(forecaster.into_str(), false, forecasts)
        });
        let theirs = bots.into_iter().filter_map(|(Entrant { bot, model }, forecasts)| {
            Some(Standing { model: model.clone(), ..standing(bot, true, forecasts)? })
        });
        let mut standings: Vec<Standing> = ours.chain(theirs).collect();
        standings.sort_by(|a, b| {
            let key = |standing: &Standing| standing.proven_gain().unwrap_or(f64::MIN);
            key(b)
                .total_cmp(&key(a))
                .then_with(|| (b.rounds, a.is_bot, &a.name, &a.model).cmp(&(a.rounds, b.is_bot, &b.name, &b.model)))
        });
        let gains: Vec<f64> = standings.iter().filter_map(Standing::proven_gain).collect();
        for (standing, gain) in standings.iter_mut().zip(&gains) {
            standing.rank = Some(gains.partition_point(|better| better > gain) as u32 + 1);
        }
        Self {
            standings,
            near_gap,
            flood,
            rounds: rounds.len() as u64,
            decided_early: (resolved - rounds.len()) as u64,
        }
    }
}

impl Standing {
    fn proven_gain(&self) -> Option<f64> {
        let enough = self.rounds >= LEAST_ROUNDS && self.wallets >= LEAST_WALLETS;
        self.gain.interval.filter(|_| enough).map(|interval| if interval.low.abs() < TIE { 0.0 } else { interval.low })
    }
}

const ROUNDS: usize = 0;
const OWN: usize = 1;
const REFERENCES: usize = 2;
const GAIN: usize = 3;

fn standing<'a>(
    name: &str,
    is_bot: bool,
    forecasts: impl IntoIterator<Item = (&'a ScoredRound, f64)>,
) -> Option<Standing> {
    let mut counted: Vec<(u32, bool, f64, f64)> = forecasts
        .into_iter()
        .filter(|(round, _)| !round.decided_early)
        .filter_map(|(round, own)| {
            Some((round.wallet, round.happened(Chance::Main)?, own, round.forecasts.probability(REFERENCE)?))
        })
        .collect();
    counted.sort_unstable_by_key(|(wallet, ..)| *wallet);
    let mut sums = Clustered::<4>::default();
    // What the gain's variance would be if the reference were exactly right. A run of bold
    // forecasts that has not yet met its miss shows no spread of its own, and this is its floor.
    let mut luck = 0.0;
    for (wallet, moved, own, reference) in &counted {
        let losses = [*own, *reference].map(|probability| brier(probability, *moved));
        sums.add(*wallet, &[1.0, losses[0], losses[1], losses[1] - losses[0]]);
        luck += 4.0 * (own - reference).powi(2) * reference * (1.0 - reference);
    }
    (!counted.is_empty()).then(|| Standing {
        name: name.into(),
        model: String::new(),
        is_bot,
        rank: None,
        rounds: counted.len() as u64,
        wallets: sums.wallets(),
        brier: sums.ratio(OWN, ROUNDS).within(0.0, 1.0),
        reference_brier: sums.total(REFERENCES) / sums.total(ROUNDS),
        gain: sums.ratio_with_floor(GAIN, ROUNDS, luck).within(-1.0, 1.0),
        skill: (sums.total(REFERENCES) > f64::EPSILON)
            .then(|| sums.ratio_with_floor(GAIN, REFERENCES, luck).within(f64::MIN, 1.0)),
    })
}
