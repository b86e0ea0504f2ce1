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
    features,
    flat_tree::{DEPTH, FlatTree, Inputs, WIDTH, walk},
    recipe::Growth,
};

/// A graded round as the trees of one chance learn from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Example {
    pub inputs: Arc<[f32]>,
    pub label: bool,
}

/// The trees of one chance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Booster {
    /// The log-odds of the YES rate among the examples.
    pub average: f32,

    pub trees: Vec<FlatTree>,
}

impl Booster {
    /// A pure function of its arguments. The trees split on no input that is `left_out`.
    pub(super) fn fit(growth: Growth, examples: &[Example], left_out: &[usize]) -> Self {
        let yes = examples.iter().filter(|example| example.label).count();
        let average = logit((yes as f64 + 1.0) / (examples.len() as f64 + 2.0));
        Self { average, trees: boost(growth, examples, vec![average; examples.len()], left_out) }
    }

    /// The log-odds of a YES, and how far each input moved them from the average round's.
    pub(super) fn explain(&self, inputs: &[f32]) -> (f32, [f32; WIDTH]) {
        let mut effects = [0.0; WIDTH];
        let sum = walk(&self.trees, &Inputs::new(inputs), |input, change| effects[input] += change);
        (self.average + sum, effects)
    }

    pub(super) fn log_odds(&self, inputs: &Inputs) -> f32 {
        self.average + walk(&self.trees, inputs, |_, _| {})
    }
}

fn boost(growth: Growth, examples: &[Example], mut scores: Vec<f32>, left_out: &[usize]) -> Vec<FlatTree> {
    let rows = examples.len();
    if rows == 0 {
        return Vec::new();
    }
    let column = |input: usize| {
        examples.iter().map(move |example| features::read(&example.inputs, input).map_or(f64::NAN, f64::from))
    };
    let values: Vec<f64> = (0..growth.inputs).flat_map(column).collect();
    let binned = bin_matrix(&Matrix::new(&values, rows, growth.inputs), &vec![1.0; rows], growth.bins, f64::NAN, false)
        .expect("forust bins any matrix whose missing value is NaN");
    let bins = Matrix::new(&binned.binned_data, rows, growth.inputs);
    let usable = |column: &usize| !left_out.contains(column) && binned.nunique[*column] > 1;
    let usable: Vec<usize> = (0..growth.inputs).filter(usable).collect();
    if usable.is_empty() {
        return Vec::new();
    }
    let splitter = MissingImputerSplitter {
        l1: 0.0,
        l2: growth.l2,
        max_delta_step: 0.0,
        gamma: 0.0,
        min_leaf_weight: 1.0,
        learning_rate: growth.learning_rate,
        allow_missing_splits: true,
        constraints_map: ConstraintMap::new(),
    };
    let grow = |round: u32| {
        let slopes = scores.iter().zip(examples).map(|(score, example)| {
            let p = sigmoid(*score);
            (p - f32::from(example.label), p * (1.0 - p))
        });
        let (gradients, hessians): (Vec<f32>, Vec<f32>) = slopes.unzip();
        let mut tree = Tree::new();
        tree.fit(
            &bins,
            (0..rows).collect(),
            &draw(&usable, growth.inputs_per_tree, round),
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
    (0..growth.trees).map(grow).collect()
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

    fn fit(rows: u32, example: impl Fn(u32) -> (Vec<f32>, bool)) -> Booster {
        let examples =
            (0..rows).map(example).map(|(features, moved)| Example { inputs: features.into(), label: moved });
        Booster::fit(crate::forecast::Recipe::of(1).unwrap().main, &examples.collect::<Vec<_>>(), &[1])
    }

    fn chance(model: &Booster, features: &[f32]) -> f32 {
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
        assert!(chance(&fit(600, |_| (vec![1.0; WIDTH + 5], false)), &[1.0]) < 0.01);
    }
}
