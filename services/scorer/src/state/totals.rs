//! Running Brier scores, which let the metrics follow the ledger without a scorecard's pass.

use foldhash::HashMap;
use rimba_core::{
    Millis,
    forecast::Forecaster,
    rounds::{Chance, Labels},
    score::{ScoredRound, Subset},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Data {
    Headline,
    Development,
}

#[derive(Clone, Copy, Default)]
pub struct Total {
    pub rounds: i64,
    /// For each forecaster, the rounds that it forecast and the sum of its Brier scores on them.
    errors: [(i64, f64); Forecaster::COUNT],
}

impl Total {
    /// `None` while the forecaster has no scored round.
    pub fn brier(&self, forecaster: Forecaster) -> Option<f64> {
        let (rounds, sum) = self.errors[forecaster as usize];
        (rounds > 0).then(|| sum / rounds as f64)
    }
}

pub struct Totals {
    /// When the present thresholds began.
    era: Millis,
    headline: Labels,
    sums: HashMap<(u32, Chance, Data, Subset), Total>,
    /// The sighting time of the newest scored round in the headline.
    pub last_headline_round: Option<Millis>,
}

impl Totals {
    pub fn new(headline: Labels) -> Self {
        Self { era: Millis::MIN, headline, sums: HashMap::default(), last_headline_round: None }
    }

    /// Forgets the chances that meant something else before the thresholds changed at this time.
    pub fn begin_era(&mut self, start: Millis) {
        if std::mem::replace(&mut self.era, start) != start {
            self.sums.retain(|(_, chance, ..), _| !chance.event().is_large());
        }
    }

    /// Counts one chance of a round, if it is scored. A `count` of -1 takes it out again.
    pub fn add(&mut self, round: &ScoredRound, chance: Chance, count: i64) {
        let Some(moved) = self.scored(round, chance) else { return };
        let headline = round.is_headline(self.headline).then_some(Data::Headline);
        self.last_headline_round =
            self.last_headline_round.max(headline.filter(|_| chance == Chance::Main).map(|_| round.time));
        for data in headline.into_iter().chain([Data::Development]) {
            for subset in Subset::of(round) {
                let total = self.sums.entry((round.question, chance, data, subset)).or_default();
                total.rounds += count;
                for (forecaster, (rounds, sum)) in Forecaster::ALL.iter().zip(&mut total.errors) {
                    if let Some(probability) = round.probability(chance, *forecaster) {
                        (*rounds, *sum) =
                            (*rounds + count, *sum + count as f64 * rimba_core::score::brier(probability, moved));
                    }
                }
            }
        }
    }

    /// Finds [`Self::last_headline_round`] again, among rounds that come newest first.
    pub fn find_last_headline_round<'a>(&mut self, mut rounds: impl Iterator<Item = &'a ScoredRound>) {
        let last = rounds.find(|round| round.is_headline(self.headline) && self.scored(round, Chance::Main).is_some());
        self.last_headline_round = last.map(|round| round.time);
    }

    /// The answer to a chance of a round, if that is scored.
    fn scored(&self, round: &ScoredRound, chance: Chance) -> Option<bool> {
        let is_forecast = !round.tracked && round.probability(chance, Forecaster::Blend).is_some();
        round.happened(chance).filter(|_| is_forecast && (round.time >= self.era || !chance.event().is_large()))
    }

    pub fn get(&self, question: u32, chance: Chance, data: Data, subset: Subset) -> Total {
        self.sums.get(&(question, chance, data, subset)).copied().unwrap_or_default()
    }
}
