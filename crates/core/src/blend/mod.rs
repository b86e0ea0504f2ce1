//! The call's own forecaster: boosted trees over the memory's vote and each wallet's history.
//!
//! `docs/blend.md` describes the features, the learner, the schedule and the bounds.

mod feature;
mod flat_tree;
mod habit;
mod history;
mod measure;
mod model;
mod reason;
mod recent;
mod schedule;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

pub use self::{
    feature::MISSING,
    model::{Model, TrainingSet},
    reason::Reason,
};
use self::{
    feature::{COUNT, Feature},
    history::History,
    model::{Example, logit, sigmoid},
};
use crate::{
    Millis, address::Address, note::Tally, probability::Probability, round::Call, species::Species, trail::TrailView,
    transfer::Sighting,
};

/// How far a forecast stays from certainty.
const MARGIN: f64 = 0.002;
/// Before the first model, how many of a wallet's rounds the memory's vote counts for.
const VOTE_WEIGHT: f64 = 2.0;

/// Everything but the history that a forecast may look at.
pub struct Clues<'a> {
    pub sighting: &'a Sighting,
    pub species: Species,
    pub trail: TrailView<'a>,
    pub memory: Probability,
    pub memory_abstains: bool,
    pub base_rate: Probability,
    pub frequency: Probability,
}

/// What a call stores of the blend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blended {
    pub probability: Probability,
    /// Whether it lacked evidence: no model, no vote and no resolved round of this wallet.
    pub abstains: bool,
    /// The [`VERSION`] of the release that made it.
    pub version: u32,
    /// The count of outcomes at which the model's window ends, or 0 before the first model.
    pub model: u64,
    /// In the order of `docs/blend.md`. An unknown value is [`MISSING`], never NaN.
    pub features: Vec<f32>,
    pub reasons: Vec<Reason>,
}

/// Names the code that makes the forecast, in each call's model version.
pub const VERSION: u32 = 1;

/// A fold of the calls and outcomes of one question. It never takes more than 125 MB: the bounded
/// tables of its history, and the features of the last 18,944 resolved rounds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Blend {
    history: History,
    outcomes: u64,
    /// The newest resolved rounds, in the order of their outcomes.
    examples: VecDeque<Example>,
}

impl Blend {
    pub fn called(&mut self, call: &Call) {
        self.history.called(call);
    }

    /// `time` is that of the deciding checkpoint. Void rounds never come here.
    pub fn resolved(&mut self, call: &Call, moved: bool, time: Millis) {
        self.history.resolved(call, moved, time);
        self.outcomes += 1;
        if self.examples.len() as u64 >= schedule::KEPT {
            self.examples.pop_front();
        }
        self.examples.push_back(Example { features: call.blend.features.as_slice().into(), moved });
    }

    pub fn sightings(&self, sender: &Address) -> u32 {
        self.history.wallet(sender.fingerprint()).sightings
    }

    pub fn wallet_tally(&self, sender: &Address) -> Tally {
        self.history.wallet(sender.fingerprint()).tally
    }

    pub fn has_paid(&self, sender: &Address, recipient: &Address) -> bool {
        self.history.has_paid(sender.fingerprint(), recipient.fingerprint())
    }

    /// The version of the model that must answer now.
    pub fn model_due(&self) -> Option<u64> {
        schedule::due(self.outcomes)
    }

    /// The version whose window is complete but which is not in effect yet, to fit meanwhile.
    pub fn model_next(&self) -> Option<u64> {
        schedule::next(self.outcomes)
    }

    /// The window of the model that is due or next, owned, so that another thread can fit it.
    pub fn training_set(&self, version: u64) -> TrainingSet {
        let forgotten = self.outcomes - self.examples.len() as u64;
        let position = |outcomes: u64| (outcomes.clamp(forgotten, self.outcomes) - forgotten) as usize;
        let window = position(version.saturating_sub(schedule::WINDOW))..position(version);
        TrainingSet { version, examples: self.examples.range(window).cloned().collect() }
    }

    /// The probability that a call's stored features give, as of the ledger just before it.
    pub fn recompute(&self, call: &Call, model: Option<&Model>) -> Probability {
        let tally = self.wallet_tally(&call.sighting.transfer.sender);
        let (log_odds, _) = model.map_or_else(
            || without_model(call.base_rate, call.memory, tally),
            |model| model.explain(&call.blend.features),
        );
        Probability::clamped(sigmoid(log_odds).into(), MARGIN)
    }

    pub fn forecast(&self, clues: &Clues<'_>, model: Option<&Model>) -> Blended {
        let features = measure::features(&self.history, clues);
        let tally = self.wallet_tally(&clues.sighting.transfer.sender);
        let (log_odds, mut effects) =
            model.map_or_else(|| without_model(clues.base_rate, clues.memory, tally), |model| model.explain(&features));
        if tally.n == 0 {
            // Its rates are all borrowed from its peers, so no reason may speak of its own rounds.
            for borrowed in Feature::WALLET_RATES {
                effects[Feature::PeerRate as usize] += std::mem::take(&mut effects[borrowed as usize]);
            }
        }
        if clues.species.familiarity() == 0 {
            // With no earlier sighting, this share only restates the pace of this one.
            effects[Feature::Pace as usize] += std::mem::take(&mut effects[Feature::Busy as usize]);
        }
        Blended {
            probability: Probability::clamped(sigmoid(log_odds).into(), MARGIN),
            abstains: model.is_none() && clues.memory_abstains && tally.n == 0,
            version: VERSION,
            model: model.map_or(0, Model::version),
            reasons: reason::main_reasons(&features, &effects),
            features,
        }
    }
}

/// The frequency table, with the memory's vote in place of the base rate. From even odds, the
/// base rate, the vote and the wallet's rounds each take the credit for their own step.
fn without_model(base_rate: Probability, memory: Probability, tally: Tally) -> (f32, [f32; COUNT]) {
    let base = logit(base_rate.get());
    let vote = logit(memory.get());
    let own = logit(tally.shrunk(memory.get(), VOTE_WEIGHT));
    let mut effects = [0.0; COUNT];
    effects[Feature::BaseRate as usize] = base;
    effects[Feature::Memory as usize] = vote - base;
    effects[Feature::Frequency as usize] = own - vote;
    (own, effects)
}
