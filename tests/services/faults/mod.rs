//! A seeded run of faults, compared with a clean run. `RIMBA_TEST_FAULTS` and `RIMBA_TEST_SEED` make it
//! longer or another.

mod deployment;
mod subscriber;

use std::time::Duration;

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rimba_api::v1::*;
use rimba_sim::node::{Node, Pace};
use rimba_streams::Stream;
use tokio::time::sleep;

use self::deployment::{Deployment, Fault, SCORERS};
use crate::harness::*;

const CHECKPOINTS_PER_FAULT: u64 = 12;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What must not depend on faults: the round, its forecasts and its outcome.
fn essence(round: &Round) -> (String, Vec<Forecast>, RoundState, Option<Resolution>) {
    (id_of(round), round.call.clone().unwrap().forecasts, round.state(), round.resolution.clone())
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

    let node = Node::start(seeded_chain(seed, checkpoints).0, Pace::Manual).await.unwrap();
    let mut all = Deployment::start(s3, node).await;
    let subscriber = all.subscriber.clone();
    let subscribing = tokio::spawn(subscriber.clone().resume_throughout());
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let kinds = Fault::LONG.iter().chain(&Fault::QUICK).chain(&Fault::QUICK);
    let mut kinds: Vec<Fault> = kinds.copied().cycle().take(faults as usize).collect();
    kinds.shuffle(&mut random);
    // The faults begin once there is an archive to lose.
    all.node.until(|counts| counts.streams > 0).await;
    all.release(CHECKPOINTS_PER_FAULT / 2);
    all.restored().await;
    for (number, fault) in (1..).zip(kinds) {
        assert!(!subscribing.is_finished(), "a cursor was refused");
        println!("fault {number}: {fault:?}");
        all.release((number * CHECKPOINTS_PER_FAULT - 1).saturating_sub(all.released));
        // So that faults land at different points of the work, and not to wait for anything.
        sleep(Duration::from_millis(random.random_range(0..25))).await;
        all.meet(fault, (CHECKPOINTS_PER_FAULT / 2).min(checkpoints - 1 - all.released), &mut random).await;
        if number % 2 == 0 && number < faults {
            // A new stream starts after the tip, so the chain must go on for ingest to see its hole.
            all.release(1);
            let due = sightings[((number - 1) * CHECKPOINTS_PER_FAULT) as usize];
            eventually("progress", async || (subscriber.calls() >= due || subscribing.is_finished()).then_some(()))
                .await;
        }
    }
    all.node.faults(|faults| *faults = Default::default());
    all.node.release(u64::MAX);
    let is_done = || subscriber.rounds().len() >= clean.len() || subscribing.is_finished();
    eventually("every event", async || is_done().then_some(())).await;
    assert!(!subscribing.is_finished(), "a cursor was refused");
    assert!(
        subscriber.rounds().iter().map(essence).eq(clean),
        "the subscriber saw something else than in the clean run"
    );

    for scorer in &all.servers[SCORERS..] {
        let counts =
            async || scorer.scorer().get_scorecard(GetScorecardRequest::default()).await.ok()?.into_inner().counts;
        eventually("the scorecard", async || {
            counts().await.filter(|counts| (counts.scored, counts.pending, counts.void) == (rounds as u32, 0, 0))
        })
        .await;
    }
    for server in &mut all.servers[..2] {
        server.stop().await;
    }
    let _writer = all.rimba("naturalist").start().await;
    eventually("the archive to agree with Redis", async || {
        let copy = all.restored().await;
        let [archive, store] =
            [copy.store(), all.redis.store()].map(|store| async move { store.head(Stream::Rounds).await.unwrap() });
        (archive.await == store.await).then_some(())
    })
    .await;

    assert!(all.redis.store().oldest(Stream::Rounds).await.unwrap().index > 1);
    let verified = all.rimba("verify").args(&["--sample", "20"]).run().await.ok();
    assert!(verified.contains("confirmed 20 rounds"), "{verified}");
    let ledger = all.rimba("export").run().await.ok();
    let cursors: std::collections::HashSet<&str> = ledger.lines().filter_map(|line| line.split('"').nth(5)).collect();
    let sent = subscriber.sent.lock();
    let events = || sent.iter().filter(|sent| sent.round.is_some());
    let replaced: Vec<_> = events().filter(|sent| !cursors.contains(&sent.cursor.to_string()[..])).collect();
    assert!(replaced.iter().all(|sent| sent.is_excused), "an event was replaced that Redis had not lost");
    println!(
        "{faults} faults, {rounds} rounds, {} events sent, {} of them lost by Redis and replaced, {} take-overs",
        events().count(),
        replaced.len(),
        all.take_overs
    );
}
