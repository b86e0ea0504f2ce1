//! `growth`: the processor time of a round in all three services and Redis, with its share of the
//! model's fits and of the snapshots. A quick run is short enough to fall between two snapshots.

use crate::{Figure, deployment::Deployment, traffic::REFIT_EVERY};

/// Each pass has as many rounds as come between two fits of a large ledger.
pub async fn measure(large: &mut Deployment, small: &mut Deployment, passes: u32) -> Figure {
    large.settle().await;
    let (mut ours, mut floor) = (0.0, 0.0);
    for _ in 0..passes {
        ours += cost(large).await / f64::from(passes);
        floor += cost(small).await / f64::from(passes);
    }
    Figure { name: "growth", unit: "µs a round", ours, floor }
}

async fn cost(deployment: &mut Deployment) -> f64 {
    let (frames, last) = deployment.rounds(REFIT_EVERY);
    let before = deployment.processor_seconds();
    deployment.run_through(frames, &last).await;
    deployment.settle().await;
    (deployment.processor_seconds() - before) * 1e6 / REFIT_EVERY as f64
}
