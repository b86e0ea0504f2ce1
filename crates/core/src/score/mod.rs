//! How good the forecasts were, and how sure of that we can be. `docs/scoring.md` gives the method.

mod calibration;
mod clustered;
mod leaderboard;
mod scorecard;
mod scored_round;
#[cfg(test)]
mod tests;

pub use calibration::{Bin, Calibration};
pub use clustered::{Estimate, Interval};
pub use leaderboard::{LEAST_ROUNDS, LEAST_WALLETS, Leaderboard, REFERENCE, Standing, TIE};
pub use scorecard::{Counts, Difference, OwnForecaster, Score, Scorecard, Slice, Subset};
pub use scored_round::{DECIDED_EARLY, Grading, ScoredRound};

pub fn brier(probability: f64, moved: bool) -> f64 {
    (probability - f64::from(moved)).powi(2)
}

/// In nats. A certain forecast that is wrong costs about 36, not infinity.
fn log_loss(probability: f64, moved: bool) -> f64 {
    -(if moved { probability } else { 1.0 - probability }).max(f64::EPSILON).ln()
}
