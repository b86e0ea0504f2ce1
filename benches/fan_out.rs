//! `fan_out`: a burst of events to 1,000 subscribers.

use std::time::Instant;

use tokio::{sync::watch, task::JoinHandle};
use tonic::Streaming;

use crate::{
    Figure,
    deployment::{Deployment, events_until},
    floor::{Floor, Script},
    harness::PATIENCE,
    raw::Client,
};

const SUBSCRIBERS: usize = 1_000;
const CONNECTIONS: usize = 50;
/// Each makes a call, and about one resolution.
const ROUNDS: u64 = 50;
/// Bytes. A heartbeat is shorter, and any call is longer.
const HEARTBEAT: usize = 300;

pub async fn measure(deployment: &mut Deployment, passes: usize) -> Figure {
    let (mut floor, ingest) = (Floor::start(None).await, deployment.wire.subscriber().await);
    let (mut ours, mut bare) = (subscribe(&deployment.naturalist.grpc).await, subscribe(&floor.url).await);
    let mut witness = deployment.subscribe().await;
    let mut rates = Vec::new();
    for _ in 0..=passes {
        let outcomes = deployment.naturalist.metric("rimba_outcomes_total").await;
        let ((frames, last), (expected, count)) = (deployment.rounds(ROUNDS), watch::channel(usize::MAX));
        let (reading, started) = (read(ours, &count), Instant::now());
        for frame in frames {
            ingest.send(frame).await.unwrap();
        }
        let events = events_until(&mut witness, &last).await;
        expected.send_replace(events.len());
        ours = all_served(reading).await;
        let our_time = started.elapsed();
        let outcomes = deployment.naturalist.metric("rimba_outcomes_total").await - outcomes;
        assert_eq!(events.len() as u64, ROUNDS + outcomes as u64, "an event was lost for every subscriber");

        floor.load(Script::of(&events)).await;
        let (reading, started) = (read(bare, &count), Instant::now());
        floor.broadcast().await;
        bare = all_served(reading).await;
        let deliveries = (events.len() * SUBSCRIBERS) as f64;
        rates.push([our_time, started.elapsed()].map(|time| deliveries / time.as_secs_f64()));
    }
    Figure::of_passes("fan_out", "deliveries a second", rates)
}

async fn subscribe(url: &str) -> Vec<Streaming<usize>> {
    let clients = futures::future::join_all((0..CONNECTIONS).map(|_| Client::connect(url))).await;
    let subscribers = clients.into_iter().cycle().take(SUBSCRIBERS);
    futures::future::join_all(subscribers.map(async |mut client| client.subscribe().await)).await
}

/// Each ends when it has had the expected count of events, and so never if one is lost.
fn read(streams: Vec<Streaming<usize>>, expected: &watch::Receiver<usize>) -> Vec<JoinHandle<Streaming<usize>>> {
    let read = |mut stream: Streaming<usize>| {
        let mut expected = expected.clone();
        tokio::spawn(async move {
            let (mut received, mut count) = (0, *expected.borrow_and_update());
            while received < count {
                tokio::select! {
                    biased;
                    length = stream.message() => received += usize::from(length.unwrap().unwrap() > HEARTBEAT),
                    _ = expected.changed() => count = *expected.borrow(),
                }
            }
            assert_eq!(received, count);
            stream
        })
    };
    streams.into_iter().map(read).collect()
}

async fn all_served(reading: Vec<JoinHandle<Streaming<usize>>>) -> Vec<Streaming<usize>> {
    tokio::time::timeout(PATIENCE, futures::future::try_join_all(reading)).await.expect("an event was lost").unwrap()
}
