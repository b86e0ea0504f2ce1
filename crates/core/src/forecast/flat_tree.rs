//! A fitted tree laid out as a complete binary tree, so that a walk has no branch to mispredict.

use forust_ml::tree::Tree;
use serde::{Deserialize, Serialize};

use super::{chances::OWN_RATES, features};

pub const DEPTH: usize = 4;
const LEAVES: usize = 1 << DEPTH;
const BATCH: usize = 4;
/// The most inputs that a tree can read: a chance's own rates, and the features.
pub const WIDTH: usize = OWN_RATES + features::COUNT;
const SLOTS: usize = (2 * WIDTH).next_power_of_two();

/// The root is node 1, and the children of node n are 2n and 2n + 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlatTree {
    /// Twice the position of the input that a node reads, and one more if a missing value goes right.
    inputs: [u16; LEAVES],
    cuts: [f32; LEAVES],
    /// Log-odds: a leaf's own, or the mean of the leaves below, by their weight in the fit.
    values: [f32; 2 * LEAVES],
}

impl FlatTree {
    pub fn new(tree: &Tree) -> Self {
        let mut flat = Self::default();
        flat.place(tree, 0, 1);
        flat
    }

    /// The tree's inputs, cuts and values, as a starter model stores them.
    pub fn parts(&self) -> (&[u16], &[f32], &[f32]) {
        (&self.inputs, &self.cuts, &self.values)
    }

    /// `None` unless they are what [`Self::parts`] could give.
    pub fn from_parts(inputs: &[u16], cuts: &[f32], values: &[f32]) -> Option<Self> {
        let is_sound =
            inputs.iter().all(|input| usize::from(*input) < 2 * WIDTH) && values.iter().all(|value| value.is_finite());
        Some(Self { inputs: inputs.try_into().ok()?, cuts: cuts.try_into().ok()?, values: values.try_into().ok()? })
            .filter(|_| is_sound)
    }

    fn place(&mut self, tree: &Tree, from: usize, to: usize) {
        let node = &tree.nodes[from];
        if node.is_leaf {
            // A leaf above the last level is repeated below, so the way down changes nothing.
            self.values[to] = node.weight_value;
            if to < LEAVES {
                self.place(tree, from, 2 * to);
                self.place(tree, from, 2 * to + 1);
            }
            return;
        }
        self.inputs[to] = 2 * node.split_feature as u16 + u16::from(node.missing_node == node.right_child);
        self.cuts[to] = node.split_value as f32;
        self.place(tree, node.left_child, 2 * to);
        self.place(tree, node.right_child, 2 * to + 1);
        let [left, right] = [node.left_child, node.right_child].map(|child| tree.nodes[child].hessian_sum);
        self.values[to] = (left * self.values[2 * to] + right * self.values[2 * to + 1]) / (left + right);
    }
}

/// Returns the sum of the leaves reached. `credit` hears of each step: the input that was split on,
/// and the change of value. A batch of trees descends together, so that no step waits on the one before it.
pub fn walk(trees: &[FlatTree], inputs: &Inputs, mut credit: impl FnMut(usize, f32)) -> f32 {
    let (batches, rest) = trees.as_chunks::<BATCH>();
    let sum = batches.iter().fold(0.0, |sum, batch| descend(sum, batch, inputs, &mut credit));
    rest.iter().fold(sum, |sum, tree| descend(sum, std::array::from_ref(tree), inputs, &mut credit))
}

fn descend<const N: usize>(
    sum: f32,
    trees: &[FlatTree; N],
    Inputs(inputs): &Inputs,
    credit: &mut impl FnMut(usize, f32),
) -> f32 {
    let mut nodes = [1; N];
    for _ in 0..DEPTH {
        for (tree, node) in trees.iter().zip(&mut nodes) {
            // The remainders change nothing. They spare each step its bounds checks.
            let (parent, input) = (*node % LEAVES, usize::from(tree.inputs[*node % LEAVES]) % SLOTS);
            *node = 2 * parent + usize::from(inputs[input] >= tree.cuts[parent]);
            credit(input / 2, tree.values[*node] - tree.values[parent]);
        }
    }
    trees.iter().zip(nodes).fold(sum, |sum, (tree, leaf)| sum + tree.values[leaf])
}

/// What trees read. Each value is here twice: if it is missing, below every cut and then above.
pub struct Inputs([f32; SLOTS]);

impl Inputs {
    /// Those past the end of `values` are missing.
    pub fn new(values: &[f32]) -> Self {
        let mut inputs = Self([0.0; SLOTS]);
        inputs.set_first(WIDTH, values);
        inputs
    }

    pub fn set_first(&mut self, count: usize, values: &[f32]) {
        for (position, pair) in self.0.as_chunks_mut().0.iter_mut().enumerate().take(count) {
            *pair = features::read(values, position).map_or([f32::NEG_INFINITY, f32::INFINITY], |value| [value; 2]);
        }
    }
}
