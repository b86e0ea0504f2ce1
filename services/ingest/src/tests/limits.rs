//! `backfill.max_time` at its default of 15 minutes, on a clock that the tests move.

use super::*;

/// An ingest that has stored checkpoint 1. It needs no lease, which a jump of the clock would end.
async fn leader(store: &Store, node: &Node) -> Running {
    let settings = [("CHAIN_MAX_SILENCE", "1day"), ("CHAIN_CALL_TIMEOUT", "1day"), ("BACKFILL_RETRY_FOR", "1day")];
    let context = Running::context(store, &[node], &settings);
    let ingest = crate::Ingest::new(&context).unwrap();
    let running = Running { task: tokio::spawn(async move { ingest.lead().await }), context };
    until(node, |counts| counts.streams > 0).await;
    node.release(1);
    running.through(1).await;
    running
}

async fn pass(minutes: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_mins(minutes)).await;
    tokio::time::resume();
}

async fn asked_again(node: &Node) {
    let asked = node.counts().calls_of(Method::GetCheckpoint);
    until(node, |counts| counts.calls_of(Method::GetCheckpoint) > asked + 20).await;
}

/// A hole of 2 to 100 that the node cannot fill for now.
async fn stuck() -> (Node, Running) {
    let node = node(100, Pace::Manual).await;
    let ingest = leader(&Store::temporary().unwrap(), &node).await;
    node.faults(|faults| faults.not_found_calls = u64::MAX);
    miss_through(&node, 100);
    asked_again(&node).await;
    (node, ingest)
}

#[tokio::test]
async fn a_hole_is_given_up_after_fifteen_minutes_of_trying_and_no_sooner() {
    let (node, ingest) = stuck().await;
    pass(14).await;
    asked_again(&node).await;
    assert_eq!(ingest.entries().await.len(), 1);
    pass(1).await;
    ingest.one_gap_through(100, 2..=100, "backfill.max_time").await;
}

#[tokio::test]
async fn time_with_no_node_does_not_count() {
    let (log, _guard) = Log::capture();
    let (node, ingest) = stuck().await;
    node.faults(|faults| faults.refusal = Some(Refusal::bare(503)));
    node.cut(Cut::Error);
    eventually(async || log.text().contains("no Sui endpoint can be reached")).await;
    pass(60).await;
    node.faults(|faults| (faults.refusal, faults.not_found_calls) = (None, 0));
    ingest.whole_through(100).await;
}

#[tokio::test]
async fn time_with_a_full_store_does_not_count() {
    for support in [ListSupport::Offered, ListSupport::Unimplemented] {
        let (node, folder) = (node(2_400, Pace::Manual).await, tempfile::tempdir().unwrap());
        node.faults(|faults| faults.list.support = support);
        let ingest = leader(&Store::embedded(folder.path()).unwrap(), &node).await;
        let database = rusqlite::Connection::open(folder.path().join("rimba.sqlite")).unwrap();
        let fill = "CREATE TRIGGER full BEFORE INSERT ON sightings BEGIN SELECT RAISE(ABORT, 'full'); END";
        database.execute_batch(fill).unwrap();
        miss_through(&node, 2_400);
        // It reads until its queue is full.
        eventually(async || {
            let read = ingest.metric("backfilled_checkpoints_total");
            tokio::time::sleep(Duration::from_millis(200)).await;
            read > 1_000.0 && read == ingest.metric("backfilled_checkpoints_total")
        })
        .await;
        pass(60).await;
        database.execute_batch("DROP TRIGGER full").unwrap();
        ingest.whole_through(2_400).await;
    }
}
