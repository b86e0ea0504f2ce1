//! The starter model, which answers from a new ledger's first call until its own model takes over.

use serde::{Deserialize, Serialize};

use super::{booster::Example, chances, features::Feature, schedule::WINDOW};
use crate::{
    Millis,
    chain::Sighting,
    forecast::{Booster, Model, Recipe, TrainingSet},
    rounds::{Call, Chance, Grades, Question},
};

/// The count of the ledger's own outcomes at which its own model has about the starter's say.
const WORTH: f32 = 2_000.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Starter {
    /// The only question that it serves.
    pub question: Question,
    /// How many rounds it learned from.
    pub rounds: u64,
    /// The newest checkpoint that it knows anything of.
    pub last_checkpoint: u64,
    /// The time of the newest sighting that it learned from.
    pub last_time: Millis,
    /// In the order of [`Chance::ALL`], as far as that went when it was fitted.
    pub boosters: Vec<Booster>,
}

impl Starter {
    /// Fits the trees on calls with their grades. A round may be there `copies` times, as called by
    /// ledgers of different ages.
    pub(crate) fn boosters<'a>(calls: impl Iterator<Item = (&'a Call, Grades)>, copies: f32) -> Vec<Booster> {
        let mut set = TrainingSet { version: 0, examples: Default::default() };
        for (call, grades) in calls {
            for (chance, examples) in Chance::ALL.into_iter().zip(&mut set.examples) {
                let label = chances::label(chance, call.question.horizon, grades);
                examples.extend(label.map(|label| Example { inputs: call.blend.inputs(chance), label }));
            }
        }
        // A live ledger has these features, but with values that no file could have taught.
        Model::fit_without(Recipe::CURRENT, &set, &Feature::OF_SMALL_TRANSFERS, copies).boosters
    }

    /// It never answers for a round that it could have learned from.
    pub fn serves(&self, question: &Question, sighting: &Sighting) -> bool {
        // A transfer that is described before the first checkpoint has no number, and the present time.
        let is_later = sighting.checkpoint > self.last_checkpoint || sighting.checkpoint == 0;
        self.question == *question && is_later && sighting.time > self.last_time
    }

    /// Its share of the log-odds beside the ledger's own model of this version. The share falls a
    /// little with each new model, and is zero once the model's window is full.
    pub(super) fn share(own: Option<u64>) -> f32 {
        let outcomes = own.unwrap_or(0).min(WINDOW) as f32;
        (1.0 - outcomes / WINDOW as f32) * WORTH / (WORTH + outcomes)
    }
}
