//! The call's own forecaster. It gives the memory's vote, and keeps each wallet's history.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    Millis, address::Address, note::Tally, probability::Probability, question::Horizon, resolver::Resolver,
    round::Call, species::Species, trail::TrailView, transfer::Sighting,
};

/// Everything but the history that a forecast may look at.
pub struct Clues<'a> {
    pub sighting: &'a Sighting,
    pub species: Species,
    pub seen_before: bool,
    pub horizon: Horizon,
    pub trail: TrailView<'a>,
    pub open: &'a Resolver,
    pub memory: Probability,
    /// The weighted count of outcomes behind the memory's vote.
    pub memory_evidence: f64,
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
    /// The count of outcomes at which the model's window ends, or 0 before the first model.
    pub model: u64,
    pub features: Vec<f32>,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub feature: u32,
    pub value: f32,
    /// In log-odds. Above zero speaks for a move.
    pub effect: f32,
}

impl Reason {
    pub fn text(&self) -> String {
        format!("similar sightings moved again {:.0}% of the time", self.value * 100.0)
    }
}

/// Names the code that makes the forecast, in each call's model version.
pub const VERSION: u32 = 1;

/// A fold of the calls and outcomes of one question.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Blend {
    wallets: HashMap<u64, (u32, Tally)>,
    pairs: HashSet<(u64, u64)>,
}

impl Blend {
    pub fn called(&mut self, call: &Call) {
        let transfer = &call.sighting.transfer;
        self.wallets.entry(transfer.sender.fingerprint()).or_default().0 += 1;
        self.pairs.extend(
            transfer.recipients.first().map(|recipient| (transfer.sender.fingerprint(), recipient.fingerprint())),
        );
    }

    /// `time` is that of the deciding checkpoint. Void rounds never come here.
    pub fn resolved(&mut self, call: &Call, moved: bool, _time: Millis) {
        self.wallets.entry(call.sighting.transfer.sender.fingerprint()).or_default().1.count(moved);
    }

    pub fn sightings(&self, sender: &Address) -> u32 {
        self.wallets.get(&sender.fingerprint()).map_or(0, |wallet| wallet.0)
    }

    pub fn wallet_tally(&self, sender: &Address) -> Tally {
        self.wallets.get(&sender.fingerprint()).map_or(Tally::default(), |wallet| wallet.1)
    }

    pub fn has_paid(&self, sender: &Address, recipient: &Address) -> bool {
        self.pairs.contains(&(sender.fingerprint(), recipient.fingerprint()))
    }

    /// The version of the model that must answer now.
    pub fn model_due(&self) -> Option<u64> {
        None
    }

    /// The version whose window is complete but which is not in effect yet, to fit meanwhile.
    pub fn model_next(&self) -> Option<u64> {
        None
    }

    /// The window of the model that is due or next, owned, so that another thread can fit it.
    pub fn training_set(&self, version: u64) -> TrainingSet {
        TrainingSet { version }
    }

    pub fn forecast(&self, clues: &Clues<'_>, _model: Option<&Model>) -> Blended {
        Blended {
            probability: clues.memory,
            abstains: clues.memory_abstains,
            model: 0,
            features: Vec::new(),
            reasons: Vec::new(),
        }
    }
}

pub struct TrainingSet {
    version: u64,
}

#[derive(Debug)]
pub struct Model {
    version: u64,
}

impl Model {
    pub fn fit(set: &TrainingSet) -> Self {
        Self { version: set.version }
    }

    pub fn version(&self) -> u64 {
        self.version
    }
}
