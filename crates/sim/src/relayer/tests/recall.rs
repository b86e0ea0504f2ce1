use walrus_memory::ScoringWeights;

use super::*;
use crate::relayer::{Route, Share};

const SPECIES: &str = "huge round USDC transfer, single recipient, afternoon UTC, \
                       new counterparty, moved within 2 min, seen a few times";

fn specimen(number: usize, species: &str) -> String {
    format!("Specimen No.{number:04} · {species} · moved again within 15 min: YES (checkpoint {})", 1_000_000 + number)
}

#[tokio::test]
async fn near_notes_rank_first_and_unrelated_ones_come_back_too_with_their_distance() {
    let (relayer, client) = pair().await;
    let same = specimen(1, SPECIES);
    let similar = specimen(2, &SPECIES.replace("round", "odd").replace("afternoon", "night"));
    let unrelated = "Buy oat milk on Friday";
    for text in [unrelated, &similar, &same] {
        relayer.insert(NAMESPACE, text);
    }
    relayer.insert("elsewhere", SPECIES);

    let answer = client.recall(&RecallRequest::new(NAMESPACE, SPECIES)).await.unwrap();
    assert_eq!(texts(&answer), [&same, &similar, unrelated]);
    let distances: Vec<f64> = answer.hits.iter().map(|hit| hit.distance).collect();
    assert!(distances[0] > 0.1 && distances[1] < 0.2 && distances[2] > 0.64, "{distances:?}");
    assert!(answer.hits.iter().all(|hit| hit.score.is_none() && hit.created_at.is_some()));
}

#[tokio::test]
async fn a_limited_recall_is_the_head_of_the_full_ranking() {
    let (relayer, client) = pair().await;
    let words: Vec<&str> = SPECIES.split(' ').collect();
    for number in 0..100 {
        let species = words[..=number * 7 % words.len()].join(" ");
        relayer.insert(NAMESPACE, &specimen(number, &species));
    }
    let request = |limit| RecallRequest::new(NAMESPACE, SPECIES).limit(limit);
    let all = client.recall(&request(100)).await.unwrap().hits;
    assert!(all.len() == 100 && all.is_sorted_by_key(|hit| hit.distance));
    for limit in [1, 13, 99] {
        assert_eq!(client.recall(&request(limit)).await.unwrap().hits, all[..limit]);
    }
}

#[tokio::test]
async fn weights_reorder_the_nearest_but_do_not_choose_them() {
    let (relayer, client) = pair().await;
    let newer = format!("{NOTE} once more");
    relayer.insert(NAMESPACE, NOTE);
    relayer.advance_clock(seconds(3 * 86_400));
    relayer.insert(NAMESPACE, &newer);

    let weights = ScoringWeights::default().recency(0.5, seconds(3 * 86_400));
    let request = RecallRequest::new(NAMESPACE, NOTE).weights(weights);
    let answer = client.recall(&request).await.unwrap();
    assert_eq!(texts(&answer), [&newer, NOTE]);
    assert!((answer.hits[1].score.unwrap() - 1.25).abs() < 1e-9);
    assert_eq!(texts(&client.recall(&request.limit(1)).await.unwrap()), [NOTE]);
}

#[tokio::test]
async fn undecryptable_hits_are_told_apart_from_an_empty_memory() {
    let (relayer, client) = pair().await;
    for (stored, drop_hits, expected) in
        [(0, Share::All, (0, 0, false)), (4, Share::All, (0, 4, true)), (0, Share::OneIn(2), (2, 2, false))]
    {
        (0..stored).for_each(|_| relayer.insert(NAMESPACE, NOTE));
        relayer.set(|knobs| knobs.drop_hits = drop_hits);
        let answer = recall(&client).await.unwrap();
        assert_eq!((answer.hits.len(), answer.dropped, answer.all_dropped()), expected);
    }
}

#[tokio::test]
async fn repeated_hits_and_false_empty_answers_reach_the_caller() {
    let (relayer, client) = pair().await;
    relayer.insert(NAMESPACE, NOTE);
    relayer.set(|knobs| {
        knobs.repeat_hits = Share::All;
        knobs.false_empty = Share::OneIn(2);
    });
    assert_eq!(texts(&recall(&client).await.unwrap()), [NOTE, NOTE]);
    let empty = recall(&client).await.unwrap();
    assert_eq!((empty.hits.len(), empty.dropped), (0, 0));
}

#[tokio::test]
async fn a_slow_recall_ends_at_the_deadline_or_the_timeout() {
    let (relayer, client) = pair().await;
    relayer.set(|knobs| knobs.recall_delay = NEVER);
    let short = Duration::from_millis(20);

    let request = RecallRequest::new(NAMESPACE, NOTE).deadline(short);
    let error = client.recall(&request).await.unwrap_err();
    assert!(matches!(error, Error::Unavailable { status: 504, .. }) && error.is_transient());

    let error = recall(&client.with_timeout(short)).await.unwrap_err();
    assert!(matches!(error, Error::Timeout { .. }) && error.is_transient());
}

#[tokio::test]
async fn concurrent_first_calls_share_one_handshake_and_one_session() {
    let (relayer, client) = pair().await;
    assert_eq!(relayer.counts().requests(Route::Version), 0);
    let tasks = (0..8).map(|_| {
        let client = client.clone();
        tokio::spawn(async move { recall(&client).await.unwrap() })
    });
    futures::future::try_join_all(tasks).await.unwrap();
    let counts = relayer.counts();
    let requests = [Route::Version, Route::Config, Route::Recall].map(|route| counts.requests(route));
    assert_eq!((requests, counts.sessions), ([1, 1, 8], 1));
}

#[tokio::test]
async fn stats_and_restore_count_one_namespace() {
    let (relayer, client) = pair().await;
    relayer.insert(NAMESPACE, "four");
    relayer.insert("elsewhere", NOTE);
    let stats = client.stats(NAMESPACE).await.unwrap();
    assert_eq!((stats.memory_count, stats.storage_bytes), (1, 4));
    let done = client.restore(NAMESPACE, 10).await.unwrap();
    assert_eq!((done.restored, done.skipped, done.total), (0, 1, 1));
    assert_eq!(relayer.counts().sessions, 1);
}
