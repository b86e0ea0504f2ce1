//! `catch_up` and `history`: mainnet's mix of checkpoints, as fast as all three services take them.

use std::{hint::black_box, ops::Range, time::Instant};

use rimba_chain::CHECKPOINTS_PER_PAGE;
use rimba_core::chain::Checkpoint;
use sui_rpc::proto::sui::rpc::v2::{self as sui, ledger_service_client::LedgerServiceClient};
use tonic::transport::Channel;

use crate::{
    Figure,
    deployment::{Deployment, round_id},
    floor,
    traffic::{CHECKPOINT_EVERY, ROUND_EVERY},
    wire::{Filler, Wire},
};

/// In one pass. That is more than ingest would fetch one at a time.
const CHECKPOINTS: usize = 3_000;
const UNIT: &str = "checkpoints a second";

/// The checkpoints come in the node's stream.
pub async fn streamed(deployment: &mut Deployment, passes: usize) -> Figure {
    let (filler, wire) = (Filler::real(), Wire::start().await);
    let (mut stream, reader) = (floor::checkpoints(&wire.url).await, wire.subscriber().await);
    let mut rates = Vec::new();
    for _ in 0..=passes {
        let checkpoints = stretch(deployment);
        let frames: Vec<_> = checkpoints.iter().map(|checkpoint| filler.frame(checkpoint)).collect();
        let ours = rate(deployment.run_through(frames.clone(), &round_id(&checkpoints[CHECKPOINTS - 1]))).await;
        deployment.settle().await;

        let decode = tokio::spawn(async move {
            for _ in 0..CHECKPOINTS {
                black_box(stream.message().await.unwrap().unwrap());
            }
            stream
        });
        let started = Instant::now();
        for frame in &frames {
            reader.send(frame.clone()).await.unwrap();
        }
        stream = decode.await.unwrap();
        rates.push([ours, CHECKPOINTS as f64 / started.elapsed().as_secs_f64()]);
    }
    assert_no_gap(deployment).await;
    Figure::of_passes("catch_up", UNIT, rates)
}

/// Only the newest checkpoint comes in the stream, so ingest has to list the others.
pub async fn listed(deployment: &mut Deployment, passes: usize) -> Figure {
    let (filler, client) = (Filler::real(), LedgerServiceClient::new(floor::channel(&deployment.wire.url)));
    let mut rates = Vec::new();
    for _ in 0..=passes {
        let checkpoints = stretch(deployment);
        let (newest, past) = checkpoints.split_last().unwrap();
        deployment.wire.keep(past, &filler);
        let ours = rate(deployment.run_through(vec![filler.frame(newest)], &round_id(newest))).await;
        deployment.settle().await;
        let list = tokio::spawn(rate(list(client.clone(), past[0].number..newest.number)));
        rates.push([ours, list.await.unwrap()]);
    }
    assert_no_gap(deployment).await;
    Figure::of_passes("history", UNIT, rates)
}

/// With mainnet's share of sightings, and one in the last checkpoint.
fn stretch(deployment: &mut Deployment) -> Vec<Checkpoint> {
    let every = (ROUND_EVERY / CHECKPOINT_EVERY) as usize;
    (0..CHECKPOINTS).rev().map(|left| deployment.traffic.next(left % every == 0)).collect()
}

async fn rate(work: impl Future<Output = ()>) -> f64 {
    let started = Instant::now();
    work.await;
    CHECKPOINTS as f64 / started.elapsed().as_secs_f64()
}

/// Asks for one page after another, as a node's cursors require.
async fn list(mut client: LedgerServiceClient<Channel>, range: Range<u64>) {
    let mut next = range.start;
    while next < range.end {
        let mut request = sui::ListCheckpointsRequest::default();
        (request.start_checkpoint, request.end_checkpoint) = (Some(next), Some(range.end));
        let mut page = client.list_checkpoints(request).await.unwrap().into_inner();
        while let Some(frame) = page.message().await.unwrap() {
            black_box(frame);
        }
        next += CHECKPOINTS_PER_PAGE;
    }
}

async fn assert_no_gap(deployment: &Deployment) {
    assert_eq!(deployment.ingest.metric("rimba_gaps_total").await, 0.0, "checkpoints were left out");
}
