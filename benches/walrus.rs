//! How long calls wait for Walrus Memory, and how many do, against a stand-in relayer whose recall takes 1 s.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use rimba_api::v1::{Call, MemoryState};
use rimba_core::{rounds::Answer, score::brier};
use rimba_runtime::Config;
use rimba_sim::{
    node::replay_digest,
    relayer::{Options, Relayer},
};

use crate::{
    deployment::{Deployment, events_until, round_id},
    harness::{Redis, after, next_event, real_rounds, round_of, with_walrus},
    median,
    traffic::ROUND_EVERY,
    wire::Filler,
};

const RECALL: Duration = Duration::from_secs(1);
const CALLS: usize = 60;
/// The real rounds are replayed this much faster, and so are recalls, writes and refreshes.
const SPEED: u32 = 400;
/// How long the stand-in takes to store a note.
const WRITE: Duration = Duration::from_secs(30);

pub async fn report() {
    on_a_new_ledger().await;
    if let Some(file) = real_rounds() {
        on_the_real_rounds(&file).await;
    }
}

async fn on_a_new_ledger() {
    let relayer = Relayer::start(Options::unlimited()).await.unwrap();
    relayer.set(|knobs| knobs.recall_delay = RECALL);
    // The chain runs faster than mainnet here, which must not use up the points.
    let settings = |command| {
        with_walrus(command, &relayer)
            .env("RIMBA_WALRUS_POINTS_PER_MINUTE", "10000")
            .env("RIMBA_WALRUS_POINTS_PER_HOUR", "10000")
    };
    let mut deployment = Deployment::start(0, settings).await;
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

async fn on_the_real_rounds(file: &str) {
    let rows = rimba_rounds_csv::read_file(file).unwrap();
    let Config { walrus, headline, .. } = Config::from_toml("").unwrap();
    let (relayer, redis) = (Relayer::start(Options::unlimited()).await.unwrap(), Redis::start().await);
    relayer.set(|knobs| (knobs.recall_delay, knobs.job_delay) = (RECALL / SPEED, WRITE / SPEED));
    let shortened = |wait: Duration| format!("{}us", (wait / SPEED).as_micros());
    let naturalist = with_walrus(redis.rimba("naturalist"), &relayer)
        .env("RIMBA_WALRUS_REFRESH_AFTER", &shortened(walrus.refresh_after))
        .env("RIMBA_WALRUS_POLL_AFTER", &shortened(walrus.poll_after))
        // Points are counted by the wall clock, so each minute gets those of the chain's hours that pass in it.
        .env("RIMBA_WALRUS_POINTS_PER_MINUTE", &(walrus.points_per_hour * SPEED / 60).to_string())
        .env("RIMBA_WALRUS_POINTS_PER_HOUR", &(walrus.points_per_hour * SPEED).to_string());
    let naturalist = naturalist.start().await;
    let mut events = naturalist.subscribe(after("")).await;
    let _ingest = redis.rimba("ingest").args(&["--replay", file, "--speed", &SPEED.to_string()]).start().await;

    let (mut calls, mut spent) = (HashMap::<String, Call>::new(), Vec::new());
    let mut hours = tokio::time::interval(Duration::from_hours(1) / SPEED);
    while calls.len() < rows.len() {
        tokio::select! {
            event = next_event(&mut events) => calls.extend(round_of(&event).call.map(|call| (call.round_id.clone(), call))),
            _ = hours.tick() => spent.push(naturalist.metric("rimba_walrus_points_total").await),
        }
    }

    let memory = |call: &Call| call.forecasts.iter().find(|forecast| forecast.forecaster == "memory").cloned().unwrap();
    let waited = calls.values().filter(|call| call.memory_state() == MemoryState::Fresh).count();
    let abstained = calls.values().filter(|call| call.memory_state() != MemoryState::Fresh);
    let abstained = abstained.filter(|call| !memory(call).abstain_reason.is_empty()).count();
    println!("\nof {} real rounds, {waited} waited for a recall and {abstained} abstained without one", rows.len());

    let errors = rows.iter().filter(|row| row.labels == headline).filter_map(|row| {
        let moved = row.resolution.and_then(|(answer, _)| Answer::moved(answer))?;
        Some(brier(memory(&calls[&replay_digest(&row.round_id)]).probability, moved))
    });
    let errors: Vec<f64> = errors.collect();
    println!("the memory's Brier score: {:.4}, N = {}", errors.iter().sum::<f64>() / errors.len() as f64, errors.len());
    let most = spent.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
    println!("points in an hour of the chain: at most {most}, of the {} allowed", walrus.points_per_hour);
}
