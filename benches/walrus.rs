//! The time from a checkpoint to its call with Walrus Memory, against a stand-in relayer whose recall takes 1 s.

use std::time::{Duration, Instant};

use rimba_api::v1::MemoryState;
use rimba_sim::relayer::{Options, Relayer};

use crate::{
    deployment::{Deployment, events_until, round_id},
    harness::round_of,
    median,
    traffic::ROUND_EVERY,
    wire::Filler,
};

const RECALL: Duration = Duration::from_secs(1);
const CALLS: usize = 60;

pub async fn report() {
    let relayer = Relayer::start(Options::unlimited()).await.unwrap();
    relayer.set(|knobs| knobs.recall_delay = RECALL);
    let (key, account) = (relayer.delegate_key(), relayer.account_id());
    let variables = [
        ("MEMWAL_SERVER_URL", relayer.url()),
        ("MEMWAL_DELEGATE_KEY", &key),
        ("MEMWAL_ACCOUNT_ID", &account),
        // The chain runs faster than mainnet here, which must not use up the points.
        ("RIMBA_WALRUS_POINTS_PER_MINUTE", "10000"),
        ("RIMBA_WALRUS_POINTS_PER_HOUR", "10000"),
    ];
    let mut deployment = Deployment::start(0, &variables).await;
    let (filler, mut events, ingest) =
        (Filler::real(), deployment.subscribe().await, deployment.wire.subscriber().await);
    let mut calls = Vec::new();
    for _ in 0..CALLS {
        let checkpoint = deployment.traffic.round(ROUND_EVERY);
        let (frame, sent) = (filler.frame(&checkpoint), Instant::now());
        ingest.send(frame).await.unwrap();
        let told = events_until(&mut events, &round_id(&checkpoint)).await;
        let state = round_of(told.last().unwrap()).call.unwrap().memory_state();
        calls.push((state, sent.elapsed().as_secs_f64() * 1e3));
    }
    println!("\nfrom checkpoint to call, when a recall takes {RECALL:?}:");
    for state in [MemoryState::Fresh, MemoryState::Cached, MemoryState::Unavailable] {
        let times: Vec<f64> = calls.iter().filter(|call| call.0 == state).map(|call| call.1).collect();
        if let Some(most) = times.iter().copied().reduce(f64::max) {
            println!("{state:?} notes: N = {}, median {:.1} ms, at most {most:.1} ms", times.len(), median(times));
        }
    }
}
