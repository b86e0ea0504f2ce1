use super::*;

const IMPATIENT: (&str, &str) = ("BACKFILL_RETRY_FOR", "50ms");

#[tokio::test]
async fn a_checkpoint_streamed_with_no_balance_changes_is_fetched_again() {
    let node = node(20, Pace::Reader).await;
    node.faults(|faults| faults.stripped_in_streams = Some(9..=11));
    let checkpoints = Running::fresh(&[&node], &[]).whole_through(20).await;
    assert_eq!((checkpoints[9].sightings.len(), node.counts().calls_of(Method::GetCheckpoint)), (1, 3));
}

#[tokio::test]
async fn checkpoints_that_never_have_balance_changes_become_one_gap() {
    let node = node(40, Pace::Reader).await;
    node.faults(|faults| faults.stripped = Some(5..=24));
    let ingest = Running::fresh(&[&node], &[IMPATIENT]);
    ingest.one_gap_through(40, 5..=24, "no balance changes").await;
    ingest.metric_reaches("gap_checkpoints_total", 20.0).await;
    assert_eq!(ingest.metric("gaps_total"), 1.0);
}

#[tokio::test]
async fn a_checkpoint_over_four_mebibytes_is_taken() {
    let node = node(5, Pace::Reader).await;
    node.faults(|faults| faults.oversized = Some((3, 5 << 20)));
    Running::fresh(&[&node], &[]).whole_through(5).await;
}

#[tokio::test]
async fn a_checkpoint_over_the_limit_is_asked_for_once_and_becomes_a_gap() {
    let node = node(3, Pace::Manual).await;
    node.faults(|faults| faults.oversized = Some((2, 100_000)));
    let ingest = Running::begun(&[&node], &[("CHAIN_MAX_MESSAGE_BYTES", "65536")]).await;
    node.release(3);
    ingest.one_gap_through(3, 2..=2, "larger than the limit of 65536 bytes").await;
    assert_eq!(node.counts().calls_of(Method::GetCheckpoint), 2);
}

#[tokio::test]
async fn not_found_for_a_while_is_waited_out_while_the_live_stream_is_drained() {
    let node = node(3_000, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[]).await;
    node.faults(|faults| faults.not_found_calls = u64::MAX);
    miss_through(&node, 5);
    until(&node, |counts| counts.calls_of(Method::GetCheckpoint) >= 12).await;
    node.release(2_999);
    until(&node, |counts| counts.streamed == 2_995).await;
    // The cut comes behind all of those, so a third stream shows that they were read.
    node.cut(Cut::Clean);
    until(&node, |counts| counts.streams == 3).await;
    assert_eq!(ingest.entries().await.len(), 1);
    node.faults(|faults| faults.not_found_calls = 0);
    ingest.whole_through(2_999).await;
    assert_eq!(ingest.metric("backfilled_checkpoints_total"), 4.0);
}

#[tokio::test]
async fn pruned_checkpoints_are_a_gap_without_being_asked_for() {
    let node = node(20, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[]).await;
    node.faults(|faults| faults.pruned_below = 16);
    miss_through(&node, 20);
    ingest.one_gap_through(20, 2..=15, "pruned").await;
    assert_eq!(node.counts().calls_of(Method::GetCheckpoint), 5);
}

#[tokio::test]
async fn a_lost_range_is_retried_for_a_bounded_time_and_merged_with_a_pruned_one() {
    let node = node(40, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[IMPATIENT]).await;
    node.faults(|faults| (faults.pruned_below, faults.lost) = (5, Some(5..=30)));
    miss_through(&node, 40);
    ingest.one_gap_through(40, 2..=30, "lost it; the node does not have it").await;
}

#[tokio::test]
async fn a_hole_past_the_size_limit_is_a_gap_and_one_at_it_is_fetched() {
    let node = node(30, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[("BACKFILL_MAX_CHECKPOINTS", "10")]).await;
    miss_through(&node, 11);
    ingest.whole_through(11).await;
    miss_through(&node, 22);
    ingest.through(22).await;
    node.release(30);
    ingest.one_gap_through(30, 12..=22, "backfill.max_checkpoints").await;
    // And one to learn how old the longer hole is.
    assert_eq!(node.counts().calls_of(Method::GetCheckpoint), 11);
}

#[tokio::test]
async fn a_paced_backfill_past_its_time_is_a_gap_and_ingest_goes_live() {
    let node = node(30, Pace::Manual).await;
    let settings = [("BACKFILL_CALLS_PER_SECOND", "0.01"), ("BACKFILL_MAX_TIME", "100ms")];
    let ingest = Running::begun(&[&node], &settings).await;
    miss_through(&node, 20);
    until(&node, |counts| counts.streams == 2).await;
    node.release(30);
    ingest.one_gap_through(30, 2..=20, "backfill.max_time").await;
    assert_eq!(node.counts().calls_of(Method::GetCheckpoint), 0);
}

#[tokio::test]
async fn what_one_endpoint_has_pruned_comes_from_the_other_under_its_label() {
    let (tatum, public) = (node(6, Pace::Manual).await, node(6, Pace::Manual).await);
    let ingest = Running::begun(&[&tatum, &public], &[]).await;
    public.release(6);
    tatum.faults(|faults| faults.pruned_below = 4);
    miss_through(&tatum, 6);
    let sources: Vec<_> = ingest.whole_through(6).await.iter().map(|checkpoint| checkpoint.source.into_str()).collect();
    assert_eq!(sources, ["tatum", "public", "public", "tatum", "tatum", "tatum"]);
}

#[tokio::test]
async fn a_checkpoint_that_a_lagging_node_has_yet_to_reach_is_no_gap() {
    let node = node(4, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[("BACKFILL_RETRY_FOR", "0s"), ("CHAIN_LONGEST_BACKOFF", "5ms")]).await;
    node.faults(|faults| faults.refusal = Some(Refusal { only: Some(Method::GetCheckpoint), ..Refusal::bare(429) }));
    miss_through(&node, 2);
    until(&node, |counts| counts.refused >= 1).await;
    node.faults(|faults| faults.lag = 1);
    node.cut(Cut::Clean);
    until(&node, |counts| counts.streams == 3).await;
    node.faults(|faults| faults.refusal = None);
    until(&node, |counts| counts.calls_of(Method::GetCheckpoint) - counts.refused >= 6).await;
    node.release(4);
    ingest.whole_through(3).await;
}
