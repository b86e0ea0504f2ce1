//! Boosted trees on the log loss.
//!
//! forust bins the features and grows each tree. The boosting loop is here because forust's own
//! calls the platform's `exp`, whose last bit may differ between replicas.

use std::sync::Arc;

use forust_ml::{
    Matrix,
    binning::bin_matrix,
    constraints::ConstraintMap,
    gradientbooster::GrowPolicy,
    sampler::SampleMethod,
    splitter::MissingImputerSplitter,
    tree::{Tree, split_bins},
};
use serde::{Deserialize, Serialize};

use super::{
    features::{COUNT, Feature},
    flat_tree::{DEPTH, FlatTree, walk},
};
use crate::forecast::{Learner, Recipe};

/// A resolved round: the features that its call stored, and whether the sender moved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Example {
    pub features: Arc<[f32]>,
    pub moved: bool,
}

/// The window of one model, oldest first.
pub struct TrainingSet {
    pub(super) version: u64,
    pub(super) examples: Vec<Example>,
}

#[derive(Debug)]
pub struct Model {
    recipe: &'static Recipe,
    version: u64,
    /// The log-odds of the window's YES rate.
    start: f32,
    trees: Vec<FlatTree>,
}

impl Model {
    /// A pure function of the set, on the calling thread.
    pub fn fit(recipe: &'static Recipe, set: &TrainingSet) -> Self {
        let yes = set.examples.iter().filter(|example| example.moved).count();
        let start = logit((yes as f64 + 1.0) / (set.examples.len() as f64 + 2.0));
        Self { recipe, version: set.version, start, trees: boost(recipe, &set.examples, start) }
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// The log-odds of a move, and how far the splits on each feature moved them.
    pub(super) fn explain(&self, features: &[f32]) -> (f32, [f32; COUNT]) {
        let (sum, effects) = walk(&self.trees, features);
        (self.start + sum, effects)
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

fn boost(recipe: &Recipe, examples: &[Example], start: f32) -> Vec<FlatTree> {
    let rows = examples.len();
    if rows == 0 {
        return Vec::new();
    }
    let column = |feature: &'static Feature| {
        examples.iter().map(|example| feature.read(&example.features).map_or(f64::NAN, f64::from))
    };
    let values: Vec<f64> = Feature::ALL[..recipe.features].iter().flat_map(column).collect();
    let binned =
        bin_matrix(&Matrix::new(&values, rows, recipe.features), &vec![1.0; rows], recipe.bins, f64::NAN, false)
            .expect("forust bins any matrix whose missing value is NaN");
    let bins = Matrix::new(&binned.binned_data, rows, recipe.features);
    // The base rate drifts so slowly that a tree would only read the date from it.
    let usable = |column: &usize| *column != Feature::BaseRate as usize && binned.nunique[*column] > 1;
    let usable: Vec<usize> = (0..recipe.features).filter(usable).collect();
    if usable.is_empty() {
        return Vec::new();
    }
    let splitter = MissingImputerSplitter {
        l1: 0.0,
        l2: recipe.l2,
        max_delta_step: 0.0,
        gamma: 0.0,
        min_leaf_weight: 1.0,
        learning_rate: recipe.learning_rate,
        allow_missing_splits: true,
        constraints_map: ConstraintMap::new(),
    };
    let mut scores = vec![start; rows];
    let grow = |round: u32| {
        let slopes = scores.iter().zip(examples).map(|(score, example)| {
            let p = sigmoid(*score);
            (p - f32::from(example.moved), p * (1.0 - p))
        });
        let (gradients, hessians): (Vec<f32>, Vec<f32>) = slopes.unzip();
        let mut tree = Tree::new();
        tree.fit(
            &bins,
            (0..rows).collect(),
            &draw(&usable, recipe.features_per_tree, round),
            &binned.cuts,
            &gradients,
            &hessians,
            &splitter,
            1 << DEPTH,
            DEPTH,
            false,
            &SampleMethod::None,
            &GrowPolicy::DepthWise,
        );
        let splits = split_bins(&tree, &binned.cuts);
        for (row, score) in scores.iter_mut().enumerate() {
            let bin = |column: usize| binned.binned_data[column * rows + row];
            *score += tree.predict_row_from_bins(bin, &splits, 0, &f64::NAN) as f32;
        }
        FlatTree::new(&tree)
    };
    (0..recipe.trees).map(grow).collect()
}

/// The columns that one tree may split on. A hash draws them, so no generator's version matters.
fn draw(columns: &[usize], count: usize, round: u32) -> Vec<usize> {
    let mut drawn = columns.to_vec();
    drawn.sort_by_cached_key(|column| xxhash_rust::xxh3::xxh3_64_with_seed(&[*column as u8], round.into()));
    drawn.truncate(count);
    drawn.sort_unstable();
    drawn
}

pub(super) fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + libm::expf(-log_odds))
}

pub(super) fn logit(probability: f64) -> f32 {
    let p = probability.clamp(1e-6, 1.0 - 1e-6);
    libm::log(p / (1.0 - p)) as f32
}

#[cfg(test)]
mod tests {
    use super::super::features::MISSING;
    use super::*;

    fn fit(rows: u32, example: impl Fn(u32) -> (Vec<f32>, bool)) -> Model {
        let examples = (0..rows).map(example).map(|(features, moved)| Example { features: features.into(), moved });
        Model::fit(Recipe::CURRENT, &TrainingSet { version: rows.into(), examples: examples.collect() })
    }

    fn chance(model: &Model, features: &[f32]) -> f32 {
        sigmoid(model.explain(features).0)
    }

    #[test]
    fn the_feature_that_decides_takes_the_credit_and_effects_add_up() {
        let model = fit(700, |row| (vec![(row % 7) as f32, 0.0, (row % 10) as f32], row % 10 >= 7));
        let (high, high_effects) = model.explain(&[3.0, 0.0, 7.0]);
        let (low, low_effects) = model.explain(&[3.0, 0.0, 6.0]);
        assert!(sigmoid(high) > 0.9 && sigmoid(low) < 0.1);
        assert!(high_effects[2] > 2.0 && low_effects[2] < -1.0 && high_effects[0].abs() < 0.01);
        let moved = high_effects.iter().sum::<f32>() - low_effects.iter().sum::<f32>();
        assert!((high - low - moved).abs() < 1e-3);
    }

    #[test]
    fn a_shorter_vector_reads_as_missing_on_either_side_of_a_split() {
        for like_high in [false, true] {
            let model = fit(600, |row| match row % 3 {
                0 => (Vec::new(), like_high),
                value => (vec![value as f32], value == 2),
            });
            assert_eq!(chance(&model, &[]), chance(&model, &[MISSING]));
            assert_eq!(chance(&model, &[]) > 0.5, like_high);
            assert!(chance(&model, &[1.0]) < 0.1 && chance(&model, &[2.0]) > 0.9);
        }
    }

    #[test]
    fn a_window_with_nothing_to_learn_gives_its_rate() {
        assert_eq!(chance(&fit(0, |_| (Vec::new(), true)), &[]), 0.5);
        assert!((chance(&fit(600, |row| (Vec::new(), row % 4 == 0)), &[1.0]) - 0.25).abs() < 0.01);
        assert!(chance(&fit(600, |_| (vec![1.0; COUNT + 5], false)), &[1.0]) < 0.01);
    }
}
