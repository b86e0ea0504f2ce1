//! Snapshots: their layout, and saves that crash or overlap.

use std::collections::BTreeSet;

use ciborium::Value;
use rand::{
    SeedableRng,
    distr::{Alphanumeric, SampleString},
};
use rimba_core::{MINUTE, SECOND, naturalist::Naturalist, rules::Rules};
use rimba_ledger::snapshot::{self, Snapshots};
use rimba_streams::{Position, Store, Stream};

use crate::harness::*;

/// Every struct's fields in their order, and the kind of every leaf, by path.
fn describe(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Map(entries) => {
            let fields: Vec<&str> = entries.iter().filter_map(|(key, _)| key.as_text()).collect();
            lines.insert(format!("{path} {fields:?}"));
            for (key, value) in entries {
                describe(&format!("{path}/key"), key, lines);
                describe(&format!("{path}/{}", key.as_text().unwrap_or("value")), value, lines);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| describe(&format!("{path}/item"), item, lines)),
        Value::Integer(_) => _ = lines.insert(format!("{path} integer")),
        Value::Float(_) => _ = lines.insert(format!("{path} float")),
        Value::Text(_) => _ = lines.insert(format!("{path} text")),
        _ => _ = lines.insert(format!("{path} other")),
    }
}

fn shape(lines: &BTreeSet<String>) -> String {
    Position::START.next(format!("{lines:?}").as_bytes()).to_string()[2..10].to_owned()
}

/// When this fails, raise that service's `SNAPSHOT_LAYOUT`, and only then write the new shape here.
#[tokio::test]
async fn a_snapshots_types_do_not_change_without_its_layout_number() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let server = chain.up_with(rimba(&["up", "--data-dir", folder.path().to_str().unwrap()])).await;
    chain.add(SECOND, &[(1, LARGE), (2, LARGE)]);
    chain.add(SECOND, &[(1, DUST)]);
    server.call(&chain.add(61 * MINUTE, &[(1, LARGE)])[0]).await;
    let mut ledgers = vec![ledger(&Store::embedded(folder.path()).unwrap()).await];
    for name in ["format-1", "format-1-fitted"] {
        ledgers.push(ledger(&Store::embedded(fixture(name).path()).unwrap()).await);
    }

    let [mut naturalists, mut scorers, mut books] = Default::default();
    for entries in ledgers {
        let config = rimba_runtime::Config::from_toml("").unwrap();
        let (mut naturalist, mut scorer) =
            (Naturalist::new(Rules::default()), rimba_scorer::Fold::new(Default::default(), &config));
        let mut book = rimba_core::wallets::Book::default();
        for (index, entry) in (1..).zip(&entries) {
            naturalist.apply(index, &entry.record, entry.progress.tip);
            scorer.apply(Position { index, ..Position::START }, entry);
            if let rimba_core::rounds::Record::Call(call) = &entry.record {
                book.called(index, call);
            }
            // Some parts, such as the outbox, are empty again by the end.
            if index < 50 || index == entries.len() as u64 {
                describe("", &Value::serialized(&(&naturalist, entry.progress)).unwrap(), &mut naturalists);
                describe("", &Value::serialized(&scorer.saved()).unwrap(), &mut scorers);
                describe("", &Value::serialized(&book).unwrap(), &mut books);
            }
        }
    }
    assert_eq!(
        [
            (rimba_naturalist::SNAPSHOT_LAYOUT, &*shape(&naturalists)),
            (rimba_scorer::SNAPSHOT_LAYOUT, &*shape(&scorers)),
            (rimba_runtime::replica::feed::SNAPSHOT_LAYOUT, &*shape(&books))
        ],
        [(9, "444431c1"), (6, "ec697c36"), (1, "47c61ac2")]
    );
}

/// A text that does not compress, and so takes this many parts.
fn noise(seed: char, parts: usize) -> String {
    let block = Alphanumeric.sample_string(&mut rand_chacha::ChaCha8Rng::seed_from_u64(seed.into()), 1 << 17);
    block.repeat(32 * parts - 16)
}

fn fold(seed: char) -> String {
    noise(seed, 3)
}

async fn save(snapshots: &Snapshots, byte: char) {
    snapshots.save(Position::START, snapshot::encode_lazily(fold(byte))).await.unwrap();
}

#[tokio::test]
async fn a_save_that_dies_or_overlaps_another_leaves_a_whole_snapshot_and_no_stray_parts() {
    let redis = Redis::start().await;
    let snapshots = Snapshots::new(&redis.store(), "test", &1);
    let loaded = async || snapshots.load::<String>().await.unwrap().map(|(_, fold)| fold);
    let parts = || redis.command::<Vec<String>>(&["KEYS", "rimba:snapshot:test:*"]).len();
    // As a store from before the index has them.
    redis.command::<()>(&["MSET", "rimba:snapshot:test", "manifest", "rimba:snapshot:test:0", "part"]);
    save(&snapshots, 'a').await;
    assert_eq!(parts(), 3);

    let mut dying = Box::pin(save(&snapshots, 'b'));
    while parts() == 3 {
        assert!(futures::poll!(&mut dying).is_pending());
        tokio::task::yield_now().await;
    }
    drop(dying);
    assert!(loaded().await == Some(fold('a')));

    let (mut unfinished, encoded) = snapshot::Spool::open();
    std::io::Write::write_all(&mut unfinished, b"the start").unwrap();
    drop(unfinished);
    assert!(snapshots.save(Position::START, encoded).await.is_err());
    assert!(loaded().await == Some(fold('a')));

    let other = Snapshots::new(&redis.store(), "test", &1);
    tokio::join!(save(&snapshots, 'c'), save(&other, 'd'));
    assert!([Some(fold('c')), Some(fold('d'))].contains(&loaded().await));
    assert_eq!(parts(), 3);
}

#[tokio::test]
async fn a_damaged_snapshot_is_ignored_and_makes_way_for_the_next() {
    let redis = Redis::start().await;
    let snapshots = Snapshots::new(&redis.store(), "test", &1);
    let parts = || redis.command::<Vec<String>>(&["KEYS", "rimba:snapshot:test:*"]);
    for (command, value) in [("APPEND", Some("junk")), ("DEL", None)] {
        save(&snapshots, 'a').await;
        assert!(snapshots.is_recent(0).await.unwrap());
        assert_eq!(parts().len(), 3);
        redis.command::<()>(&[&[command, &parts().into_iter().min().unwrap()], value.as_slice()].concat());
        assert!(snapshots.load::<String>().await.unwrap().is_none());
        assert!(!snapshots.is_recent(0).await.unwrap());
    }
}

#[tokio::test]
async fn a_large_snapshot_goes_to_the_archive_and_its_successor_removes_it() {
    let (redis, folder) = (Redis::start().await, tempfile::tempdir().unwrap());
    let store = redis.store().with_archive(&format!("file://{}", folder.path().display()), 10).unwrap();
    _ = store.append(Stream::Rounds, Position::START, vec!["entry".into()]).await.unwrap();
    store.archive().unwrap().catch_up().await.unwrap();
    let keys = redis.command::<u64>(&["DBSIZE"]);
    let (snapshots, large) = (Snapshots::new(&store, "test", &0), noise('x', 8));
    let archived = || std::fs::read_dir(folder.path().join("cache")).unwrap().count();
    snapshots.save(Position::START, snapshot::encode_lazily(large.clone())).await.unwrap();
    assert!(snapshots.load::<String>().await.unwrap().unwrap().1 == large);
    assert_eq!((archived(), redis.command::<u64>(&["DBSIZE"])), (2, keys + 7));
    snapshots.save(Position::START, snapshot::encode_lazily("small")).await.unwrap();
    assert_eq!((archived(), redis.command::<u64>(&["DBSIZE"])), (0, keys + 2));
}
