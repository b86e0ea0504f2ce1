//! One contract for every store.

use std::time::Duration;

use bytes::Bytes;
use rimba_streams::{Appended, Entry, Error, Position, Store, Stream};

use crate::harness::{Redis, eventually};

const STREAM: Stream = Stream::Rounds;

fn payloads(texts: &[&'static str]) -> Vec<Bytes> {
    texts.iter().map(|text| Bytes::from_static(text.as_bytes())).collect()
}

async fn append(store: &Store, texts: &[&'static str]) -> Position {
    match store.append(STREAM, store.head(STREAM).await.unwrap(), payloads(texts)).await.unwrap() {
        Appended::Written(head) => head,
        conflict => panic!("{conflict:?}"),
    }
}

macro_rules! contract {
    ($(async fn $name:ident($store:ident) $body:block)*) => {
        $(mod $name {
            use super::*;

            async fn holds($store: Store) $body

            #[tokio::test]
            async fn on_redis() {
                let redis = Redis::start().await;
                holds(redis.store()).await;
            }

            #[tokio::test]
            async fn on_redis_cluster() {
                let redis = Redis::cluster().await;
                holds(redis.store()).await;
            }

            #[tokio::test]
            async fn on_the_embedded_store() {
                let folder = tempfile::tempdir().unwrap();
                holds(Store::embedded(folder.path()).unwrap()).await;
            }
        })*
    };
}

contract! {
    async fn entries_come_back_in_order_with_chained_hashes(store) {
        let head = append(&store, &["a", "\0\r\n", ""]).await;
        let expected = Entry::chain(Position::START, payloads(&["a", "\0\r\n", ""]));
        assert_eq!(store.read(STREAM, 0, 9).await.unwrap(), expected);
        assert_eq!(store.read(STREAM, 1, 1).await.unwrap(), expected[1..2]);
        assert_eq!(store.pick(STREAM, &[3, 4]).await.unwrap(), [Some(expected[2].clone()), None]);
        assert_eq!(head.to_string().parse(), Ok(expected[2].position));
        assert_eq!(store.head(Stream::Sightings).await.unwrap(), Position::START);
    }

    async fn an_append_from_anywhere_but_the_end_writes_nothing(store) {
        let elsewhere = Position::START.next(b"other");
        assert_eq!(store.append(STREAM, elsewhere, payloads(&["x"])).await.unwrap(), Appended::Conflict(Position::START));
        let head = append(&store, &["a"]).await;
        for after in [Position::START, elsewhere, head.next(b"b")] {
            assert_eq!(store.append(STREAM, after, payloads(&["x"])).await.unwrap(), Appended::Conflict(head));
        }
        assert!(store.holds(STREAM, head).await.unwrap() && !store.holds(STREAM, elsewhere).await.unwrap());
    }

    async fn a_repeated_append_is_written_once(store) {
        let head = append(&store, &["a", "b"]).await;
        assert_eq!(store.append(STREAM, Position::START, payloads(&["a", "b"])).await.unwrap(), Appended::Written(head));
        assert_eq!(store.head(STREAM).await.unwrap().index, 2);
    }

    async fn one_of_many_racing_writers_wins(store) {
        let races = (0..20u8).map(|writer| store.append(STREAM, Position::START, vec![vec![writer].into()]));
        let results = futures::future::try_join_all(races).await.unwrap();
        assert_eq!(results.iter().filter(|result| matches!(result, Appended::Written(_))).count(), 1);
    }

    async fn a_reader_outlasts_a_silence_and_then_misses_nothing(store) {
        let mut reader = store.reader(STREAM, Some(Position::START));
        assert_eq!(reader.next().await.unwrap(), []);
        let (entries, head) = tokio::join!(eventually("an entry", async || reader.next().await.unwrap().pop()), append(&store, &["a"]));
        assert_eq!(entries.position, head);
    }

    async fn a_reader_whose_place_is_gone_is_told_so(store) {
        let first = append(&store, &["a"]).await;
        append(&store, &["b", "c"]).await;
        store.trim(STREAM, 99).await.unwrap();
        assert_eq!(store.reader(STREAM, None).next().await.unwrap().iter().map(|entry| entry.position.index).collect::<Vec<_>>(), [3]);
        for lost in [first, Position { index: 3, ..first }, Position { index: 9, ..first }] {
            assert!(matches!(store.reader(STREAM, Some(lost)).next().await, Err(Error::Diverged { .. })), "{lost}");
        }
    }

    async fn a_key_is_swapped_only_from_the_value_that_it_has(store) {
        assert!(!store.swap("k", Some(b""), b"1").await.unwrap());
        assert!(store.swap("k", None, b"").await.unwrap());
        assert!(!store.swap("k", None, b"2").await.unwrap());
        assert!(store.swap("k", Some(b""), b"3").await.unwrap());
        assert_eq!(store.get("k").await.unwrap().unwrap(), b"3");
        store.delete("k").await.unwrap();
        assert_eq!(store.get("k").await.unwrap(), None);
    }

    async fn a_lease_has_one_holder_until_it_is_given_up_or_expires(store) {
        let (long, short) = (Duration::from_secs(600), Duration::from_millis(50));
        assert!(store.lease("l", "a", long).await.unwrap() && store.lease("l", "a", long).await.unwrap());
        store.release("l", "b").await.unwrap();
        assert!(!store.lease("l", "b", long).await.unwrap());
        store.release("l", "a").await.unwrap();
        assert!(store.lease("l", "b", short).await.unwrap());
        eventually("expiry", async || store.lease("l", "a", long).await.unwrap().then_some(())).await;
    }
}

contract! {
    async fn the_ledger_is_not_written_from_an_input_that_the_store_has_lost(store) {
        let Appended::Written(input) = store.append(Stream::Sightings, Position::START, payloads(&["in"])).await.unwrap() else { panic!() };
        let entries = Entry::chain(Position::START, payloads(&["a"]));
        for lost in [input.next(b"more"), Position::START.next(b"other")] {
            assert!(matches!(store.append_decided(Position::START, &entries, lost).await, Err(Error::Diverged { .. })));
        }
        assert_eq!(store.head(STREAM).await.unwrap(), Position::START);
        assert_eq!(store.append_decided(Position::START, &entries, input).await.unwrap(), Appended::Written(entries[0].position));
    }
}
