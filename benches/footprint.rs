//! Memory, start-up, takeover and Redis's bytes on a large ledger, and a soak.

use std::time::{Duration, Instant};

use rimba_api::v1::{
    GetFlowsRequest, GetScorecardRequest, GetStatusRequest, GetWalletRequest, ListRoundsRequest, Movement, Order,
    TraceRoundRequest,
};

use crate::{
    deployment::{Deployment, signed},
    harness::Server,
    traffic::{CHECKPOINT_EVERY, ROUND_EVERY},
    wire::Filler,
};

const SOAK_SPEED: u32 = 100;

pub fn megabytes(server: &Server, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse::<f64>()
        .unwrap()
        * 1.024e-3
}

fn memory(title: &str, deployment: &Deployment, field: &str) {
    let [ingest, naturalist, scorer] =
        [&deployment.ingest, &deployment.naturalist, &deployment.scorer].map(|server| megabytes(server, field));
    println!("{title}: ingest {ingest:.0} MB, naturalist {naturalist:.0} MB, scorer {scorer:.0} MB");
}

fn redis_bytes(deployment: &Deployment) -> f64 {
    deployment.redis.command::<redis::InfoDict>(&["INFO", "memory"]).get("used_memory").unwrap()
}

/// Prints the median of five runs.
async fn timed<T>(what: &str, mut run: impl AsyncFnMut() -> T) -> T {
    let mut runs = Vec::new();
    for _ in 0..5 {
        let started = Instant::now();
        let answer = run().await;
        runs.push((started.elapsed(), answer));
    }
    runs.sort_by_key(|(took, _)| *took);
    let (took, answer) = runs.swap_remove(2);
    println!("{what}: {took:.1?}");
    answer
}

pub async fn report(mut deployment: Deployment, soak_minutes: u32) {
    memory("\nresident on an empty ledger", &Deployment::with_rounds(0).await, "VmRSS:");
    let rounds = deployment.scorer.scorer().get_status(signed(GetStatusRequest {})).await.unwrap().into_inner().rounds;
    println!("with {rounds} rounds and {} wallets:", deployment.traffic.wallets);
    let started = Instant::now();
    deployment
        .scorer
        .scorer()
        .max_decoding_message_size(usize::MAX)
        .get_scorecard(signed(GetScorecardRequest::default()))
        .await
        .unwrap();
    println!("an uncached scorecard: {:.2} s", started.elapsed().as_secs_f64());
    for (what, address) in [
        ("the busiest", crate::traffic::address(1)),
        ("a quiet", crate::traffic::address(deployment.traffic.wallets / 2)),
    ] {
        let (mut scorer, started) = (deployment.scorer.scorer(), Instant::now());
        let wallet =
            scorer.get_wallet(signed(GetWalletRequest { address: address.to_hex() })).await.unwrap().into_inner();
        let (profiled, sightings) = (started.elapsed(), wallet.sightings_sent + wallet.sightings_received);
        scorer
            .list_rounds(signed(ListRoundsRequest { recipient: address.to_hex(), ..Default::default() }))
            .await
            .unwrap();
        println!(
            "{what} wallet, with {sightings} sightings: GetWallet {profiled:.1?}, a page by recipient {:.1?}",
            started.elapsed() - profiled
        );
    }
    let mut scorer = deployment.scorer.scorer();
    let largest = ListRoundsRequest { order: Order::Amount.into(), ..Default::default() };
    let page =
        timed("a sorted page", async || scorer.list_rounds(signed(largest.clone())).await.unwrap().into_inner()).await;
    let filtered =
        ListRoundsRequest { order: Order::Dollars.into(), movements: vec![Movement::Sweep.into()], ..largest };
    timed("a sorted page of few matches", async || scorer.list_rounds(signed(filtered.clone())).await.unwrap()).await;
    timed("a day's flows", async || scorer.get_flows(signed(GetFlowsRequest::default())).await.unwrap()).await;
    let mut slowest = Duration::ZERO;
    for round_id in page.rounds.iter().map(crate::harness::id_of) {
        let started = Instant::now();
        scorer.trace_round(signed(TraceRoundRequest { round_id })).await.unwrap();
        slowest = slowest.max(started.elapsed());
    }
    println!("the slowest of {} traces: {slowest:.1?}", page.rounds.len());
    memory("resident", &deployment, "VmRSS:");
    memory("at the peak, which includes reading the whole ledger and writing snapshots", &deployment, "VmHWM:");
    println!("Redis, with the archive on: {:.0} MB, snapshots included", redis_bytes(&deployment) / 1e6);
    println!("naturalist from start to ready with no snapshot: {:.1} s", deployment.first_start.as_secs_f64());

    for (name, server) in [
        ("ingest", &mut deployment.ingest),
        ("naturalist", &mut deployment.naturalist),
        ("scorer", &mut deployment.scorer),
    ] {
        let started = Instant::now();
        server.crash().await;
        server.ready().await;
        println!(
            "{name} from start to ready: {:.2} s, with a peak of {:.0} MB",
            started.elapsed().as_secs_f64(),
            megabytes(server, "VmHWM:")
        );
    }

    deployment.naturalist.reaches("rimba_lease_held", 1.0).await;
    let standby = deployment.naturalist.recipe.start().await;
    let started = Instant::now();
    drop(std::mem::replace(&mut deployment.naturalist, standby));
    let (frames, last) = deployment.rounds(1);
    deployment.run_through(frames, &last).await;
    println!("from kill -9 of the leader to the standby's first call: {:.2} s", started.elapsed().as_secs_f64());
    soak(&mut deployment, soak_minutes).await;
    crate::burst::callers(&mut deployment).await;
}

/// The first two minutes fill the recent transfers and the sightings stream up to their two hours.
async fn soak(deployment: &mut Deployment, minutes: u32) {
    let (filler, ingest) = (Filler::real(), deployment.wire.subscriber().await);
    let mut ticks = tokio::time::interval(Duration::from_millis(CHECKPOINT_EVERY as u64) / SOAK_SPEED);
    for minute in 1..=minutes {
        let (before, started) = (deployment.processor_seconds(), Instant::now());
        for step in 0..60_000 * i64::from(SOAK_SPEED) / CHECKPOINT_EVERY {
            ticks.tick().await;
            let checkpoint = deployment.traffic.next(step % (ROUND_EVERY / CHECKPOINT_EVERY) == 0);
            ingest.send(filler.frame(&checkpoint)).await.unwrap();
        }
        // A backlog would show in the time to this round.
        let (frames, last) = deployment.rounds(1);
        deployment.run_through(frames, &last).await;
        let seconds = started.elapsed().as_secs_f64();
        let title = format!(
            "soak at {SOAK_SPEED} times mainnet, minute {minute} in {seconds:.1} s on {:.2} cores, {} checkpoints kept, Redis {:.0} MB",
            (deployment.processor_seconds() - before) / seconds,
            deployment.redis.command::<u64>(&["XLEN", "rimba:sightings"]),
            redis_bytes(deployment) / 1e6,
        );
        memory(&title, deployment, "VmRSS:");
    }
}
