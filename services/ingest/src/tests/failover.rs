use super::*;

async fn pair(count: u64) -> (Node, Node) {
    let (tatum, public) = (node(count, Pace::Manual).await, node(count, Pace::Manual).await);
    tatum.faults(|faults| faults.required_key = Some(KEY.into()));
    (tatum, public)
}

/// Releases checkpoints on both nodes, one at a time, until one is stored from this source.
async fn advance_until(ingest: &Running, nodes: [&Node; 2], source: Source) {
    eventually(async || {
        let next = nodes[1].progress().tip + 1;
        nodes.iter().for_each(|node| node.release(next));
        ingest.whole_through(next).await.last().unwrap().source == source
    })
    .await;
}

#[tokio::test]
async fn a_refusal_switches_at_once_and_is_not_tried_again_soon() {
    for (status, json_body) in [(402, false), (402, true), (401, true), (403, false)] {
        let (tatum, public) = pair(20).await;
        let ingest = Running::begun(&[&tatum, &public], &[]).await;
        tatum.faults(|faults| faults.refusal = Some(Refusal { json_body, ..Refusal::bare(status) }));
        public.release(10);
        tatum.cut(Cut::Error);
        ingest.through(10).await;
        public.release(20);
        let checkpoints = ingest.whole_through(20).await;
        assert!(checkpoints[0].source == Source::Tatum && checkpoints[1..].iter().all(|c| c.source == Source::Public));
        assert_eq!((tatum.counts().refused, public.counts().keys.len()), (1, 0));
    }
}

#[tokio::test]
async fn a_refusal_met_by_the_backfill_switches_too() {
    let (tatum, public) = pair(20).await;
    let ingest = Running::begun(&[&tatum, &public], &[]).await;
    tatum.faults(|faults| faults.refusal = Some(Refusal { only: Some(Method::GetCheckpoint), ..Refusal::bare(402) }));
    public.release(10);
    miss_through(&tatum, 10);
    until(&public, |counts| counts.streams == 1).await;
    assert_eq!(ingest.whole_through(10).await[9].source, Source::Public);
}

#[tokio::test]
async fn the_preferred_endpoint_is_taken_back_on_its_first_checkpoint() {
    let (tatum, public) = pair(2_000).await;
    let ingest = Running::begun(&[&tatum, &public], &[("CHAIN_RETRY_PREFERRED", "20ms")]).await;
    tatum.faults(|faults| faults.refusal = Some(Refusal::bare(402)));
    tatum.cut(Cut::Clean);
    until(&tatum, |counts| counts.refused >= 3).await;
    advance_until(&ingest, [&tatum, &public], Source::Public).await;
    tatum.faults(|faults| faults.refusal = None);
    advance_until(&ingest, [&tatum, &public], Source::Tatum).await;
    assert_eq!(public.counts().streams, 1);
}

#[tokio::test]
async fn a_rate_limit_slows_ingest_down_without_moving_it() {
    for only in [Method::SubscribeCheckpoints, Method::GetCheckpoint] {
        let (tatum, public) = pair(20).await;
        let ingest = Running::begun(&[&tatum, &public], &[("BACKFILL_RETRY_FOR", "0s")]).await;
        tatum.faults(|faults| faults.refusal = Some(Refusal { only: Some(only), times: 3, ..Refusal::bare(429) }));
        miss_through(&tatum, 20);
        assert!(ingest.whole_through(20).await.iter().all(|checkpoint| checkpoint.source == Source::Tatum));
        assert_eq!((tatum.counts().refused, public.counts().calls()), (3, 0));
    }
}

#[tokio::test]
async fn a_rate_limit_with_a_long_wait_is_obeyed_from_the_other_endpoint() {
    let (tatum, public) = pair(9).await;
    let ingest = Running::begun(&[&tatum, &public], &[]).await;
    tatum.faults(|faults| faults.refusal = Some(Refusal { retry_after: Some(500), ..Refusal::bare(429) }));
    public.release(9);
    tatum.cut(Cut::Clean);
    assert_eq!(ingest.whole_through(9).await[8].source, Source::Public);
    assert_eq!(tatum.counts().refused, 1);
}

#[tokio::test]
async fn a_silent_endpoint_is_dropped() {
    let (tatum, public) = pair(9).await;
    let ingest = Running::begun(&[&tatum, &public], &[("CHAIN_MAX_SILENCE", "500ms")]).await;
    public.release(9);
    assert_eq!(ingest.whole_through(9).await[8].source, Source::Public);
}

#[tokio::test]
async fn a_lagging_endpoint_is_dropped_only_for_one_that_is_ahead() {
    for (ahead, source) in [(500, Source::Public), (0, Source::Tatum)] {
        let start = async || Node::start(chain(600, clock::now() - 3_600_000, 1_000), Pace::Manual).await.unwrap();
        let (tatum, public) = (start().await, start().await);
        let ingest = Running::begun(&[&tatum, &public], &[]).await;
        until(&public, |counts| counts.streams == 1).await;
        public.faults(|faults| faults.lost = Some(2..=ahead));
        public.release(2.max(ahead + 1));
        until(&public, |counts| counts.streamed >= 1).await;
        public.faults(|faults| faults.lost = None);
        tatum.release(5);
        let last = 5.max(ahead + 1);
        assert_eq!(ingest.whole_through(last).await.last().unwrap().source, source);
    }
}

#[tokio::test]
async fn an_endpoint_whose_checkpoints_cannot_be_read_is_dropped() {
    let (tatum, public) = pair(2_000).await;
    let ingest = Running::begun(&[&tatum, &public], &[("BACKFILL_RETRY_FOR", "0s")]).await;
    tatum.faults(|faults| faults.stripped = Some(2..=2_000));
    eventually(async || {
        advance_until(&ingest, [&tatum, &public], Source::Public).await;
        public.counts().streamed >= 3
    })
    .await;
}

#[tokio::test]
async fn an_endpoint_of_another_chain_is_refused_and_alone_ends_the_service() {
    let (log, _guard) = Log::capture();
    let ours = node(9, Pace::Manual).await;
    let theirs = Node::start(chain(9, 0, 1).with_id("testnet"), Pace::Reader).await.unwrap();
    let store = Running::begun(&[&ours], &[]).await.stop().await;

    let error = Running::start(&store, &[&theirs], &[]).task.await.unwrap().unwrap_err().to_string();
    assert!(
        error.contains("testnet") && error.contains(ChainId::MAINNET) && error.contains("another data folder"),
        "{error}"
    );

    ours.release(9);
    Running::start(&store, &[&theirs, &ours], &[]).whole_through(9).await;
    assert!(theirs.counts().streams == 0 && log.text().contains("it serves the chain testnet"));
}

#[tokio::test]
async fn credits_are_never_undercounted_and_the_cap_holds_across_a_restart() {
    let (log, _guard) = Log::capture();
    let (tatum, public) = pair(2_000).await;
    let settings = [("TATUM_CREDIT_CAP", "300")];
    let ingest = Running::begun(&[&tatum, &public], &settings).await;
    let billed = || 2.0 * (tatum.counts().calls() + tatum.counts().streamed) as f64;
    public.release(20);
    miss_through(&tatum, 20);
    ingest.through(20).await;
    assert!((billed()..billed() + 10.0).contains(&ingest.metric("tatum_credits_used")));

    advance_until(&ingest, [&tatum, &public], Source::Public).await;
    assert!((250.0..=300.0).contains(&billed()), "{}", billed());
    assert!(log.text().contains("The headline stops growing there") && log.text().contains("cap of 300 credits"));
    assert!(!log.text().contains(KEY));

    let calls = tatum.counts().calls();
    let ingest = Running::start(&ingest.stop().await, &[&tatum, &public], &settings);
    advance_until(&ingest, [&tatum, &public], Source::Public).await;
    assert_eq!(tatum.counts().calls(), calls);
    assert_eq!((ingest.metric("tatum_credits_used"), ingest.metric("tatum_credits_cap")), (300.0, 300.0));
}
