//! A fitted model: the trees of every chance.

use super::{booster::Example, chances::OWN_RATES, features::Feature};
use crate::{
    forecast::{Booster, Learner, Recipe},
    rounds::Chance,
};

/// The window of one model: for each chance, its examples, oldest first.
pub struct TrainingSet {
    pub(super) version: u64,
    pub(super) examples: [Vec<Example>; Chance::ALL.len()],
}

#[derive(Debug)]
pub struct Model {
    recipe: &'static Recipe,
    version: u64,
    /// In the order of [`Chance::ALL`], as far as the recipe and the examples go.
    pub(super) boosters: Vec<Booster>,
}

impl Model {
    /// A pure function of the set, on the calling thread.
    pub fn fit(recipe: &'static Recipe, set: &TrainingSet) -> Self {
        Self::fit_without(recipe, set, &[], 1.0)
    }

    /// `copies` is how often each round is in the set, so that repeats do not pass for evidence.
    pub(super) fn fit_without(recipe: &'static Recipe, set: &TrainingSet, left_out: &[Feature], copies: f32) -> Self {
        let fit = |(chance, examples): (Chance, &Vec<Example>)| {
            let mut growth = recipe.growth(chance).filter(|growth| examples.len() >= growth.least_examples)?;
            growth.l2 *= copies;
            // The base rate drifts so slowly that a tree would only read the date from it.
            let first = if chance == Chance::Main { 0 } else { OWN_RATES };
            let left_out: Vec<usize> =
                left_out.iter().chain(&[Feature::BaseRate]).map(|feature| first + *feature as usize).collect();
            Some(Booster::fit(growth, examples, &left_out))
        };
        Self {
            recipe,
            version: set.version,
            boosters: Chance::ALL.into_iter().zip(&set.examples).map_while(fit).collect(),
        }
    }

    pub fn version(&self) -> u64 {
        self.version
    }
}

/// The fitted models that may still have to answer: the one in effect and the next.
#[derive(Debug, Default)]
pub struct Models(Vec<Model>);

impl Models {
    pub fn get(&self, recipe: &Recipe, version: u64) -> Option<&Model> {
        self.0.iter().find(|model| model.version == version && model.recipe == recipe)
    }

    /// Keeps the model, and drops those that the learner has moved past.
    pub fn add(&mut self, model: Model, learner: &Learner) {
        let due = learner.model_due().unwrap_or(0);
        self.0.retain(|model| model.version >= due);
        self.0.push(model);
    }

    /// The model that must answer now, fitted on this thread if need be. `None` before the first is due.
    pub fn fit_due(&mut self, recipe: &'static Recipe, learner: &Learner) -> Option<&Model> {
        let version = learner.model_due()?;
        if self.get(recipe, version).is_none() {
            self.add(Model::fit(recipe, &learner.training_set(version)), learner);
        }
        self.get(recipe, version)
    }
}
