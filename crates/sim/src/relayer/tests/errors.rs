use walrus_memory::ScoringWeights;

use super::*;
use crate::relayer::{Refusal, Route, auth::PACKAGE_ID};

#[tokio::test]
async fn a_wrong_account_or_key_gets_a_401_that_says_what_to_check() {
    let (relayer, _) = pair().await;
    for (key, account) in
        [(relayer.delegate_key(), format!("0x{}", "1b".repeat(32))), ("5a".repeat(32), relayer.account_id())]
    {
        let client = Client::new(relayer.url(), Credentials::new(&key, &account).unwrap()).unwrap();
        client.health().await.unwrap();
        let error = client.stats(NAMESPACE).await.unwrap_err();
        assert!(matches!(error, Error::Unauthorized { .. }) && !error.is_transient());
        let public_key = client.credentials().public_key();
        for part in [relayer.url(), PACKAGE_ID, &account, public_key, "retired package"] {
            assert!(error.to_string().contains(part), "{part} is not in {error}");
        }
        assert!(!format!("{error} {error:?} {client:?}").contains(&key));
    }
    assert_eq!(relayer.counts().unauthorized, 2);
}

#[tokio::test]
async fn a_clock_over_five_minutes_out_is_named_as_the_cause() {
    let (relayer, _) = pair().await;
    let now = relayer.clock()();
    let at = |time| builder(&relayer).clock(move || time).build().unwrap();
    at(now - seconds(300)).stats(NAMESPACE).await.unwrap();
    for time in [now - seconds(301), now + seconds(301)] {
        assert!(matches!(at(time).stats(NAMESPACE).await, Err(Error::ClockDrift)));
    }
}

#[tokio::test]
async fn each_refusal_is_one_request_and_carries_its_wait() {
    let (relayer, client) = pair().await;
    for (refusal, transient, wait) in [
        (Refusal::Unauthorized, false, None),
        (Refusal::RateLimited { retry_after: 7 }, true, Some(7)),
        (Refusal::RateLimited { retry_after: u64::MAX }, true, Some(3600)),
        (Refusal::Unavailable { retry_after: Some(5) }, true, Some(5)),
        (Refusal::Unavailable { retry_after: None }, true, None),
    ] {
        relayer.refuse_next(1, refusal);
        let error = recall(&client).await.unwrap_err();
        assert_eq!((error.is_transient(), error.retry_after()), (transient, wait.map(seconds)));
        recall(&client).await.unwrap();
    }
    let counts = relayer.counts();
    assert_eq!((counts.requests(Route::Recall), counts.points, counts.rate_limited), (10, 5, 0));
}

#[tokio::test]
async fn a_lasting_outage_ends_when_cleared() {
    let (relayer, client) = pair().await;
    relayer.refuse_all(Refusal::Unavailable { retry_after: None });
    recall(&client).await.unwrap_err();
    client.remember(NAMESPACE, NOTE, None).await.unwrap_err();
    relayer.stop_refusing();
    assert!(recall(&client).await.unwrap().hits.is_empty());
}

#[tokio::test]
async fn a_dropped_relayer_closes_its_connections() {
    let (relayer, client) = pair().await;
    recall(&client).await.unwrap();
    drop(relayer);
    let closed = async {
        loop {
            match recall(&client).await.unwrap_err() {
                error @ Error::Unreachable { .. } => break error,
                error => assert!(matches!(error, Error::Unavailable { .. }), "{error}"),
            }
        }
    };
    assert!(tokio::time::timeout(seconds(60), closed).await.unwrap().is_transient());
}

#[tokio::test]
async fn input_past_the_limits_is_refused_before_any_request() {
    let (relayer, client) = pair().await;
    let (long, mebibyte) = ("x".repeat(256), "x".repeat(1 << 20));
    let request = || RecallRequest::new(NAMESPACE, NOTE);
    let weights = ScoringWeights::default();
    let refused = async |request: RecallRequest| client.recall(&request).await.err();
    for (expected, error) in [
        ("query", refused(RecallRequest::new(NAMESPACE, " \n")).await),
        ("limit", refused(request().limit(0)).await),
        ("limit", refused(request().limit(101)).await),
        ("deadline", refused(request().deadline(Duration::ZERO)).await),
        ("semantic weight", refused(request().weights(weights.semantic(f64::NAN))).await),
        ("importance weight", refused(request().weights(weights.importance(101.0))).await),
        ("recency half-life", refused(request().weights(weights.recency(1.0, Duration::ZERO))).await),
        ("namespace", client.stats("").await.err()),
        ("namespace", client.stats("a\0b").await.err()),
        ("namespace", client.stats(&long).await.err()),
        ("limit", client.restore(NAMESPACE, 0).await.err()),
        ("text", client.remember(NAMESPACE, &format!("{mebibyte}x"), None).await.err()),
        ("idempotency key", client.remember(NAMESPACE, NOTE, Some(&long)).await.err()),
        ("text", client.remember_bulk(NAMESPACE, &[NOTE, ""], None).await.err()),
        ("bulk write", client.remember_bulk(NAMESPACE, &[NOTE; 21], None).await.err()),
        ("request", client.remember_bulk(NAMESPACE, &[&mebibyte; 2], None).await.err()),
        ("status call", client.job_statuses(&["id"; 21]).await.err()),
        ("job id", client.job_status("../stats").await.err()),
    ] {
        let named = matches!(error, Some(Error::Invalid { field, .. }) if field == expected);
        assert!(named, "expected an invalid {expected}, got {error:?}");
    }
    assert!(relayer.counts().by_route.is_empty());

    client.remember(&long[1..], &mebibyte, Some(&long[1..])).await.unwrap();
}
