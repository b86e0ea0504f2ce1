//! `call_latency`: from a checkpoint leaving the node to its call at a subscriber.

use std::time::{Duration, Instant};

use rimba_api::v1::{SubscribeCallsRequest, naturalist_service_client::NaturalistServiceClient};
use rimba_core::{MINUTE, Millis, rounds::Record};
use rimba_ledger::LedgerEntry;
use rimba_streams::{Entry, Stream};

use crate::{
    Figure,
    deployment::{Deployment, events_until, round_id},
    floor::{Floor, Process, Script},
    median,
    wire::{Filler, Wire},
};

/// Long enough for every process to be idle again.
const BETWEEN: Duration = Duration::from_millis(3);
/// In the chain's time. Notes are written at most this often.
const NOTE_EVERY: Millis = 5 * MINUTE;
/// Samples that are not counted.
const WARM_UP: usize = 10;

pub async fn measure(deployment: &mut Deployment, samples: usize) -> Figure {
    let (filler, store, redis) = (Filler::real(), deployment.redis.store(), deployment.redis.url.clone());
    let (mut events, ingest) = (deployment.subscribe().await, deployment.wire.subscriber().await);

    let (wire, mut floor) = (Wire::start().await, Floor::start(Some(&redis)).await);
    let newest = store.head(Stream::Sightings).await.unwrap().index;
    let input = store.read(Stream::Sightings, newest - 1, 1).await.unwrap().remove(0).payload;
    let _relay = Process::start(&["relay", &wire.url, &redis, &input.len().to_string()]);
    let mut client = NaturalistServiceClient::connect(floor.url.clone()).await.unwrap();
    let mut bare_events = client.subscribe_calls(SubscribeCallsRequest::default()).await.unwrap().into_inner();
    let relay = wire.subscriber().await;

    let mut times = Vec::new();
    for _ in 0..WARM_UP + samples {
        let checkpoint = deployment.traffic.round(NOTE_EVERY);
        let (frame, round_id) = (filler.frame(&checkpoint), round_id(&checkpoint));
        let before = store.head(Stream::Rounds).await.unwrap().index;
        tokio::time::sleep(BETWEEN).await;
        let sent = Instant::now();
        ingest.send(frame.clone()).await.unwrap();
        let told = events_until(&mut events, &round_id).await;
        let ours = sent.elapsed().as_secs_f64() * 1e6;

        let entries = store.read(Stream::Rounds, before, 1_000).await.unwrap();
        if !has_outcome_and_note(&entries) {
            continue;
        }
        let entries = entries.into_iter().map(|entry| entry.payload).collect();
        floor.load(Script { entries, ..Script::of(&told) }).await;
        tokio::time::sleep(BETWEEN).await;
        let sent = Instant::now();
        relay.send(frame).await.unwrap();
        events_until(&mut bare_events, &round_id).await;
        times.push((ours, sent.elapsed().as_secs_f64() * 1e6));
    }
    assert!(times.len() > samples / 2, "few checkpoints had both an outcome and a note");
    let (ours, floor) = times.into_iter().skip(WARM_UP).unzip();
    Figure { name: "call_latency", unit: "µs", ours: median(ours), floor: median(floor) }
}

fn has_outcome_and_note(entries: &[Entry]) -> bool {
    let records = || entries.iter().map(|entry| LedgerEntry::decode(entry).unwrap().record);
    records().any(|record| matches!(record, Record::Outcome(_)))
        && records().any(|record| matches!(record, Record::Written(_)))
}
