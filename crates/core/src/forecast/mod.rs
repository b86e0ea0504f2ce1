//! The forecasters: three baselines, and the blend, which is boosted trees over the memory's vote and
//! each wallet's history.
//!
//! `docs/blend.md` describes the features, the trees, the schedule of fits and the memory bounds.

mod baselines;
mod booster;
mod chances;
mod features;
mod flat_tree;
mod forecaster;
mod learner;
mod measure;
mod model;
mod probability;
mod rates;
mod reasons;
mod recipe;
mod schedule;
mod starter;
mod teacher;
#[cfg(test)]
mod tests;

pub use baselines::Baselines;
pub use booster::Booster;
pub use chances::ChanceGroups;
pub use features::{Feature, MISSING};
pub use flat_tree::FlatTree;
pub use forecaster::{Forecast, Forecaster, Forecasts};
pub use learner::{Answering, Blended, Clues, Learner};
pub use model::{Model, Models, TrainingSet};
pub use probability::Probability;
pub use reasons::Reason;
pub use recipe::Recipe;
pub use starter::Starter;
pub use teacher::{Learners, Teacher};
