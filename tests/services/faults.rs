//! A seeded run of faults against two replicas of each service, compared with a clean run.
//! They are on a Redis Cluster with a replica, and archive to an S3 server.
//! `RIMBA_TEST_FAULTS` and `RIMBA_TEST_SEED` make it longer or another.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rand::{Rng, SeedableRng};
use rimba_api::v1::{naturalist_service_client::NaturalistServiceClient, subscribe_calls_response::Event, *};
use rimba_sim::node::{Cut, Node, Pace};
use rimba_streams::Stream;
use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use crate::harness::*;

const CHECKPOINTS_PER_FAULT: u64 = 12;
/// Longer than a lease lasts.
const PAUSE: Duration = Duration::from_millis(3_500);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What must not depend on faults: the round, its forecasts and its outcome.
fn essence(round: &Round) -> (String, Vec<Forecast>, RoundState, Option<Resolution>) {
    (id_of(round), round.call.clone().unwrap().forecasts, round.state(), round.resolution.clone())
}

/// Follows the calls, going from one naturalist to the other whenever its stream breaks or stalls.
async fn resume_throughout(addresses: Arc<Mutex<Vec<String>>>, seen: Arc<Mutex<Vec<Round>>>) {
    let mut cursor = "0".to_owned();
    for turn in 0.. {
        let address = addresses.lock()[turn % 2].clone();
        let open =
            async { Some(NaturalistServiceClient::connect(address).await.ok()?.subscribe_calls(after(&cursor)).await) };
        match timeout(Duration::from_secs(1), open).await.ok().flatten() {
            Some(Ok(stream)) => {
                let mut stream = stream.into_inner();
                while let Ok(Ok(Some(message))) = timeout(Duration::from_secs(1), stream.message()).await {
                    if !matches!(message.event, Some(Event::Heartbeat(_))) {
                        seen.lock().push(round_of(&message));
                    }
                    cursor = message.cursor;
                }
            }
            Some(Err(status)) => assert_ne!(status.code(), tonic::Code::OutOfRange),
            None => {}
        }
        sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_full_of_faults_ends_as_a_clean_one_does() {
    let (faults, seed) = (setting("RIMBA_TEST_FAULTS", 30), setting("RIMBA_TEST_SEED", 1));
    let Some(s3) = S3::start().await else { return };
    let checkpoints = faults * CHECKPOINTS_PER_FAULT;
    let (chain, sightings) = seeded_chain(seed, checkpoints);
    let rounds = *sightings.last().unwrap();
    let mut clean = Vec::new();
    {
        let (redis, node) = (Redis::start().await, Node::start(chain, Pace::Reader).await.unwrap());
        let server = redis.rimba("up").args(&["--chain-url", &node.url()]).start().await;
        let mut events = server.subscribe(after("0")).await;
        while clean.len() < 2 * rounds {
            clean.push(essence(&round_of(&next_event(&mut events).await)));
        }
    }

    let (mut redis, node) =
        (Redis::cluster().await, Node::start(seeded_chain(seed, checkpoints).0, Pace::Manual).await.unwrap());
    let mut standby = redis.replica().await;
    let archived = |command| s3.archive(command).env("RIMBA_ARCHIVE_KEEP_ENTRIES", "40");
    let mut servers = Vec::new();
    for service in ["naturalist", "naturalist", "ingest", "ingest", "scorer", "scorer"] {
        servers.push(archived(redis.rimba(service)).args(&["--chain-url", &node.url()]).start().await);
    }
    let naturalists = |servers: &[Server]| servers[..2].iter().map(|server| server.grpc.clone()).collect::<Vec<_>>();
    let (addresses, seen) = (Arc::new(Mutex::new(naturalists(&servers))), Arc::new(Mutex::new(Vec::<Round>::new())));
    let subscriber = tokio::spawn(resume_throughout(addresses.clone(), seen.clone()));
    let called = || seen.lock().iter().filter(|round| round.resolution.is_none()).count();

    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let mut kinds: Vec<u64> = (0..faults).map(|fault| fault % 13).collect();
    rand::seq::SliceRandom::shuffle(&mut kinds[..], &mut random);
    for (fault, kind) in (1..).zip(kinds) {
        let released = fault * CHECKPOINTS_PER_FAULT - 1;
        node.release(FIRST + released);
        // So that faults land at different points of the work, and not to wait for anything.
        sleep(Duration::from_millis(random.random_range(0..25))).await;
        let replica = random.random_range(0..2);
        match kind {
            0..=4 => {
                servers[[0, 0, 2, 2, 4][kind as usize] + replica].crash().await;
                *addresses.lock() = naturalists(&servers);
            }
            5 => {
                let (first, lease) = [(0, "naturalist"), (2, "ingest")][replica];
                let holds = servers[first].metric(&format!("rimba_lease_held{{lease=\"{lease}\"}}")).await > 0.0;
                let paused = &servers[first + usize::from(!holds)];
                paused.signal(Signal::STOP);
                node.release(FIRST + released + CHECKPOINTS_PER_FAULT / 2);
                sleep(PAUSE).await;
                paused.signal(Signal::CONT);
            }
            6 | 7 => {
                redis.kill();
                redis.revive().await;
            }
            10 => {
                standby.take_over().await;
                std::mem::swap(&mut redis, &mut standby);
            }
            11 => {
                let archive = rustix::process::Pid::from_child(&s3.child);
                rustix::process::kill_process(archive, Signal::STOP).unwrap();
                node.release(FIRST + released + CHECKPOINTS_PER_FAULT / 2);
                sleep(PAUSE / 4).await;
                rustix::process::kill_process(archive, Signal::CONT).unwrap();
            }
            12 => {
                // On SIGTERM the writer archives and trims, so the kill lands in that work.
                let holds =
                    servers[0].get("/metrics").await.unwrap().1.contains("rimba_lease_held{lease=\"archive\"} 1");
                servers[usize::from(!holds)].signal(Signal::TERM);
                sleep(Duration::from_millis(random.random_range(0..60))).await;
                servers[usize::from(!holds)].signal(Signal::KILL);
                servers[usize::from(!holds)] = servers[usize::from(!holds)].recipe.spawn().await;
                *addresses.lock() = naturalists(&servers);
            }
            _ => {
                node.faults(|faults| {
                    (faults.repeat_on_reconnect, faults.skip_on_reconnect) = if kind == 8 { (7, 0) } else { (0, 3) }
                });
                node.cut([Cut::Clean, Cut::Error][replica]);
            }
        }
        if fault % 2 == 0 {
            // A new stream starts after the tip, so the chain must go on for ingest to see its hole.
            node.release(FIRST + released + 1);
            let due = sightings[released.saturating_sub(CHECKPOINTS_PER_FAULT) as usize];
            eventually("progress", async || (called() >= due || subscriber.is_finished()).then_some(())).await;
        }
    }
    node.faults(|faults| *faults = Default::default());
    node.release(u64::MAX);
    eventually("every event", async || (seen.lock().len() >= clean.len() || subscriber.is_finished()).then_some(()))
        .await;
    assert!(!subscriber.is_finished(), "a cursor was refused");
    assert!(seen.lock().iter().map(essence).eq(clean), "the subscriber saw something else than in the clean run");

    for scorer in &servers[4..] {
        let counts =
            async || scorer.scorer().get_scorecard(GetScorecardRequest::default()).await.ok()?.into_inner().counts;
        eventually("the scorecard", async || {
            counts().await.filter(|counts| (counts.scored, counts.pending, counts.void) == (rounds as u32, 0, 0))
        })
        .await;
    }
    servers[..2].iter().for_each(|server| server.signal(Signal::TERM));
    for server in &mut servers[..2] {
        server.exit().await;
    }
    let writer = archived(redis.rimba("naturalist")).start().await;
    writer.reaches("rimba_lease_held{lease=\"archive\"}", 1.0).await;
    let restored = Redis::start().await;
    eventually("the archive to agree with Redis", async || {
        restored.command::<()>(&["FLUSHALL"]);
        archived(restored.rimba("restore")).args(&["--all"]).run().await.ok();
        let [archive, store] =
            [restored.store(), redis.store()].map(|store| async move { store.head(Stream::Rounds).await.unwrap() });
        (archive.await == store.await).then_some(())
    })
    .await;

    assert!(redis.store().oldest(Stream::Rounds).await.unwrap().index > 1);
    let verified =
        archived(redis.rimba("verify")).args(&["--chain-url", &node.url(), "--sample", "20"]).run().await.ok();
    assert!(
        verified.contains(&format!("{rounds} calls and {rounds} outcomes")) && verified.contains("confirmed 20 rounds"),
        "{verified}"
    );
    println!("{faults} faults, {rounds} rounds");
}
