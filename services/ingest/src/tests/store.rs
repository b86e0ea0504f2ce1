use rimba_core::{
    chain::{BotAction, Request},
    forecast::Probability,
    rounds::RoundId,
};
use rimba_streams::Appended;

use super::*;

async fn append(store: &Store, input: Input) {
    let payload = InputEntry { input, traceparent: String::new() }.encode();
    let mut head = store.head(Stream::Sightings).await.unwrap();
    while let Appended::Conflict(moved) = store.append(Stream::Sightings, head, vec![payload.clone()]).await.unwrap() {
        head = moved;
    }
}

fn request() -> Input {
    let action = BotAction::Forecast { entrant: Default::default(), probability: Probability::new(0.5).unwrap() };
    Input::Request(Request { ticket: 1, received_at: 0, round_id: RoundId::new("round"), action })
}

/// An ingest that has stored checkpoints 1 to 10, and a way to tamper with its store.
async fn tamperable(node: &Node) -> (Running, impl Fn(&str) + use<>) {
    let folder = tempfile::tempdir().unwrap();
    let ingest = Running::start(&Store::embedded(folder.path()).unwrap(), &[node], &[]);
    until(node, |counts| counts.streams == 1).await;
    node.release(10);
    ingest.through(10).await;
    (ingest, move |sql: &str| {
        rusqlite::Connection::open(folder.path().join("rimba.sqlite")).unwrap().execute_batch(sql).unwrap();
    })
}

#[tokio::test]
async fn bots_requests_come_between_checkpoints_without_disturbing_them() {
    let node = node(100, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[]).await;
    for tip in 2..=100 {
        node.release(tip);
        append(&ingest.context.store, request()).await;
    }
    ingest.whole_through(100).await;
    assert_eq!((ingest.entries().await.len(), node.counts().streams), (199, 1));
}

#[tokio::test]
async fn a_restart_goes_on_from_the_newest_gap_behind_any_number_of_requests() {
    let node = node(20, Pace::Manual).await;
    let store = Running::begun(&[&node], &[]).await.stop().await;
    append(&store, Input::Gap(Gap { chain_id: node.chain_id(), first: 2, last: 7, reason: "earlier".into() })).await;
    for _ in 0..150 {
        append(&store, request()).await;
    }
    node.release(20);
    Running::start(&store, &[&node], &[]).one_gap_through(20, 2..=7, "earlier").await;
}

#[tokio::test]
async fn checkpoints_that_another_ingest_wrote_are_not_written_again() {
    let node = node(9, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[]).await;
    let first = ingest.through(1).await.0.remove(0);
    for number in 2..=4 {
        append(&ingest.context.store, Input::Checkpoint(Checkpoint { number, ..first.clone() })).await;
    }
    node.release(9);
    assert_eq!(ingest.whole_through(9).await.len(), 9);
}

#[tokio::test]
async fn a_lost_tail_is_written_again_whether_the_chain_is_quiet_or_not() {
    for (kept, tip) in [(4, 10), (4, 20), (0, 10), (0, 20)] {
        let node = node(20, Pace::Manual).await;
        let (ingest, tamper) = tamperable(&node).await;
        tamper(&format!("DELETE FROM sightings WHERE n > {kept}"));
        node.release(tip);
        ingest.whole_through(tip).await;
    }
}

#[tokio::test]
async fn a_store_that_refuses_writes_for_a_while_loses_nothing() {
    let (log, _guard) = Log::capture();
    let node = node(20, Pace::Manual).await;
    let (ingest, tamper) = tamperable(&node).await;
    tamper("CREATE TRIGGER full BEFORE INSERT ON sightings BEGIN SELECT RAISE(ABORT, 'full'); END");
    node.release(20);
    eventually(async || log.text().contains("waiting for the store")).await;
    tamper("DROP TRIGGER full");
    ingest.whole_through(20).await;
    assert_eq!(node.counts().calls_of(Method::GetCheckpoint), 0);
}

#[tokio::test]
async fn a_damaged_newest_entry_ends_the_service_with_its_id() {
    let (node, store) = (node(1, Pace::Reader).await, Store::temporary().unwrap());
    _ = store.append(Stream::Sightings, Default::default(), vec!["junk".into()]).await.unwrap();
    let error = Running::start(&store, &[&node], &[]).task.await.unwrap().unwrap_err();
    assert!(error.to_string().contains("entry 1-0 of rimba:sightings"), "{error}");
}

#[tokio::test]
async fn a_standby_is_ready_calls_nobody_and_takes_over() {
    let (leaders, standbys) = (node(9, Pace::Manual).await, node(9, Pace::Manual).await);
    let leader = Running::begun(&[&leaders], &[]).await;
    let standby = Running::start(&leader.context.store, &[&standbys, &standbys], &[]);
    standby.context.readiness.watch().wait_for(|reasons| reasons.is_empty()).await.unwrap();
    leaders.release(5);
    leader.through(5).await;
    assert_eq!(standbys.counts().connections, 0);
    let counters = ["checkpoints_total{source=\"tatum\"}", "sightings_total", "gaps_total", "gap_checkpoints_total"];
    let others = ["backfilled_checkpoints_total", "reconnects_total", "chain_lag_seconds", "tatum_credits_used"];
    assert!(counters.iter().chain(&others).all(|name| standby.metric(name) == 0.0));

    standbys.release(9);
    leader.stop().await;
    standby.whole_through(9).await;
}

#[tokio::test]
async fn a_leader_that_loses_the_lease_stops_calling_the_chain() {
    let node = node(20, Pace::Manual).await;
    let (ingest, tamper) = tamperable(&node).await;
    tamper("UPDATE keys SET value = x'00', expires_at = expires_at + 600000 WHERE key LIKE '%lease%'");
    ingest.metric_reaches("checkpoints_total{source=\"public\"}", 10.0).await;
    eventually(async || ingest.metric("lease_held{lease=\"ingest\"}") == 0.0).await;
    ingest.entries().await;
    node.release(20);
    tamper("DELETE FROM keys");
    ingest.whole_through(20).await;
    assert_eq!(ingest.metric("backfilled_checkpoints_total"), 10.0);
}
