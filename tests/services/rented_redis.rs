//! The limits of rented Redis servers, as a proxy in front of a real one enforces them.

use rimba_streams::{Appended, Position, Standing, Store, Stream};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::harness::*;

/// Serverless ElastiCache's limit on arguments, and one on bytes below Upstash's. It drops a connection
/// that breaks them. As Azure does, it answers EXISTS across slots. Returns its URL.
async fn rented(redis: &Redis) -> String {
    let (listener, port) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), redis.port);
    let url = format!("redis://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        loop {
            let (client, server) = (listener.accept().await.unwrap().0, TcpStream::connect(("127.0.0.1", port)).await);
            tokio::spawn(relay(client, server.unwrap()));
        }
    });
    url
}

async fn relay(mut client: TcpStream, mut server: TcpStream) -> anyhow::Result<()> {
    server.set_nodelay(true)?;
    let ((requests, mut replies), (mut answers, mut forwarded)) = (client.split(), server.split());
    let mut requests = BufReader::new(requests);
    let forward = async {
        loop {
            let (mut command, mut bytes) = (redis::Cmd::new(), 0);
            let arguments = number(&mut requests).await?;
            let mut words = Vec::new();
            for _ in 0..arguments {
                let mut word = vec![0; number(&mut requests).await? + 2];
                bytes += requests.read_exact(&mut word).await?;
                word.truncate(word.len() - 2);
                words.push(word);
            }
            anyhow::ensure!(arguments <= 3_999 && bytes <= 8_000_000);
            if words[0] == b"EXISTS" {
                words.truncate(2);
            }
            forwarded.write_all(&command.arg(words).get_packed_command()).await?;
        }
    };
    tokio::select! {
        failed = forward => failed,
        copied = tokio::io::copy(&mut answers, &mut replies) => Ok(copied.map(drop)?),
    }
}

/// A line such as `*3` or `$5`.
async fn number(requests: &mut (impl AsyncBufReadExt + Unpin)) -> anyhow::Result<usize> {
    let mut line = String::new();
    requests.read_line(&mut line).await?;
    Ok(line.get(1..).unwrap_or_default().trim().parse()?)
}

async fn append(store: &Store, stream: Stream, count: usize, bytes: usize) -> Position {
    let payloads = vec![vec![7; bytes].into(); count];
    match store.append(stream, store.head(stream).await.unwrap(), payloads).await.unwrap() {
        Appended::Written(head) => head,
        conflict => panic!("{conflict:?}"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn appends_repairs_and_restores_of_any_size_keep_within_the_limits() {
    let (mut redis, folder) = (Redis::cluster().await, tempfile::tempdir().unwrap());
    let (url, archive_url) = (rented(&redis).await, format!("file://{}", folder.path().display()));
    let store = Store::redis(&url, None).unwrap().with_archive(&archive_url, 100_000).unwrap();
    append(&store, Stream::Rounds, 3, 10).await;
    store.archive().unwrap().catch_up().await.unwrap();
    let backup = redis.back_up();
    let sightings = append(&store, Stream::Sightings, 5_000, 100).await;
    append(&store, Stream::Rounds, 5_000, 100).await;
    let rounds = append(&store, Stream::Rounds, 10, 1 << 20).await;
    assert_eq!(store.archive().unwrap().catch_up().await.unwrap(), Standing::Whole(rounds));
    let is_whole = async |store: &Store, redis: &Redis| {
        assert_eq!(store.head(Stream::Sightings).await.unwrap(), sightings);
        assert_eq!(store.head(Stream::Rounds).await.unwrap(), rounds);
        assert_eq!(redis.command::<u64>(&["XLEN", "{rimba}:rounds"]), rounds.index);
        assert_eq!(redis.command::<Vec<String>>(&["KEYS", "*draft*"]), [""; 0]);
        assert!(
            Stream::ALL
                .iter()
                .all(|stream| { redis.command::<i64>(&["TTL", &stream.key().replace("rimba", "{rimba}")]) == -1 })
        );
    };

    redis.go_back_to(&backup);
    redis.revive().await;
    assert_eq!(store.archive().unwrap().repair(|_| ()).await.unwrap(), Standing::Whole(rounds));
    is_whole(&store, &redis).await;
    redis.command::<()>(&["FLUSHALL"]);
    rimba(&["restore", "--redis-url", &url]).env("RIMBA_ARCHIVE_URL", &archive_url).run().await.ok();
    is_whole(&store, &redis).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_behind_a_plain_address_makes_calls() {
    let (mut chain, redis) = (Script::simulated().await, Redis::cluster().await);
    let url = rented(&redis).await;
    chain.up_with(rimba(&["up", "--redis-url", &url])).await.call(&chain.sight(1)).await;
    rimba(&["doctor", "--demo", "--redis-url", &url]).run().await.ok();
}
