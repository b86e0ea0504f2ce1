use walrus_memory::{JobState, Writes};

use super::*;
use crate::relayer::{Route, Share};

const BATCH: [&str; 2] = ["first note", "second note"];

async fn send_batch(client: &Client) -> Vec<String> {
    client.remember_bulk(NAMESPACE, &BATCH, Some("batch-1")).await.unwrap()
}

async fn states(client: &Client, ids: &[String]) -> Vec<JobState> {
    let statuses = client.job_statuses(ids).await.unwrap();
    statuses.into_iter().map(|status| status.state).collect()
}

#[tokio::test]
async fn a_batch_whose_answer_was_lost_is_stored_once_when_resent() {
    let (relayer, client) = pair().await;
    relayer.set(|knobs| knobs.bulk_answer_delay = NEVER);
    let sender = client.clone();
    let sending = tokio::spawn(async move { send_batch(&sender).await });
    until(|| relayer.counts().requests(Route::RememberBulk) == 1).await;
    sending.abort();
    assert!(sending.await.unwrap_err().is_cancelled());
    assert_eq!(relayer.texts(NAMESPACE), BATCH);

    relayer.set(|knobs| knobs.bulk_answer_delay = Duration::ZERO);
    assert_eq!(send_batch(&client).await, send_batch(&client).await);
    assert_eq!(relayer.texts(NAMESPACE), BATCH);
}

#[tokio::test]
async fn an_older_relayer_stores_a_resent_batch_twice() {
    let (relayer, client) = pair().await;
    relayer.set(|knobs| knobs.ignore_bulk_keys = true);
    assert_ne!(send_batch(&client).await, send_batch(&client).await);
    assert_eq!(relayer.texts(NAMESPACE), [BATCH, BATCH].concat());
}

#[tokio::test]
async fn a_key_with_other_content_or_order_is_refused_and_stores_nothing() {
    let (relayer, client) = pair().await;
    send_batch(&client).await;
    client.remember(NAMESPACE, NOTE, Some("one")).await.unwrap();
    for error in [
        client.remember_bulk(NAMESPACE, &[BATCH[1], BATCH[0], "third"], Some("batch-1")).await.unwrap_err(),
        client.remember(NAMESPACE, "other", Some("one")).await.unwrap_err(),
        client.remember("elsewhere", NOTE, Some("one")).await.unwrap_err(),
    ] {
        assert!(matches!(error, Error::KeyReused { .. }) && !error.is_transient());
    }
    assert_eq!(relayer.texts(NAMESPACE).len(), 3);
}

#[tokio::test]
async fn only_a_key_keeps_a_single_write_from_being_copied() {
    let (relayer, client) = pair().await;
    for (key, stored) in [(Some("k"), 1), (Some("k"), 1), (None, 2), (None, 3)] {
        client.remember(NAMESPACE, NOTE, key).await.unwrap();
        assert_eq!(relayer.texts(NAMESPACE).len(), stored);
    }
}

#[tokio::test]
async fn a_slow_write_is_unfinished_and_cannot_be_recalled_until_done() {
    let (relayer, client) = pair().await;
    relayer.set(|knobs| knobs.job_delay = seconds(75));
    let id = client.remember(NAMESPACE, NOTE, None).await.unwrap();
    for (wait, state) in [(0, JobState::Pending), (30, JobState::Running), (44, JobState::Uploaded)] {
        relayer.advance_clock(seconds(wait));
        assert_eq!(client.job_status(&id).await.unwrap().state, state);
        assert!(!state.is_final());
        assert!(recall(&client).await.unwrap().hits.is_empty());
    }
    relayer.advance_clock(seconds(1));
    let status = client.job_status(&id).await.unwrap();
    assert_eq!(status.state, JobState::Done);
    assert_eq!(recall(&client).await.unwrap().hits[0].blob_id, status.blob_id.unwrap());
}

#[tokio::test]
async fn a_job_that_hangs_for_days_shows_its_error_then_fails_and_can_be_resent() {
    let (relayer, client) = pair().await;
    relayer.set(|knobs| knobs.hang_jobs = true);
    let ids = send_batch(&client).await;
    relayer.advance_clock(seconds(3 * 86_400));
    let status = client.job_status(&ids[0]).await.unwrap();
    assert_eq!(status.state, JobState::Running);
    assert!(status.error.unwrap().as_str().contains("wallet"));

    relayer.set(|knobs| {
        knobs.hang_jobs = false;
        knobs.fail_jobs = Share::OneIn(2);
    });
    assert_eq!(states(&client, &ids).await, [JobState::Done, JobState::Failed]);
    assert_eq!(relayer.texts(NAMESPACE), BATCH[..1]);

    relayer.set(|knobs| knobs.fail_jobs = Share::None);
    assert_eq!(send_batch(&client).await, ids);
    assert_eq!(states(&client, &ids).await, [JobState::Done, JobState::Done]);
    assert_eq!(relayer.texts(NAMESPACE), BATCH);
}

#[tokio::test]
async fn jobs_fail_while_health_is_good_and_their_error_is_labelled_remote() {
    let (relayer, client) = pair().await;
    relayer.set(|knobs| knobs.fail_jobs = Share::All);
    let id = client.remember(NAMESPACE, NOTE, None).await.unwrap();
    assert_eq!(client.health().await.unwrap().writes, Some(Writes::Ok));
    let status = client.job_status(&id).await.unwrap();
    assert_eq!(status.state, JobState::Failed);
    let shown = status.error.unwrap().to_string();
    assert!(shown.starts_with("remote message:") && shown.contains("localhost"));
}

#[tokio::test]
async fn an_unknown_job_is_not_found_by_either_call() {
    let (_relayer, client) = pair().await;
    let ids = ["no-such-job".to_owned()];
    assert_eq!(client.job_status(&ids[0]).await.unwrap().state, JobState::NotFound);
    assert_eq!(states(&client, &ids).await, [JobState::NotFound]);
}
