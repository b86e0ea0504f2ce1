use super::*;
use crate::relayer::{Route, Share};

#[tokio::test]
async fn the_session_is_reused_and_then_rebuilt_by_270_seconds() {
    let (relayer, client) = pair().await;
    relayer.insert(NAMESPACE, NOTE);
    for (wait, sessions) in [(0, 1), (260, 1), (10, 2), (30, 2), (86_400, 3)] {
        relayer.advance_clock(seconds(wait));
        assert_eq!(texts(&recall(&client.clone()).await.unwrap()), [NOTE]);
        assert_eq!(relayer.counts().sessions, sessions, "after {wait} s");
    }
    assert_eq!(relayer.counts().bad_sessions, 0);
}

#[tokio::test]
async fn the_session_is_rebuilt_when_the_clock_is_set_back() {
    let (relayer, client) = pair().await;
    relayer.insert(NAMESPACE, NOTE);
    recall(&client).await.unwrap();
    relayer.freeze_clock(relayer.clock()() - seconds(100));
    assert_eq!(texts(&recall(&client).await.unwrap()), [NOTE]);
}

/// A client whose session is 200 s old by its own clock, and 300 s old by the relayer's.
async fn client_with_expired_session(relayer: &Relayer) -> Client {
    let clock = relayer.clock();
    let client = builder(relayer).clock(move || clock() - seconds(100)).build().unwrap();
    relayer.insert(NAMESPACE, NOTE);
    assert_eq!(texts(&recall(&client).await.unwrap()), [NOTE]);
    relayer.advance_clock(seconds(200));
    client
}

#[tokio::test]
async fn an_expired_session_drops_every_hit_and_the_next_recall_has_a_new_one() {
    let (relayer, _) = pair().await;
    let client = client_with_expired_session(&relayer).await;
    assert!(recall(&client).await.unwrap().all_dropped());
    assert_eq!(texts(&recall(&client).await.unwrap()), [NOTE]);
    assert_eq!(relayer.counts().requests(Route::Recall), 3);
}

#[tokio::test]
async fn session_expired_is_not_retried_and_the_next_recall_has_a_new_session() {
    let (relayer, _) = pair().await;
    relayer.set(|knobs| knobs.refuse_bad_sessions = true);
    let client = client_with_expired_session(&relayer).await;
    let error = recall(&client).await.unwrap_err();
    assert!(matches!(error, Error::SessionExpired) && error.is_transient());
    assert_eq!(texts(&recall(&client).await.unwrap()), [NOTE]);
    assert_eq!(relayer.counts().requests(Route::Recall), 3);
}

#[tokio::test]
async fn empty_and_partly_dropped_answers_keep_the_session() {
    let (relayer, client) = pair().await;
    recall(&client).await.unwrap();
    relayer.insert(NAMESPACE, NOTE);
    relayer.insert(NAMESPACE, NOTE);
    relayer.set(|knobs| knobs.drop_hits = Share::OneIn(2));
    recall(&client).await.unwrap();
    recall(&client).await.unwrap();
    assert_eq!(relayer.counts().sessions, 1);
}
