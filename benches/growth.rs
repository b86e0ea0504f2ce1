//! `growth`: the processor time of a round in all three services and Redis, with its share of the
//! model's fits and of the snapshots.

use crate::{Figure, deployment::Deployment};

pub async fn measure(large: &mut Deployment, small: &mut Deployment, rounds: u64) -> Figure {
    Figure { name: "growth", unit: "µs a round", ours: cost(large, rounds).await, floor: cost(small, rounds).await }
}

async fn cost(deployment: &mut Deployment, rounds: u64) -> f64 {
    let (frames, last) = deployment.rounds(rounds);
    let before = deployment.processor_seconds();
    deployment.run_through(frames, &last).await;
    deployment.settle().await;
    (deployment.processor_seconds() - before) * 1e6 / rounds as f64
}
