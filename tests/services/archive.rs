//! The archive behind the store, in a folder. The fault run and `buckets` have it on an S3 server.

use std::{collections::BTreeMap, path::PathBuf};

use rimba_api::v1::*;
use rimba_core::{MINUTE, rounds::Record};
use rimba_ledger::LedgerEntry;
use rimba_streams::{CREDITS, Stream};
use tempfile::TempDir;

use crate::harness::*;

const SPENT: &[u8] = br#"{"cycle":"2026-12-01","used":4200}"#;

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
        let (chain, redis, folder) = (Script::simulated().await, Redis::durable().await, TempDir::new().unwrap());
        let mut archived = Self { chain, redis, folder, cursor: String::new(), ids: Vec::new() };
        archived.redis.store().put(CREDITS, SPENT.into()).await.unwrap();
        let mut server = archived.chain.up_with(archived.rimba("up")).await;
        archived.ids = (1..=20).map(|sender| archived.chain.add(2 * MINUTE, &[(sender, LARGE)]).remove(0)).collect();
        archived.cursor = next_event(&mut server.subscribe(after("0")).await).await.cursor;
        server.call(&archived.ids[19]).await;
        server.reaches("rimba_lease_held{lease=\"archive\"}", 1.0).await;
        eventually("the first segment", async || archived.segment(1).exists().then_some(())).await;
        server.stop().await;
        archived
    }

    fn rimba(&self, command: &str) -> Rimba {
        self.on(&self.redis, command)
    }

    fn on(&self, redis: &Redis, command: &str) -> Rimba {
        let url = format!("file://{}", self.folder.path().display());
        redis.rimba(command).env("RIMBA_ARCHIVE_URL", &url).env("RIMBA_ARCHIVE_KEEP_ENTRIES", "10")
    }

    /// The bytes of every file, by its path.
    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(self.folder.path())
    }

    /// Runs on this Redis until it has called 12 more sightings.
    async fn runs_on(&mut self, redis: &Redis) -> Server {
        let streams = self.chain.node.counts().streams;
        let server = self.chain.follow(self.on(redis, "up")).start().await;
        self.chain.node.until(|counts| counts.streams > streams).await;
        // Every tracked round has an id of its own, so no two stores write the same.
        server.naturalist().predict(tracked(99)).await.unwrap();
        for sender in 100..112 {
            server.call(&self.chain.add(2 * MINUTE, &[(sender, LARGE)]).remove(0)).await;
        }
        server
    }

    async fn ledger_on(&self, redis: &Redis) -> Vec<String> {
        let export = self.on(redis, "export").run().await.ok();
        export.lines().filter(|line| line.starts_with(r#"{"rounds""#)).map(String::from).collect()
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
    archived.rimba("restore").args(&["--take-over"]).run().await.ok();
    assert_eq!(archived.rimba("export").args(&["--csv"]).run().await.ok(), before);
    assert_eq!(archived.redis.store().get(CREDITS).await.unwrap().unwrap(), SPENT);
    archived.goes_on().await;
}

async fn until_not_archived(server: &Server, cause: &str) {
    server.logs(cause).await;
    eventually("the alarm", async || (server.metric("rimba_archive_up").await == 0.0).then_some(())).await;
}

#[tokio::test]
async fn a_restored_copy_writes_nothing_until_it_takes_over_and_the_loser_keeps_its_ledger() {
    let (mut archived, copy, production) = (Archived::new().await, Redis::start().await, Redis::start().await);
    let production = std::mem::replace(&mut archived.redis, production);
    assert!(archived.on(&copy, "restore").run().await.ok().contains("writes nothing"));
    let before = archived.files();
    let mut drill = archived.runs_on(&copy).await;
    until_not_archived(&drill, "this store was restored").await;
    drill.stop().await;
    archived.on(&copy, "doctor").args(&["--demo"]).run().await.fails(1, "--take-over");
    assert!(archived.files() == before);

    // Production goes on, and drops entries that the copy never had.
    let fork = production.store().head(Stream::Rounds).await.unwrap().index;
    archived.runs_on(&production).await.stop().await;
    assert!(production.store().oldest(Stream::Rounds).await.unwrap().index > fork + 1);
    let (ours, theirs) = (archived.ledger_on(&production).await, archived.ledger_on(&copy).await);
    assert_ne!(ours[fork as usize..], theirs[fork as usize..]);

    let (before, loser) = (archived.files(), archived.on(&production, "naturalist").start().await);
    assert!(archived.on(&copy, "restore").args(&["--take-over"]).run().await.ok().contains("displaced/"));
    until_not_archived(&loser, "another store owns the archive").await;
    let after = archived.files();
    assert!(before.iter().all(|(path, bytes)| path.ends_with("owner") || after.values().any(|kept| kept == bytes)));
    assert_eq!(archived.ledger_on(&production).await, ours);
    archived.on(&production, "verify").args(&["--sample", "0"]).run().await.ok();
    archived.rimba("restore").run().await.ok();
    assert_eq!(archived.ledger_on(&archived.redis).await, theirs);

    // The loser takes it back while it runs.
    archived.on(&production, "restore").args(&["--take-over"]).run().await.ok();
    loser.reaches("rimba_archive_up", 1.0).await;
    archived.redis.command::<()>(&["FLUSHALL"]);
    archived.rimba("restore").args(&["--all"]).run().await.ok();
    assert_eq!(archived.redis.store().oldest(Stream::Rounds).await.unwrap().index, 1);
    assert_eq!(archived.ledger_on(&archived.redis).await, ours);
    assert_eq!(archived.ledger_on(&copy).await, theirs);
}

#[tokio::test]
async fn a_store_that_goes_back_to_before_its_take_over_is_repaired() {
    let (mut archived, mut copy) = (Archived::new().await, Redis::durable().await);
    archived.on(&copy, "restore").run().await.ok();
    let backup = copy.back_up();
    archived.on(&copy, "restore").args(&["--take-over"]).run().await.ok();
    archived.runs_on(&copy).await.stop().await;
    let published = copy.store().head(Stream::Rounds).await.unwrap();
    copy.go_back_to(&backup);
    copy.revive().await;
    archived.runs_on(&copy).await.logs("has them back from the archive").await;
    assert!(archived.ledger_on(&copy).await[published.index as usize - 1].contains(&published.to_string()));
}

#[tokio::test]
async fn a_store_that_differs_from_its_archive_keeps_its_entries_and_alerts() {
    let mut archived = Archived::new().await;
    let (store, head) = (archived.redis.store(), archived.redis.store().head(Stream::Rounds).await.unwrap());
    let mut kept = store.read(Stream::Rounds, 0, 99).await.unwrap();
    kept.truncate(kept.len() - 1);
    archived.redis.command::<()>(&["DEL", "rimba:rounds"]);
    _ = store.append_entries(Stream::Rounds, Default::default(), &kept).await.unwrap();
    let last = LedgerEntry::decode(kept.last().unwrap()).unwrap();
    let other = LedgerEntry::new(Record::Mark, last.progress).encode();
    _ = store.append(Stream::Rounds, kept.last().unwrap().position, vec![other]).await.unwrap();
    let (own, before) = (store.head(Stream::Rounds).await.unwrap(), archived.files());
    assert!(own.index == head.index && own != head);

    let mut server = archived.goes_on().await;
    until_not_archived(&server, "have different entries").await;
    server.stop().await;
    assert!(store.holds(Stream::Rounds, own).await.unwrap() && archived.files() == before);
}

#[tokio::test]
async fn a_folder_that_is_not_mounted_gets_no_second_archive() {
    let mut archived = Archived::new().await;
    let (mount, oldest) = (TempDir::new().unwrap(), archived.redis.store().oldest(Stream::Rounds).await.unwrap());
    let mut server = archived.goes_on().await;
    let ledger = archived.ledger_on(&archived.redis).await;
    std::fs::rename(&archived.folder, mount.path().join("disk")).unwrap();
    until_not_archived(&server, "mounted").await;
    server.stop().await;
    let mut server = archived.chain.follow(archived.rimba("up")).spawn().await;
    server.logs("mounted").await;
    server.stop().await;
    archived.rimba("doctor").args(&["--demo"]).run().await.fails(1, "mounted");
    assert!(!archived.folder.path().exists() && oldest.index > 1);

    std::fs::rename(mount.path().join("disk"), &archived.folder).unwrap();
    assert_eq!(archived.ledger_on(&archived.redis).await[..ledger.len()], ledger);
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
