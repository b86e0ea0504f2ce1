//! The archive behind the store, in a folder. The fault run has it on an S3 server.

use std::path::PathBuf;

use rimba_api::v1::*;
use rimba_core::MINUTE;
use rimba_streams::Stream;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::harness::*;

struct Archived {
    chain: Script,
    redis: Redis,
    folder: TempDir,
    /// Of the first call.
    cursor: String,
    ids: Vec<String>,
}

impl Archived {
    /// Twenty rounds, by a service that was then stopped.
    async fn new() -> Self {
        let (chain, redis, folder) = (Script::simulated().await, Redis::start().await, TempDir::new().unwrap());
        let mut archived = Self { chain, redis, folder, cursor: String::new(), ids: Vec::new() };
        let mut server = archived.chain.up_with(archived.rimba("up")).await;
        archived.ids = (1..=20).map(|sender| archived.chain.add(2 * MINUTE, &[(sender, LARGE)]).remove(0)).collect();
        archived.cursor = next_event(&mut server.subscribe(after("0")).await).await.cursor;
        server.call(&archived.ids[19]).await;
        server.reaches("rimba_lease_held{lease=\"archive\"}", 1.0).await;
        eventually("the first segment", async || archived.segment(1).exists().then_some(())).await;
        server.signal(Signal::TERM);
        assert!(server.exit().await.success());
        archived
    }

    fn rimba(&self, command: &str) -> Rimba {
        let url = format!("file://{}", self.folder.path().display());
        self.redis.rimba(command).env("RIMBA_ARCHIVE_URL", &url).env("RIMBA_ARCHIVE_KEEP_ENTRIES", "10")
    }

    fn segment(&self, first: u64) -> PathBuf {
        self.folder.path().join(format!("rounds/{first:020}.segment.gz"))
    }

    /// Starts again, and checks that an old cursor, an old round and the chain's next sighting are served.
    async fn goes_on(&mut self) -> Server {
        let missed = self.chain.sight(77);
        let server = self.chain.follow(self.rimba("up")).start().await;
        eventually("a new call", async || {
            self.chain.add(1, &[]);
            server.scorer().get_round(GetRoundRequest { round_id: missed.clone() }).await.ok()
        })
        .await;
        assert_eq!(id_of(&round_of(&next_event(&mut server.subscribe(after(&self.cursor)).await).await)), self.ids[1]);
        assert_eq!(server.outcome(&self.ids[0]).await.state(), RoundState::No);
        assert!(self.rimba("verify").args(&["--sample", "0"]).run().await.ok().contains("21 calls"));
        server
    }
}

#[tokio::test]
async fn a_destroyed_redis_is_restored_and_no_second_ledger_begins() {
    let mut archived = Archived::new().await;
    assert!((10..=16).contains(&archived.redis.command::<u64>(&["XLEN", "rimba:rounds"])));
    let before = archived.rimba("export").args(&["--csv"]).run().await.ok();
    assert_eq!(before.lines().count(), 21);
    archived.redis.rimba("scorer").run().await.fails(1, "archive.url");
    archived.rimba("restore").run().await.fails(1, "not empty");

    archived.redis.command::<()>(&["FLUSHALL"]);
    archived.chain.follow(archived.rimba("up")).run().await.fails(1, "Run `rimba restore`");
    archived.rimba("restore").run().await.ok();
    assert_eq!(archived.rimba("export").args(&["--csv"]).run().await.ok(), before);
    archived.goes_on().await;
}

#[tokio::test]
async fn the_archive_wins_over_a_redis_that_lost_its_tail() {
    let mut archived = Archived::new().await;
    let (store, head) = (archived.redis.store(), archived.redis.store().head(Stream::Rounds).await.unwrap());
    archived.redis.command::<()>(&[
        "XDEL",
        "rimba:rounds",
        &format!("{}-0", head.index),
        &format!("{}-0", head.index - 1),
    ]);
    // It was then given another entry in their place.
    let tail = store.head(Stream::Rounds).await.unwrap();
    let kept = store.read(Stream::Rounds, 0, 99).await.unwrap();
    archived.redis.command::<()>(&["DEL", "rimba:rounds"]);
    _ = store.append_entries(Stream::Rounds, Default::default(), &kept).await.unwrap();
    _ = store.append(Stream::Rounds, tail, vec![kept[0].payload.clone()]).await.unwrap();
    let server = archived.goes_on().await;
    assert!(server.log().contains("set aside there as displaced/") && store.holds(Stream::Rounds, head).await.unwrap());
}

#[tokio::test]
async fn while_the_archive_is_away_calls_go_on_and_nothing_is_dropped() {
    let mut archived = Archived::new().await;
    let (server, away) = (archived.goes_on().await, TempDir::new().unwrap());
    let (rounds, moved) = (archived.folder.path().join("rounds"), away.path().join("rounds"));
    std::fs::rename(&rounds, &moved).unwrap();
    for sender in 100..120 {
        server.call(&archived.chain.sight(sender)).await;
    }
    eventually("the alarm", async || (server.metric("rimba_archive_up").await == 0.0).then_some(())).await;
    assert!(archived.redis.command::<u64>(&["XLEN", "rimba:rounds"]) >= 30);
    std::fs::rename(moved, rounds).unwrap();
    eventually("the trim", async || (archived.redis.command::<u64>(&["XLEN", "rimba:rounds"]) < 22).then_some(()))
        .await;
}

#[tokio::test]
async fn another_ledgers_archive_and_a_damaged_segment_are_refused_by_name() {
    let (ours, theirs) = tokio::join!(Archived::new(), Archived::new());
    let foreign = format!("file://{}", theirs.folder.path().display());
    ours.rimba("naturalist").env("RIMBA_ARCHIVE_URL", &foreign).run().await.fails(1, "another ledger's archive");

    let mut bytes = std::fs::read(ours.segment(1)).unwrap();
    bytes[60] ^= 1;
    std::fs::write(ours.segment(1), bytes).unwrap();
    ours.rimba("export").run().await.fails(1, "00001.segment.gz is damaged");
    ours.redis.command::<()>(&["FLUSHALL"]);
    ours.rimba("restore").run().await.fails(1, "00001.segment.gz is damaged");
    assert_eq!(ours.redis.command::<u64>(&["DBSIZE"]), 0);
}
