//! The time to restore 10,000 segments of mainnet's size, from an S3 server that takes 50 ms a request.

use std::time::{Duration, Instant};

use rimba_streams::{Store, Stream};

use crate::harness::{Gateway, Mode, Redis, S3, files_in};

const SEGMENTS: usize = 10_000;
/// What mainnet writes in nine minutes.
const SEGMENT_ENTRIES: u64 = 55;

pub async fn report() {
    let (folder, source) = (tempfile::tempdir().unwrap(), Redis::start().await);
    let url = format!("file://{}", folder.path().display());
    crate::ledger::write(&source.store(), SEGMENTS as u64 * SEGMENT_ENTRIES / 2).await;
    let store: Store = source.store().with_archive(&url, 2 * SEGMENT_ENTRIES).unwrap();
    store.archive().unwrap().catch_up().await.unwrap();
    let (segments, head) = (files_in(&folder.path().join("rounds")).len(), store.head(Stream::Rounds).await.unwrap());
    assert!(segments >= SEGMENTS);
    drop(source);

    let s3 = S3::start().await.expect("run scripts/install-tools");
    s3.upload(folder.path()).await;
    let (gateway, redis) = (Gateway::before(&s3).await, Redis::start().await);
    gateway.set(Mode::Slow(Duration::from_millis(50)));
    let started = Instant::now();
    gateway.archive(redis.rimba("restore")).run().await.ok();
    println!("restoring {segments} segments with {} entries: {:.1?}", head.index, started.elapsed());
    assert_eq!(redis.store().head(Stream::Rounds).await.unwrap(), head);
}
