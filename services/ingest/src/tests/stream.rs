use super::*;

#[tokio::test]
async fn routine_cuts_need_no_backoff_and_lose_or_repeat_nothing() {
    for (how, skip, repeat) in [(Cut::Clean, 3, 0), (Cut::Error, 3, 0), (Cut::Error, 0, 4)] {
        let node = node(200, Pace::Reader).await;
        node.faults(|f| (f.cut_every, f.skip_on_reconnect, f.repeat_on_reconnect) = (Some((7, how)), skip, repeat));
        let ingest = Running::fresh(&[&node], &[("CHAIN_FIRST_BACKOFF", "10m"), ("CHAIN_LONGEST_BACKOFF", "10m")]);
        assert_eq!(ingest.whole_through(200).await.len(), 200);
        ingest.metric_reaches("checkpoints_total{source=\"public\"}", 200.0).await;
        assert_eq!(ingest.metric("sightings_total"), 20.0);
        assert!(ingest.metric("reconnects_total") >= 19.0);
        assert_eq!(ingest.metric("backfilled_checkpoints_total") > 0.0, skip > 0);
        assert_eq!(node.counts().connections, 1);
    }
}

#[tokio::test]
async fn a_silent_stream_is_replaced_by_a_new_connection() {
    let node = node(9, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[("CHAIN_MAX_SILENCE", "300ms")]).await;
    let before = node.counts().connections;
    node.faults(|faults| faults.silent = true);
    node.release(9);
    ingest.whole_through(9).await;
    assert!(node.counts().connections > before);
}

#[tokio::test]
async fn a_lone_lagging_node_is_followed_and_its_lag_shown_and_nothing_goes_back() {
    let node = Node::start(chain(40, clock::now() - 1_200_000, 1), Pace::Manual).await.unwrap();
    let ingest = Running::begun(&[&node], &[]).await;
    node.release(20);
    ingest.through(20).await;
    node.faults(|faults| faults.lag = 10);
    node.cut(Cut::Error);
    until(&node, |counts| counts.streams == 2).await;
    node.release(40);
    assert_eq!(ingest.whole_through(30).await.len(), 30);
    eventually(async || ingest.metric("chain_lag_seconds") > 1_190.0).await;
}

#[tokio::test]
async fn the_end_of_a_finite_chain_arrives_though_no_stream_brings_it() {
    let node = node(9, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[]).await;
    miss_through(&node, 9);
    let checkpoints = ingest.whole_through(9).await;
    assert_eq!(node.counts().streamed, 1);
    assert_eq!((checkpoints[0].node_time, checkpoints[1].node_time), (checkpoints[0].time, checkpoints[8].time));
}

#[tokio::test]
async fn a_replay_is_taken_from_its_start_whatever_its_length_and_labelled_by_its_id() {
    let node = Node::start(chain(60, 0, 1).with_id("rimba-replay-1"), Pace::Manual).await.unwrap();
    node.release(60);
    let ingest = Running::fresh(&[&node], &[("BACKFILL_MAX_CHECKPOINTS", "5"), ("BACKFILL_CALLS_PER_SECOND", "0.01")]);
    assert!(ingest.whole_through(60).await.iter().all(|checkpoint| checkpoint.source == Source::Replay));
}

#[tokio::test]
async fn only_checkpoints_with_sightings_carry_a_trace() {
    let (_log, _guard) = Log::capture();
    let node = node(20, Pace::Reader).await;
    let ingest = Running::fresh(&[&node], &[]);
    ingest.through(20).await;
    let entries = ingest.entries().await;
    let traced: Vec<_> = (1..).zip(&entries).filter(|(_, entry)| !entry.traceparent.is_empty()).collect();
    let [(10, a), (20, b)] = traced[..] else { panic!("{traced:?}") };
    assert!(a.traceparent.starts_with("00-") && a.traceparent[..35] != b.traceparent[..35]);
}

#[tokio::test]
async fn with_no_endpoint_it_says_so_once_and_keeps_trying() {
    let (log, _guard) = Log::capture();
    let node = node(5, Pace::Reader).await;
    node.faults(|faults| faults.refusal = Some(Refusal::bare(503)));
    let ingest = Running::fresh(&[&node], &[("CHAIN_LONGEST_BACKOFF", "20ms")]);
    until(&node, |counts| counts.refused >= 6).await;
    assert_eq!(log.text().matches("no Sui endpoint can be reached").count(), 1, "{}", log.text());
    assert!(log.text().contains("HTTP 503") && log.text().contains("`rimba up --demo`"));
    node.faults(|faults| faults.refusal = None);
    ingest.whole_through(5).await;
}

#[tokio::test]
async fn a_node_that_goes_away_and_comes_back_leaves_no_gap() {
    let node = node(30, Pace::Manual).await;
    let ingest = Running::begun(&[&node], &[("CHAIN_LONGEST_BACKOFF", "20ms")]).await;
    let options = Options { address: Some(node.address()), pace: Pace::Manual, ..Options::default() };
    node.stop().await;
    eventually(async || ingest.metric("reconnects_total") >= 3.0).await;
    let node = Node::start(chain(30, clock::now(), 1), options).await.unwrap();
    node.release(30);
    ingest.whole_through(30).await;
}
