//! `call_latency`: from a checkpoint leaving the node to its call at a subscriber.

use std::time::{Duration, Instant};

use rimba_api::v1::{SubscribeCallsRequest, naturalist_service_client::NaturalistServiceClient};

use crate::{
    Figure,
    deployment::{Deployment, events_until, round_id},
    floor::{Floor, Replies},
    harness::next_event,
    median,
    traffic::ROUND_EVERY,
    wire::{Filler, Wire},
};

/// Long enough for every process to be idle again.
const BETWEEN: Duration = Duration::from_millis(3);

pub async fn measure(deployment: &mut Deployment, samples: usize) -> Figure {
    let (filler, mut events, ingest) =
        (Filler::real(), deployment.subscribe().await, deployment.wire.subscriber().await);
    let first = deployment.traffic.round(ROUND_EVERY);
    ingest.send(filler.frame(&first)).await.unwrap();
    let replies = Replies {
        prediction: None,
        events: events_until(&mut events, &round_id(&first)).await.pop().into_iter().collect(),
    };

    let wire = Wire::start().await;
    let server = Floor::start(&["server", &deployment.redis.url], &replies);
    let _relay = Floor::start(&["relay", &wire.url, &deployment.redis.url], &replies);
    let mut client = NaturalistServiceClient::connect(server.url.clone()).await.unwrap();
    let mut bare_events = client.subscribe_calls(SubscribeCallsRequest::default()).await.unwrap().into_inner();
    let relay = wire.subscriber().await;

    let (mut ours, mut floor) = (Vec::new(), Vec::new());
    for _ in 0..samples {
        // On mainnet a hundred checkpoints come between two sightings, and take the expiries and small moves.
        let mut before = deployment.traffic.quiet(ROUND_EVERY);
        let mut checkpoint = deployment.traffic.round(0);
        before.others = std::mem::take(&mut checkpoint.others);
        let (frame, round_id) = (filler.frame(&checkpoint), round_id(&checkpoint));
        tokio::time::sleep(BETWEEN).await;
        let sent = Instant::now();
        relay.send(frame.clone()).await.unwrap();
        next_event(&mut bare_events).await;
        floor.push(sent.elapsed().as_secs_f64() * 1e6);
        ingest.send(filler.frame(&before)).await.unwrap();
        tokio::time::sleep(BETWEEN).await;
        let sent = Instant::now();
        ingest.send(frame).await.unwrap();
        events_until(&mut events, &round_id).await;
        ours.push(sent.elapsed().as_secs_f64() * 1e6);
    }
    Figure { name: "call_latency", unit: "µs", ours: median(ours), floor: median(floor) }
}
