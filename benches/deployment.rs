//! The three services as separate processes on a real Redis, with a key and their metrics on.

use std::time::{Duration, Instant};

use bytes::Bytes;
use rimba_api::v1::{subscribe_calls_response::Event, *};
use rimba_core::chain::Checkpoint;
use tonic::{Request, Streaming};

use crate::{
    harness::{Redis, Server, eventually, next_event},
    ledger,
    traffic::{ROUND_EVERY, Traffic},
    wire::{Filler, Wire},
};

const BEARER: &str = "Bearer benchmark-key-0123456789";

pub fn signed<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("authorization", tonic::metadata::MetadataValue::from_static(BEARER));
    request
}

pub struct Deployment {
    pub ingest: Server,
    pub naturalist: Server,
    pub scorer: Server,
    pub redis: Redis,
    pub wire: Wire,
    pub traffic: Traffic,
    /// From the naturalist's first start to ready.
    pub first_start: Duration,
    _archive: tempfile::TempDir,
}

impl Deployment {
    pub async fn with_rounds(rounds: u64) -> Self {
        let (redis, wire) = (Redis::start().await, Wire::start().await);
        let archive = tempfile::tempdir().unwrap();
        let start = async |service| {
            let command = redis
                .rimba(service)
                .args(&["--chain-url", &wire.url])
                .env("RIMBA_ARCHIVE_URL", &format!("file://{}", archive.path().display()))
                .env("RIMBA_API_KEYS", &BEARER.replace("Bearer ", "bench:"));
            // The limiters run, and are only set too high to refuse.
            let command =
                command.env("RIMBA_ACCESS_REQUESTS_PER_SECOND", "10000000").env("RIMBA_ACCESS_STREAMS", "2000");
            command.env("RIMBA_CHAIN_MAX_SILENCE", "1h").start().await
        };
        // It only reads, so it can follow the ledger as that is written.
        let scorer = start("scorer").await;
        let traffic = if rounds > 0 { ledger::write(&redis.store(), rounds).await } else { Traffic::new() };
        let started = Instant::now();
        let (ingest, naturalist) = tokio::join!(start("ingest"), start("naturalist"));
        let first_start = started.elapsed();
        wire.subscriber().await;
        let deployment = Self { ingest, naturalist, scorer, redis, wire, traffic, first_start, _archive: archive };
        deployment.settle().await;
        deployment
    }

    /// Waits until no fit or snapshot is using the processors.
    pub async fn settle(&self) {
        let mut before = self.processor_seconds();
        eventually("quiet", async || {
            tokio::time::sleep(Duration::from_millis(280)).await;
            let now = self.processor_seconds();
            (now - std::mem::replace(&mut before, now) < 0.025).then_some(())
        })
        .await;
    }

    /// Used so far by the three services and Redis.
    pub fn processor_seconds(&self) -> f64 {
        let ticks = |pid: u32| {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
            stat.rsplit(')')
                .next()
                .unwrap()
                .split_whitespace()
                .skip(11)
                .take(2)
                .map(|ticks| ticks.parse::<f64>().unwrap())
                .sum::<f64>()
        };
        [&self.ingest.child, &self.naturalist.child, &self.scorer.child, &self.redis.child]
            .map(|child| ticks(child.id()))
            .iter()
            .sum::<f64>()
            / 100.0
    }

    pub async fn subscribe(&self) -> Streaming<SubscribeCallsResponse> {
        self.naturalist
            .naturalist()
            .subscribe_calls(signed(SubscribeCallsRequest::default()))
            .await
            .unwrap()
            .into_inner()
    }

    /// Frames with a sighting each, and the last one's round id.
    pub fn rounds(&mut self, count: u64) -> (Vec<Bytes>, String) {
        let checkpoints: Vec<Checkpoint> = (0..count).map(|_| self.traffic.round(ROUND_EVERY)).collect();
        let filler = Filler::none();
        (checkpoints.iter().map(|checkpoint| filler.frame(checkpoint)).collect(), round_id(checkpoints.last().unwrap()))
    }

    /// Streams the frames, and returns once the scorer has the round.
    pub async fn run_through(&self, frames: Vec<Bytes>, last: &str) {
        let ingest = self.wire.subscriber().await;
        for frame in frames {
            ingest.send(frame).await.unwrap();
        }
        let mut scorer = self.scorer.scorer();
        eventually("the last round", async || {
            scorer.get_round(signed(GetRoundRequest { round_id: last.into() })).await.ok()
        })
        .await;
    }
}

pub fn round_id(checkpoint: &Checkpoint) -> String {
    checkpoint.sightings[0].transfer.digest.clone()
}

/// The events up to and including this round's call.
pub async fn events_until(
    events: &mut Streaming<SubscribeCallsResponse>,
    round_id: &str,
) -> Vec<SubscribeCallsResponse> {
    let mut seen = Vec::new();
    loop {
        let message = next_event(events).await;
        let last = matches!(&message.event, Some(Event::Call(call)) if call.round_id == round_id);
        seen.push(message);
        if last {
            return seen;
        }
    }
}
