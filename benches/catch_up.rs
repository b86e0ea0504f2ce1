//! `catch_up`: mainnet's mix of checkpoints, as fast as all three services take them.

use std::time::Instant;

use crate::{
    Figure,
    deployment::{Deployment, round_id},
    floor, median,
    traffic::{CHECKPOINT_EVERY, ROUND_EVERY},
    wire::{Filler, Wire},
};

const PASSES: usize = 3;

pub async fn measure(checkpoints: usize) -> Figure {
    let (mut deployment, filler, count) = (Deployment::with_rounds(0).await, Filler::real(), checkpoints / PASSES);
    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..PASSES {
        let (mut frames, mut last) = (Vec::new(), String::new());
        for left in (0..count).rev() {
            let sighted = left % (ROUND_EVERY / CHECKPOINT_EVERY) as usize == 0;
            let checkpoint = deployment.traffic.next(sighted);
            frames.push(filler.frame(&checkpoint));
            last = if sighted { round_id(&checkpoint) } else { last };
        }

        let wire = Wire::start().await;
        let mut stream = floor::checkpoints(&wire.url).await;
        let (reader, started) = (wire.subscriber().await, Instant::now());
        let decode = tokio::spawn(async move {
            for _ in 0..count {
                std::hint::black_box(stream.message().await.unwrap().unwrap());
            }
        });
        for frame in frames.clone() {
            reader.send(frame).await.unwrap();
        }
        decode.await.unwrap();
        bare.push(count as f64 / started.elapsed().as_secs_f64());

        let started = Instant::now();
        deployment.run_through(frames, &last).await;
        ours.push(count as f64 / started.elapsed().as_secs_f64());
    }
    assert_eq!(deployment.ingest.metric("rimba_checkpoints_total").await, (count * PASSES) as f64);
    Figure { name: "catch_up", unit: "checkpoints a second", ours: median(ours), floor: median(bare) }
}
