//! The rules' time for one checkpoint of many sightings, and the scorer's memory under many callers.

use std::time::Instant;

use rimba_api::v1::GetFlowsRequest;
use rimba_core::{
    HOUR,
    chain::{Checkpoint, CoinType, Coins, Transfer},
    offline::Runner,
    rounds::{ChainId, Source},
    rules::Rules,
};

use crate::{
    deployment::{Deployment, signed},
    footprint::megabytes,
    traffic::address,
};

/// Calls them all, moves each sender once in the next checkpoint, and lets every window pass.
fn microseconds_each(sightings: u64, sender: fn(u64) -> u64) -> f64 {
    let checkpoint = |number: u64, time, count: u64| {
        let mut checkpoint = Checkpoint::empty(ChainId("burst".into()), number, time, Source::Simulated);
        for position in 0..count {
            let transfer = Transfer {
                digest: format!("{number}-{position}"),
                sender: address(sender(position)),
                coin_type: CoinType::from_canonical(CoinType::SUI),
                amount: if number == 2 { 1 } else { 1 << 40 },
                recipients: vec![address(0)],
                gains: Vec::new(),
            };
            checkpoint.add_transaction(vec![transfer], &Coins::default());
        }
        checkpoint
    };
    let checkpoints = [checkpoint(1, 0, sightings), checkpoint(2, 1, sightings), checkpoint(3, 2 * HOUR, 1)];
    let (mut runner, started) = (Runner::new(Rules::default()), Instant::now());
    runner.models = None;
    for checkpoint in &checkpoints {
        runner.recent.take_in(checkpoint);
        runner.run(checkpoint);
    }
    started.elapsed().as_secs_f64() * 1e6 / sightings as f64
}

pub async fn report() {
    for sightings in [100, 1_000, 10_000] {
        let senders: [fn(u64) -> u64; 2] = [|_| 1, |position| 1 + position];
        let [one, many] =
            senders.map(|sender| crate::median((0..5).map(|_| microseconds_each(sightings, sender)).collect()));
        println!("a checkpoint of {sightings} sightings: {one:.0} µs each from one sender, {many:.0} µs from as many");
    }
    callers(&mut Deployment::with_rounds(100_000).await).await;
}

/// After 30,000 sightings within an hour, whose windows are then all open.
pub async fn callers(deployment: &mut Deployment) {
    let checkpoints: Vec<_> = (0..30_000).map(|_| deployment.traffic.round(100)).collect();
    let last = checkpoints.last().unwrap().sightings[0].transfer.digest.clone();
    let filler = crate::wire::Filler::real();
    deployment.run_through(checkpoints.iter().map(|checkpoint| filler.frame(checkpoint)).collect(), &last).await;
    let scorer = &deployment.scorer;
    let flows =
        (0..300).map(async |_| _ = scorer.scorer().get_flows(signed(GetFlowsRequest::default())).await.unwrap());
    let (client, url) = (crate::harness::http(), format!("{}/v1/rounds.csv", scorer.http));
    let start = async |_| {
        client
            .get(&url)
            .header("authorization", crate::deployment::BEARER)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
    };
    let stalled_downloads = futures::future::join_all((0..300).map(start)).await;
    futures::future::join_all(flows).await;
    println!(
        "the scorer with 300 callers of GetFlows and {} stalled downloads: a peak of {:.0} MB",
        stalled_downloads.len(),
        megabytes(scorer, "VmHWM:")
    );
}
