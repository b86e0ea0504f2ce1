//! `fan_out`: a burst of events to 1,000 subscribers.

use std::time::Instant;

use rimba_api::v1::{ResolveRequest, naturalist_service_client::NaturalistServiceClient};
use tokio::{sync::watch, task::JoinHandle};

use crate::{
    Figure,
    deployment::{Deployment, events_until},
    floor::{Floor, Replies},
    harness::PATIENCE,
    median,
    raw::Client,
};

const SUBSCRIBERS: usize = 1_000;
const CONNECTIONS: usize = 50;
/// Bytes. A heartbeat is shorter, and any call is longer.
const HEARTBEAT: usize = 300;

pub async fn measure(deployment: &mut Deployment, quick: bool) -> Figure {
    let (passes, rounds) = if quick { (1, 50) } else { (3, 150) };
    let mut rates = Vec::new();
    for _ in 0..passes {
        rates.push(burst(deployment, rounds).await);
    }
    let (ours, floor) = rates.into_iter().unzip();
    Figure { name: "fan_out", unit: "deliveries a second", ours: median(ours), floor: median(floor) }
}

/// Deliveries a second by RIMBA, and by the floor.
async fn burst(deployment: &mut Deployment, rounds: u64) -> (f64, f64) {
    let outcomes = deployment.naturalist.metric("rimba_outcomes_total").await;
    let (expected, count) = watch::channel(usize::MAX);
    let subscribers = subscribe(&deployment.naturalist.grpc, &count).await;
    let ((frames, last), mut witness, ingest) =
        (deployment.rounds(rounds), deployment.subscribe().await, deployment.wire.subscriber().await);
    let started = Instant::now();
    for frame in frames {
        ingest.send(frame).await.unwrap();
    }
    let events = events_until(&mut witness, &last).await;
    expected.send_replace(events.len());
    let deliveries = (events.len() * SUBSCRIBERS) as f64;
    let ours = deliveries / all_served(subscribers, started).await;
    deployment.settle().await;
    let outcomes = deployment.naturalist.metric("rimba_outcomes_total").await - outcomes;
    assert_eq!(events.len() as u64, rounds + outcomes as u64, "an event was lost for every subscriber");

    let floor = Floor::start(&["server"], &Replies { prediction: None, events });
    let (subscribers, mut trigger) =
        (subscribe(&floor.url, &count).await, NaturalistServiceClient::connect(floor.url.clone()).await.unwrap());
    let started = Instant::now();
    trigger.resolve(ResolveRequest::default()).await.unwrap();
    (ours, deliveries / all_served(subscribers, started).await)
}

/// Each ends when it has had the expected count of events, and so never if one is lost.
async fn subscribe(url: &str, expected: &watch::Receiver<usize>) -> Vec<JoinHandle<()>> {
    let mut clients = futures::future::join_all((0..CONNECTIONS).map(|_| Client::connect(url))).await;
    let mut subscribers = Vec::new();
    for number in 0..SUBSCRIBERS {
        let (mut stream, mut expected) = (clients[number % CONNECTIONS].subscribe().await, expected.clone());
        subscribers.push(tokio::spawn(async move {
            let mut received = 0;
            while received < *expected.borrow_and_update() {
                tokio::select! {
                    biased;
                    length = stream.message() => received += usize::from(length.unwrap().unwrap() > HEARTBEAT),
                    _ = expected.changed() => {}
                }
            }
            assert_eq!(received, *expected.borrow());
        }));
    }
    subscribers
}

async fn all_served(subscribers: Vec<JoinHandle<()>>, started: Instant) -> f64 {
    tokio::time::timeout(PATIENCE, futures::future::try_join_all(subscribers))
        .await
        .expect("an event was lost")
        .unwrap();
    started.elapsed().as_secs_f64()
}
