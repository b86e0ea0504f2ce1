use rimba_core::{HOUR, MINUTE, chain::History};
use rimba_sim::node::ListFaults;

use super::*;

/// Holes of over 200 checkpoints can then be read only with List.
const SHORT: (&str, &str) = ("BACKFILL_MAX_CHECKPOINTS", "200");

/// A node that offers List. Its checkpoints are 10 s apart, and its last is of now.
async fn lister(count: u64) -> Node {
    Node::start(chain(count, clock::now() - count as Millis * 10_000, 10_000), Pace::Manual).await.unwrap()
}

/// Waits until `last` is stored, and checks that every number from the first on is there once.
async fn stored_through(ingest: &Running, last: u64) -> Vec<Checkpoint> {
    let stored = async || {
        let checkpoint = |entry: InputEntry| match entry.input {
            Input::Checkpoint(checkpoint) => checkpoint,
            other => panic!("{other:?}"),
        };
        ingest.entries().await.into_iter().map(checkpoint).collect::<Vec<_>>()
    };
    eventually(async || stored().await.last().is_some_and(|newest| newest.number >= last)).await;
    let stored = stored().await;
    assert!(stored.iter().map(|checkpoint| checkpoint.number).eq(stored[0].number..=last));
    stored
}

#[tokio::test]
async fn no_short_page_early_end_or_lagging_index_leaves_a_hole() {
    let none = ListFaults::default;
    for (list, most_calls) in [
        (none(), 25),
        (ListFaults { page_limit: Some(20), ..none() }, 55),
        (ListFaults { scan_limit: Some(7), ..none() }, 160),
        (ListFaults { cut_after: Some((31, Cut::Clean)), ..none() }, 50),
        (ListFaults { cut_after: Some((31, Cut::Error)), ..none() }, 50),
        (ListFaults { index_lag: 40, ..none() }, 70),
        (ListFaults { skipped: Some(95..=130), ..none() }, 65),
        (ListFaults { skipped: Some(980..=1_000), ..none() }, 50),
        (ListFaults { index_floor: 150, ..none() }, 190),
    ] {
        let node = lister(1_000).await;
        let ingest = Running::begun(&[&node], &[SHORT]).await;
        let before = node.counts().calls();
        node.faults(|faults| faults.list = list.clone());
        miss_through(&node, 1_000);
        assert_eq!(ingest.whole_through(1_000).await.iter().flat_map(|stored| &stored.sightings).count(), 100);
        assert!(node.counts().calls() - before <= most_calls, "{list:?}: {:?}", node.counts());
    }
}

#[tokio::test]
async fn what_no_call_can_give_is_a_declared_gap_and_the_rest_of_the_hole_is_read() {
    type Break = fn(&mut rimba_sim::node::Faults);
    let cases: [(Break, _, _); 5] = [
        (|faults| faults.pruned_below = 600, 2..=599, "pruned"),
        (|faults| faults.list.index_floor = 600, 2..=599, "pruned"),
        (|faults| faults.stripped = Some(300..=310), 300..=310, "no balance changes"),
        (|faults| faults.oversized = Some((300, 100_000)), 300..=300, "larger than the limit"),
        (|faults| faults.list.support = ListSupport::IndexesDisabled, 2..=1_000, "indexes are disabled"),
    ];
    for (fault, lost, reason) in cases {
        let node = lister(1_000).await;
        let settings = [SHORT, ("BACKFILL_RETRY_FOR", "0s"), ("CHAIN_MAX_MESSAGE_BYTES", "65536")];
        let ingest = Running::begun(&[&node], &settings).await;
        node.faults(fault);
        miss_through(&node, 1_000);
        ingest.one_gap_through(1_000, lost, reason).await;
    }
}

#[tokio::test]
async fn an_outage_is_filled_only_as_far_back_as_the_limit() {
    let node = lister(1_000).await;
    let ingest = Running::begun(&[&node], &[SHORT, ("BACKFILL_MAX_OUTAGE", "1h")]).await;
    miss_through(&node, 1_000);
    ingest.one_gap_through(1_000, 2..=639, "backfill.max_outage").await;
}

#[tokio::test]
async fn a_list_that_stalls_or_is_slower_than_the_chain_is_given_up() {
    let stalls = ListFaults { index_lag: 900, ..ListFaults::default() };
    let crawls = ListFaults { page_limit: Some(1), ..ListFaults::default() };
    for list in [stalls, crawls] {
        // Checkpoints a millisecond apart, which 100 calls a second cannot keep up with.
        let node = Node::start(chain(1_000, clock::now(), 1), Pace::Manual).await.unwrap();
        let settings = [SHORT, ("BACKFILL_MAX_TIME", "300ms"), ("BACKFILL_CALLS_PER_SECOND", "100")];
        let ingest = Running::begun(&[&node], &settings).await;
        node.faults(|faults| faults.list = list);
        miss_through(&node, 1_000);
        let (_, gaps) = ingest.through(1_000).await;
        assert!(matches!(&gaps[..], [gap] if gap.last == 1_000 && gap.reason.contains("max_time")), "{gaps:?}");
    }
}

#[tokio::test]
async fn a_new_store_starts_two_hours_back_or_at_the_floor_or_at_the_tip() {
    let (log, _guard) = Log::capture();
    for (floor, support, history, first) in [
        (0, ListSupport::Offered, "2h", 280),
        (0, ListSupport::Offered, "10m", 940),
        (700, ListSupport::Offered, "2h", 700),
        (0, ListSupport::Offered, "0", 1_001),
        (0, ListSupport::Unimplemented, "2h", 1_001),
        (0, ListSupport::IndexesDisabled, "2h", 1_001),
    ] {
        let node = lister(1_001).await;
        node.faults(|faults| (faults.pruned_below, faults.list.support) = (floor, support));
        node.release(1_000);
        let ingest = Running::fresh(&[&node], &[("BACKFILL_HISTORY", history)]);
        until(&node, |counts| counts.streams > 0).await;
        node.release(1_001);
        let stored = stored_through(&ingest, 1_001).await;
        assert_eq!(stored[0].number, first);
        let expected = |number| (number <= 1_000).then_some(History { first, last: 1_000 });
        assert!(stored.iter().all(|checkpoint| checkpoint.history == expected(checkpoint.number)));
        assert!(stored[stored.len() - 1].time - stored[0].time <= 2 * HOUR + MINUTE);
    }
    assert!(log.text().contains("reached the end of the chain's past") && log.text().contains("with no history"));
}

#[tokio::test]
async fn a_restart_goes_on_with_history_where_it_stopped() {
    let node = lister(1_001).await;
    node.faults(|faults| faults.list.index_lag = 400);
    node.release(1_000);
    let ingest = Running::fresh(&[&node], &[SHORT]);
    stored_through(&ingest, 600).await;
    assert_eq!(ingest.metric("backfill_remaining_checkpoints"), 400.0);
    let store = ingest.stop().await;

    node.faults(|faults| faults.list.index_lag = 0);
    node.release(1_001);
    let ingest = Running::start(&store, &[&node], &[SHORT]);
    let stored = stored_through(&ingest, 1_001).await;
    assert!(stored.iter().all(|checkpoint| checkpoint.history.is_some() == (checkpoint.number <= 1_000)));
    assert_eq!((stored[0].number, ingest.metric("backfilled_checkpoints_total")), (280, 401.0));
}

#[tokio::test]
async fn tatum_is_spared_history_and_long_holes_unless_the_config_allows_them() {
    for (allowed, source) in [("false", Source::Public), ("true", Source::Tatum)] {
        let (tatum, public) = (lister(2_000).await, lister(2_000).await);
        [&tatum, &public].iter().for_each(|node| node.release(1_000));
        let ingest = Running::fresh(&[&tatum, &public], &[SHORT, ("TATUM_SPEND_ON_HISTORY", allowed)]);
        stored_through(&ingest, 1_000).await;
        tatum.release(1_001);
        stored_through(&ingest, 1_001).await;
        public.release(2_000);
        miss_through(&tatum, 2_000);
        assert!(
            stored_through(&ingest, 2_000)
                .await
                .iter()
                .all(|checkpoint| checkpoint.source == source || checkpoint.number == 1_001)
        );
        let (reads, credits) = ([Method::GetCheckpoint, Method::ListCheckpoints], ingest.metric("tatum_credits_used"));
        assert_eq!(reads.iter().any(|method| tatum.counts().calls_of(*method) > 0), source == Source::Tatum);
        assert!(if source == Source::Tatum { credits >= 2.0 * 1_720.0 } else { credits < 30.0 }, "{credits}");
    }
}
