//! The three services as separate processes on a real Redis, with a key, names, an archive and their metrics on.

use std::{
    ops::Range,
    path::Path,
    time::{Duration, Instant},
};

use bytes::Bytes;
use rimba_api::v1::{subscribe_calls_response::Event, *};
use rimba_core::chain::Checkpoint;
use tonic::{Request, Streaming};

use crate::{
    harness::{Redis, Rimba, Server, eventually, next_event},
    ledger,
    traffic::{ROUND_EVERY, Traffic, address},
    wire::{Filler, Wire},
};

pub const BEARER: &str = "Bearer benchmark-key-0123456789";
/// These are the busiest wallets, and the recipients of most transfers.
const NAMED: u64 = 1_000;
/// Positions in [`stat`]: the time in user and kernel mode, and the scheduling policy.
const TICKS: Range<usize> = 11..13;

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
    _files: tempfile::TempDir,
}

impl Deployment {
    pub async fn with_rounds(rounds: u64) -> Self {
        Self::start(rounds, |command| command).await
    }

    pub async fn start(rounds: u64, settings: impl Fn(Rimba) -> Rimba) -> Self {
        let (redis, wire) = (Redis::start().await, Wire::start().await);
        let files = tempfile::tempdir().unwrap();
        let names = files.path().join("names.csv");
        let rows = (0..NAMED).map(|wallet| format!("{},Simulated {wallet},exchange\n", address(wallet).to_hex()));
        std::fs::write(&names, format!("address,name,kind\n{}", rows.collect::<String>())).unwrap();
        let start = async |service| {
            let command = redis
                .rimba(service)
                .args(&["--chain-url", &wire.url])
                .env("RIMBA_ARCHIVE_URL", &format!("file://{}/archive", files.path().display()))
                .env("RIMBA_NAMES_FILE", names.to_str().unwrap())
                .env("RIMBA_API_KEYS", &BEARER.replace("Bearer ", "bench:"));
            // The limiters run, and are only set too high to refuse.
            let command =
                command.env("RIMBA_ACCESS_REQUESTS_PER_SECOND", "10000000").env("RIMBA_ACCESS_STREAMS", "2000");
            settings(command).env("RIMBA_CHAIN_MAX_SILENCE", "1h").start().await
        };
        // It only reads, so it can follow the ledger as that is written.
        let scorer = start("scorer").await;
        let traffic = if rounds > 0 { ledger::write(&redis.store(), rounds).await } else { Traffic::new() };
        let started = Instant::now();
        let (ingest, naturalist) = tokio::join!(start("ingest"), start("naturalist"));
        let first_start = started.elapsed();
        wire.subscriber().await;
        let deployment = Self { ingest, naturalist, scorer, redis, wire, traffic, first_start, _files: files };
        deployment.settle().await;
        deployment
    }

    /// Waits until no fit or snapshot is using the processors.
    pub async fn settle(&self) {
        let mut before = self.processor_seconds();
        eventually("quiet", async || {
            tokio::time::sleep(Duration::from_millis(150)).await;
            let now = self.processor_seconds();
            (now - std::mem::replace(&mut before, now) < 0.015).then_some(())
        })
        .await;
    }

    /// Used so far by the three services and Redis.
    pub fn processor_seconds(&self) -> f64 {
        let children = [&self.ingest.child, &self.naturalist.child, &self.scorer.child, &self.redis.child];
        let ticks = children.map(|child| stat(Path::new(&format!("/proc/{}", child.id())))[TICKS].iter().sum::<f64>());
        ticks.iter().sum::<f64>() / 100.0
    }

    /// Whether the naturalist has a thread that fits a model.
    pub fn is_fitting(&self) -> bool {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.naturalist.child.id())).unwrap();
        threads.flatten().any(|thread| std::fs::read(thread.path().join("comm")).is_ok_and(|name| name == b"fit\n"))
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
        // Each of these waits for what is on its way, so no pause between tries is timed.
        let request = PredictRequest { transaction_digest: last.into(), ..Default::default() };
        let (mut naturalist, mut scorer) = (self.naturalist.naturalist(), self.scorer.scorer());
        eventually("the last call", async || naturalist.predict(signed(request.clone())).await.ok()).await;
        let request = GetRoundRequest { round_id: last.into() };
        eventually("the last round", async || scorer.get_round(signed(request.clone())).await.ok()).await;
    }
}

/// The fields of a process's or thread's `stat` that come after its name. None if it has ended.
fn stat(folder: &Path) -> Vec<f64> {
    let text = std::fs::read_to_string(folder.join("stat")).unwrap_or_default();
    text.rsplit(')').next().unwrap().split_whitespace().map(|field| field.parse().unwrap_or(f64::NAN)).collect()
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
