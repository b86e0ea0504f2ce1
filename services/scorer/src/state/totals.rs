//! Running Brier scores, which let the metrics follow the ledger without a scorecard's pass.

use foldhash::HashMap;
use rimba_core::{
    labels::Labels,
    score::{Compact, Subset},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Data {
    Headline,
    Development,
}

#[derive(Clone, Copy, Default)]
pub struct Total {
    pub rounds: u64,
    /// Each forecaster's sum.
    pub squared_errors: [f64; 4],
}

pub struct Totals {
    headline: Labels,
    sums: HashMap<(u32, Data, Subset), Total>,
    /// The sighting time of the newest scored round in the headline.
    pub last_headline_round: Option<rimba_core::Millis>,
}

impl Totals {
    pub fn new(headline: Labels) -> Self {
        Self { headline, sums: HashMap::default(), last_headline_round: None }
    }

    pub fn add(&mut self, round: &Compact) {
        let Some(moved) = round.moved().filter(|_| !round.tracked) else { return };
        let headline = round.is_headline(self.headline).then_some(Data::Headline);
        self.last_headline_round = self.last_headline_round.max(headline.map(|_| round.time));
        for data in headline.into_iter().chain([Data::Development]) {
            for subset in Subset::of(round) {
                let total = self.sums.entry((round.question, data, subset)).or_default();
                total.rounds += 1;
                for (sum, probability) in total.squared_errors.iter_mut().zip(round.forecasts) {
                    *sum += rimba_core::score::brier(probability, moved);
                }
            }
        }
    }

    pub fn get(&self, question: u32, data: Data, subset: Subset) -> Total {
        self.sums.get(&(question, data, subset)).copied().unwrap_or_default()
    }
}
