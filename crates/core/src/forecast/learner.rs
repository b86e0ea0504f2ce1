//! What one question's outcomes have taught, and the forecasts that follow from it.

use std::{collections::VecDeque, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    features::{COUNT, Feature},
    measure,
    model::{Example, logit, sigmoid},
    rates::Rates,
    reasons, schedule,
};
use crate::{
    Millis,
    chain::Sighting,
    forecast::{Baselines, Forecast, Forecaster, Forecasts, Model, Probability, Reason, Recipe, TrainingSet},
    memory::{Species, Tally, Vote},
    rounds::Call,
    wallets::{RecentView, WalletHistory},
};

/// How far the blend stays from certainty.
const MARGIN: f64 = 0.002;
/// Before the first model, how many of a wallet's rounds the memory's vote counts for.
const VOTE_WEIGHT: f64 = 2.0;

/// Everything that a forecast may look at, besides the outcomes that the learner holds.
pub struct Clues<'a> {
    pub sighting: &'a Sighting,
    pub species: Species,
    pub recent: RecentView<'a>,
    pub history: &'a WalletHistory,
    pub vote: &'a Vote,
    pub baselines: &'a Baselines,
}

/// How the blend came to its forecast. A call stores it, so that the forecast can be recomputed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blended {
    /// The version of the [`Recipe`].
    pub version: u32,
    /// The count of outcomes at which the model's window ends, or 0 before the first model.
    pub model: u64,
    /// In the order of `docs/blend.md`. An unknown value is [`super::MISSING`], never NaN.
    pub features: Arc<[f32]>,
    pub reasons: Vec<Reason>,
}

/// A fold of the calls and outcomes of one question. Its memory is bounded: it holds the tables of
/// rates, and the features of the last 18,944 graded rounds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Learner {
    rates: Rates,
    outcomes: u64,
    /// The newest graded rounds, in the order of their outcomes.
    examples: VecDeque<Example>,
}

impl Learner {
    pub fn called(&mut self, call: &Call) {
        self.rates.called(call);
    }

    /// `time` is that of the deciding checkpoint. Void rounds never come here.
    pub fn resolved(&mut self, call: &Call, moved: bool, time: Millis, history: &WalletHistory) {
        self.rates.resolved(call, moved, time, history);
        self.outcomes += 1;
        if self.examples.len() as u64 >= schedule::KEPT {
            self.examples.pop_front();
        }
        self.examples.push_back(Example { features: call.blend.features.clone(), moved });
    }

    /// The version of the model that must answer now.
    pub fn model_due(&self) -> Option<u64> {
        schedule::due(self.outcomes)
    }

    /// The version whose window is complete but which is not in effect yet, to fit meanwhile.
    pub fn model_next(&self) -> Option<u64> {
        schedule::next(self.outcomes)
    }

    /// A copy of the window of the model that is due or next, so that another thread can fit it.
    pub fn training_set(&self, version: u64) -> TrainingSet {
        let forgotten = self.outcomes - self.examples.len() as u64;
        let position = |outcomes: u64| (outcomes.clamp(forgotten, self.outcomes) - forgotten) as usize;
        let window = position(version.saturating_sub(schedule::WINDOW))..position(version);
        TrainingSet { version, examples: self.examples.range(window).cloned().collect() }
    }

    /// Every forecaster's forecast for a new call. `model` is the one that [`Self::model_due`] names.
    pub fn forecast(&self, clues: &Clues<'_>, model: Option<&Model>) -> (Forecasts, Blended) {
        let tally = self.rates.wallet(&clues.sighting.transfer.sender);
        let mut forecasts = self.without_trees(tally, clues.vote, clues.baselines);
        let features = measure::features(clues, &self.rates, &forecasts);
        let mut effects = blend(&mut forecasts, tally, &features, model);
        if tally.n == 0 {
            // This wallet's rates are all borrowed from its peers, so no reason may speak of its own rounds.
            for borrowed in Feature::WALLET_RATES {
                effects[Feature::PeerRate as usize] += std::mem::take(&mut effects[borrowed as usize]);
            }
        }
        if clues.species.familiarity() == 0 {
            // With no earlier sighting, this share only restates the pace of this one.
            effects[Feature::Pace as usize] += std::mem::take(&mut effects[Feature::Busy as usize]);
        }
        let blended = Blended {
            version: Recipe::CURRENT.version,
            model: model.map_or(0, Model::version),
            reasons: reasons::main_reasons(&features, &effects),
            features: features.into(),
        };
        (forecasts, blended)
    }

    /// The forecasts that a stored call's citations and features give, as of the ledger just before it.
    pub fn recompute(&self, call: &Call, model: Option<&Model>) -> Forecasts {
        let tally = self.rates.wallet(&call.sighting.transfer.sender);
        let mut forecasts = self.without_trees(tally, &call.vote, &call.baselines);
        blend(&mut forecasts, tally, &call.blend.features, model);
        forecasts
    }

    /// The forecasters that need no model. `tally` is that of the sender's own rounds.
    fn without_trees(&self, tally: Tally, vote: &Vote, baselines: &Baselines) -> Forecasts {
        let base_rate = baselines.base_rate(self.rates.all);
        let abstains = vote.abstention().is_some();
        Forecasts::from_iter([
            Forecast { abstains, ..Forecast::new(Forecaster::Memory, vote.probability(base_rate)) },
            Forecast::new(Forecaster::BaseRate, base_rate),
            Forecast::new(Forecaster::Frequency, baselines.frequency(tally, base_rate)),
        ])
    }
}

/// Adds the blend's forecast to the list, and returns how far each feature moved its log-odds.
fn blend(forecasts: &mut Forecasts, tally: Tally, features: &[f32], model: Option<&Model>) -> [f32; COUNT] {
    let (log_odds, effects) = model.map_or_else(|| without_model(forecasts, tally), |model| model.explain(features));
    let memory_abstains = forecasts.get(Forecaster::Memory).is_none_or(|memory| memory.abstains);
    forecasts.set(Forecast {
        forecaster: Forecaster::Blend,
        probability: Probability::clamped(sigmoid(log_odds).into(), MARGIN),
        abstains: model.is_none() && memory_abstains && tally.n == 0,
    });
    effects
}

/// The frequency table, with the memory's vote in place of the base rate. Starting from even odds,
/// the base rate, the vote and the wallet's rounds each take the credit for their own step.
fn without_model(forecasts: &Forecasts, tally: Tally) -> (f32, [f32; COUNT]) {
    let [base_rate, memory] = [Forecaster::BaseRate, Forecaster::Memory]
        .map(|forecaster| forecasts.probability(forecaster).map_or(0.5, Probability::get));
    let (base, vote, own) = (logit(base_rate), logit(memory), logit(tally.shrunk(memory, VOTE_WEIGHT)));
    let mut effects = [0.0; COUNT];
    effects[Feature::BaseRate as usize] = base;
    effects[Feature::Memory as usize] = vote - base;
    effects[Feature::Frequency as usize] = own - vote;
    (own, effects)
}
