//! The archive on an S3 server that is slow, away or badly set up.

use std::time::Duration;

use rimba_api::v1::*;
use rimba_core::MINUTE;
use rimba_streams::Stream;

use crate::harness::*;

/// How many entries the store knows to be archived.
fn archived(redis: &Redis) -> u64 {
    let claim: String = redis.command(&["GET", "rimba:archive:claim"]);
    serde_json::from_str::<serde_json::Value>(&claim).unwrap()["archived"].as_u64().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn no_call_is_written_until_a_slow_archive_has_repaired_the_store() {
    let Some(s3) = S3::start().await else { return };
    let (mut chain, mut redis, gateway) =
        (Script::simulated().await, Redis::durable().await, Gateway::before(&s3).await);
    let up = gateway.archive(chain.follow(redis.rimba("up"))).env("RIMBA_ARCHIVE_KEEP_ENTRIES", "10");
    let mut server = up.start().await;
    chain.begin(&server).await;
    server.call(&chain.sight(1)).await;
    let backup = redis.back_up();
    server.naturalist().predict(tracked(99)).await.unwrap();
    for sender in 2..30 {
        server.call(&chain.add(2 * MINUTE, &[(sender, LARGE)]).remove(0)).await;
    }
    let head = redis.store().head(Stream::Rounds).await.unwrap().index;
    eventually("the archive", async || (archived(&redis) + 5 > head).then_some(())).await;
    server.stop().await;
    let published = redis.store().head(Stream::Rounds).await.unwrap();
    assert!(server.log().contains(&format!("archived up to entry {}", published.index)));

    redis.go_back_to(&backup);
    redis.revive().await;
    // The repair then takes longer than any one request may.
    gateway.set(Mode::Slow(Duration::from_secs(3)));
    let server = up.spawn().await;
    let next = chain.sight(77);
    let mut events = eventually("a subscription", async || {
        chain.add(1, &[]);
        let subscribed = server.naturalist().subscribe_calls(after(&published.to_string())).await;
        subscribed.inspect_err(|status| assert_eq!(status.code(), tonic::Code::Unavailable)).ok()
    })
    .await
    .into_inner();
    gateway.set(Mode::WELL);
    server.logs("has them back from the archive").await;
    assert!(!server.log().contains("without the archive"));
    // A rebuild may end the stream once.
    let call = eventually("the next call", async || match events.message().await {
        Ok(message) => message.unwrap().event.filter(|event| matches!(event, subscribe_calls_response::Event::Call(_))),
        Err(_) => {
            events = server.subscribe(after(&published.to_string())).await;
            None
        }
    });
    assert!(matches!(call.await, subscribe_calls_response::Event::Call(call) if call.round_id == next));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_start_goes_on_without_an_archive_that_is_silent_or_hidden_for_20_seconds() {
    let Some(s3) = S3::start().await else { return };
    let outlasts = async |mode| {
        let (mut chain, redis, gateway) = (Script::simulated().await, Redis::start().await, Gateway::before(&s3).await);
        let up = gateway.archive(redis.rimba("up")).env("RIMBA_ARCHIVE_URL", &format!("s3://bucket/{mode:?}"));
        let mut server = chain.up_with(up).await;
        server.call(&chain.sight(1)).await;
        eventually("the first segment", async || (archived(&redis) > 0).then_some(())).await;
        server.stop().await;
        gateway.set(mode);
        let (before, server) = (redis.store().head(Stream::Rounds).await.unwrap(), server.recipe.spawn().await);
        let missed = chain.sight(2);
        server.logs("took the naturalist lease").await;
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_eq!(redis.store().head(Stream::Rounds).await.unwrap(), before);
        server.logs("calls go on without the archive").await;
        server.call(&missed).await;
        eventually("the alarm", async || (server.metric("rimba_archive_up").await == 0.0).then_some(())).await;
        gateway.set(Mode::WELL);
        server.reaches("rimba_archive_up", 1.0).await;
        assert_eq!(gateway.stray_writes(), 0);
    };
    tokio::join!(outlasts(Mode::Away), outlasts(Mode::Hidden));
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_tries_a_conditional_write_and_names_the_variable_at_fault() {
    let Some(s3) = S3::start().await else { return };
    let gateway = Gateway::before(&s3).await;
    let doctor = || gateway.archive(rimba(&["doctor", "--demo"]));
    let direct = s3.archive(rimba(&["doctor", "--demo"])).env("AWS_SECRET_ACCESS_KEY", "only-for-tests\n");
    assert!(direct.run().await.ok().contains("takes conditional writes"));
    for (variable, value, cause) in [
        ("AWS_ENDPOINT", "127.0.0.1:1", "AWS_ENDPOINT must be a URL"),
        ("AWS_ENDPOINT", "localhost:1", "AWS_ENDPOINT must be a URL"),
        ("AWS_ALLOW_HTTP", "", "set AWS_ALLOW_HTTP=true"),
        ("AWS_ACCESS_KEY_ID", "two\nlines", "AWS_ACCESS_KEY_ID must be one line"),
        ("AWS_SECRET_ACCESS_KEY", "", "without AWS_SECRET_ACCESS_KEY"),
        ("AWS_SECRET_ACCESS_KEY", "wrong", "AWS_SECRET_ACCESS_KEY"),
    ] {
        doctor().env(variable, value).run().await.fails(1, cause);
    }
    for (mode, cause) in [(Mode::ReadOnly, "read-only keys"), (Mode::Unconditional, "ignores conditional writes")] {
        gateway.set(mode);
        doctor().run().await.fails(1, cause);
    }
}
