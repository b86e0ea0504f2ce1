//! One fault at a time: of Redis, of a replica and of a subscriber.

use rimba_api::v1::*;
use rimba_core::{MINUTE, SECOND};
use rimba_sim::node::{Node, Pace};
use rimba_streams::Stream;
use rustix::process::Signal;
use tonic::Code;

use crate::harness::*;

async fn services(redis: &Redis, chain: &Script) -> [Server; 3] {
    let start = async |service| chain.follow(redis.rimba(service)).start().await;
    let servers = [start("ingest").await, start("naturalist").await, start("scorer").await];
    chain.begin(&servers[1]).await;
    servers
}

async fn scored(scorer: &Server, rounds: u32) {
    let counts = async || scorer.scorer().get_scorecard(GetScorecardRequest::default()).await.ok()?.into_inner().counts;
    eventually("the scorecard", async || {
        counts().await.filter(|counts| (counts.scored, counts.pending) == (rounds, 0))
    })
    .await;
}

#[tokio::test]
async fn when_redis_loses_its_tail_the_calls_are_made_again_and_cursors_into_it_are_refused() {
    let (mut redis, mut chain) = (Redis::start().await, Script::as_mainnet(10 * SECOND).await);
    let [_ingest, naturalist, scorer] = services(&redis, &chain).await;
    let mut events = naturalist.subscribe(after("0")).await;
    let kept = chain.sight(1);
    let kept_cursor = next_event(&mut events).await.cursor;
    redis.command::<()>(&["SAVE"]);
    let lost = chain.sight(2);
    let lost_cursor = next_event(&mut events).await.cursor;
    redis.kill();
    redis.revive().await;

    let ended = eventually("the stream's end", async || events.message().await.err()).await;
    assert_eq!(ended.code(), Code::Unavailable);
    chain.add(16 * MINUTE, &[]);
    naturalist.outcome(&lost).await;
    assert_refused(
        naturalist.naturalist().subscribe_calls(after(&lost_cursor)).await,
        Code::OutOfRange,
        "lost its newest entries",
    );
    let mut resumed = naturalist.subscribe(after(&kept_cursor)).await;
    for expected in [(&lost, RoundState::Pending), (&kept, RoundState::No), (&lost, RoundState::No)] {
        let round = round_of(&next_event(&mut resumed).await);
        assert_eq!((&id_of(&round), round.state()), expected);
    }
    scored(&scorer, 2).await;
    chain.follow(redis.rimba("verify")).run().await.ok();
}

#[tokio::test]
async fn a_redis_that_is_full_or_away_is_waited_for() {
    let (mut redis, mut chain) = (Redis::durable().await, Script::simulated().await);
    let [ingest, naturalist, scorer] = services(&redis, &chain).await;
    redis.command::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    let while_full = chain.sight(1);
    ingest.logs("OOM").await;
    redis.command::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    naturalist.call(&while_full).await;

    redis.kill();
    let while_away = chain.sight(2);
    naturalist.logs("waiting for the store").await;
    naturalist.naturalist().predict(hypothetical(1)).await.unwrap();
    let late_starter = redis.rimba("scorer").spawn().await;
    assert_eq!(
        [late_starter.get("/healthz").await.unwrap().0, late_starter.get("/readyz").await.unwrap().0],
        [200, 503]
    );
    redis.revive().await;
    chain.add(16 * MINUTE, &[]);
    assert_eq!(naturalist.outcome(&while_away).await.state(), RoundState::No);
    scored(&scorer, 2).await;
    scored(&late_starter, 2).await;
}

#[tokio::test]
async fn an_outcome_that_goes_with_a_call_is_told_only_once_it_is_stored() {
    for is_overtaken in [false, true] {
        let (redis, mut chain) = (Redis::start().await, Script::simulated().await);
        redis.command::<()>(&["ACL", "SETUSER", "leader", "on", ">word", "~*", "+@all"]);
        let _ingest = chain.follow(redis.rimba("ingest")).start().await;
        let leader = rimba(&["naturalist", "--redis-url", &redis.url.replace("//", "//leader:word@")]).start().await;
        chain.begin(&leader).await;
        let mut events = leader.subscribe(after("")).await;
        let first = chain.sight(1);
        next_event(&mut events).await;

        redis.command::<()>(&["ACL", "SETUSER", "leader", "-xadd"]);
        let second = chain.add(SECOND, &[(1, DUST), (2, LARGE)]).remove(1);
        leader.logs("waiting for the store").await;
        if is_overtaken {
            let (store, progress) = (redis.store(), ledger(&redis.store()).await.pop().unwrap().progress);
            let mark = rimba_ledger::LedgerEntry::new(rimba_core::rounds::Record::Mark, progress).encode();
            _ = store.append(Stream::Rounds, store.head(Stream::Rounds).await.unwrap(), vec![mark]).await.unwrap();
        }
        let request = ResolveRequest { round_id: first.clone(), wait: None };
        let round = leader.naturalist().resolve(request).await.unwrap().into_inner().round.unwrap();
        assert_eq!(round.state(), RoundState::Pending);
        let before = events.message().await.unwrap().unwrap();
        assert!(matches!(before.event, Some(subscribe_calls_response::Event::Heartbeat(_))), "{before:?}");

        redis.command::<()>(&["ACL", "SETUSER", "leader", "+xadd"]);
        for expected in [(first, RoundState::Yes), (second, RoundState::Pending)] {
            let round = round_of(&next_event(&mut events).await);
            assert_eq!((id_of(&round), round.state()), expected);
        }
        chain.follow(redis.rimba("verify")).run().await.ok();
    }
}

#[tokio::test]
async fn a_redis_that_could_lose_the_ledger_is_warned_of() {
    let redis = Redis::with(&["--maxmemory-policy", "allkeys-lru"]).await;
    let scorer = redis.rimba("scorer").start().await;
    scorer.logs("no append-only persistence").await;
    scorer.logs("may evict").await;
}

#[tokio::test]
async fn an_entry_that_cannot_be_decoded_stops_its_readers_with_its_id() {
    let (redis, mut chain) = (Redis::start().await, Script::simulated().await);
    let [_ingest, mut naturalist, mut scorer] = services(&redis, &chain).await;
    naturalist.call(&chain.sight(1)).await;
    let head = redis.store().head(Stream::Rounds).await.unwrap();
    _ = redis.store().append(Stream::Rounds, head, vec![b"\xff\xff"[..].into()]).await.unwrap();
    for server in [&mut naturalist, &mut scorer] {
        assert!(!server.exit().await.success());
        assert!(server.log().contains(&format!("entry {}-0 of rimba:rounds cannot be read", head.index + 1)));
    }
}

#[tokio::test]
async fn on_sigterm_streams_end_and_the_standby_takes_over() {
    let (redis, mut chain) = (Redis::start().await, Script::simulated().await);
    let [mut ingest, mut naturalist, _scorer] = services(&redis, &chain).await;
    let mut events = naturalist.subscribe(after("0")).await;
    let first = chain.sight(1);
    let cursor = next_event(&mut events).await.cursor;
    let streams = chain.node.counts().streams;
    let (_next_ingest, next_naturalist) = (ingest.recipe.start().await, naturalist.recipe.start().await);
    assert_eq!(chain.node.counts().streams, streams);
    let track = PredictRequest { track: true, request_id: "through the standby".into(), ..hypothetical(2) };
    next_naturalist.naturalist().predict(track).await.unwrap();

    for server in [&mut ingest, &mut naturalist] {
        server.signal(Signal::TERM);
        assert!(server.exit().await.success());
    }
    assert_eq!(eventually("the stream's end", async || events.message().await.err()).await.code(), Code::Unavailable);
    chain.node.until(|counts| counts.streams > streams).await;
    chain.add(SECOND, &[(1, DUST)]);
    let resolved = round_of(&next_event(&mut next_naturalist.subscribe(after(&cursor)).await).await);
    assert_eq!((id_of(&resolved), resolved.state()), (first, RoundState::Yes));
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_delays_nobody_and_later_misses_nothing() {
    let (chain, sightings) = seeded_chain(2, 4_000);
    let (redis, node) = (Redis::start().await, Node::start(chain, Pace::Reader).await.unwrap());
    let naturalist = redis.rimba("naturalist").start().await;
    let narrow = tonic::transport::Channel::from_shared(naturalist.grpc.clone())
        .unwrap()
        .initial_stream_window_size(16_384)
        .connect_lazy();
    let mut slow = naturalist_service_client::NaturalistServiceClient::new(narrow)
        .subscribe_calls(after(""))
        .await
        .unwrap()
        .into_inner();
    let mut quick = naturalist.subscribe(after("")).await;
    let _ingest = redis.rimba("ingest").args(&["--chain-url", &node.url()]).start().await;
    let mut cursors = Vec::new();
    while cursors.len() < 2 * sightings.last().unwrap() {
        cursors.push(next_event(&mut quick).await.cursor);
    }
    let mut from_the_store = 0;
    for cursor in cursors {
        let message = next_event(&mut slow).await;
        assert_eq!(message.cursor, cursor);
        from_the_store += usize::from(message.replayed);
    }
    assert!(from_the_store > 2_000, "only {from_the_store} events were not held in memory for it");

    // The same ledger gives the same forecast on another replica, which fits its own model.
    let other = redis.rimba("naturalist").start().await;
    let [ours, theirs] = [&naturalist, &other]
        .map(async |server| server.naturalist().predict(hypothetical(4)).await.unwrap().into_inner().call.unwrap());
    let (ours, theirs) = (ours.await, theirs.await);
    assert!(ours == theirs && !ours.model_version.ends_with(".0"), "{ours:?}\n{theirs:?}");
}

#[tokio::test]
async fn old_checkpoints_are_trimmed_and_a_restart_from_a_snapshot_forecasts_the_same() {
    let (chain, sightings) = seeded_chain(3, 24_000);
    let (redis, node) = (Redis::start().await, Node::start(chain, Pace::Reader).await.unwrap());
    let server = redis.rimba("up").args(&["--chain-url", &node.url()]).start().await;
    // In steps, so that a slow machine is waited for as long as it makes progress.
    for quarter in 1..=4 {
        server.reaches("rimba_outcomes_total", (sightings.last().unwrap() * quarter / 4) as f64).await;
    }
    let store = redis.store();
    let snapshots = rimba_naturalist::snapshots(&store, &Default::default());
    eventually("a snapshot", async || snapshots.is_recent(0).await.unwrap().then_some(())).await;
    let kept = eventually("a trim", async || {
        Some(redis.command::<u64>(&["XLEN", "rimba:sightings"])).filter(|kept| *kept < 1_000)
    })
    .await;
    // Two hours less the last checkpoint's jump, at three checkpoints a minute.
    assert!(kept > 260, "{kept}");
    let before = server.naturalist().predict(hypothetical(4)).await.unwrap().into_inner().call;
    drop(server);
    // With its first call gone, only the snapshot can tell the restarted replica of the past.
    redis.command::<()>(&["XDEL", "rimba:rounds", "2-0"]);
    let restarted = redis.rimba("naturalist").start().await;
    assert_eq!(restarted.naturalist().predict(hypothetical(4)).await.unwrap().into_inner().call, before);
}

#[tokio::test]
async fn a_standby_never_writes_from_checkpoints_that_redis_lost() {
    let (mut redis, mut chain) = (Redis::start().await, Script::as_mainnet(10 * SECOND).await);
    let [ingest, leader, _scorer] = services(&redis, &chain).await;
    leader.call(&chain.sight(1)).await;
    let standby = leader.recipe.start().await;
    drop(leader);
    redis.command::<()>(&["SET", "rimba:lease:naturalist", "a leader that hangs"]);
    redis.command::<()>(&["SAVE"]);
    let lost = chain.sight(2);
    chain.add(SECOND, &[]);
    chain.seen_by(&standby).await;
    // Ingest comes back later, and then writes those checkpoints with other hashes.
    let recipe = ingest.recipe.clone();
    drop(ingest);
    redis.kill();
    redis.revive().await;
    redis.command::<()>(&["DEL", "rimba:lease:naturalist"]);
    standby.logs("rebuilding").await;
    let streams = chain.node.counts().streams;
    let _ingest = recipe.start().await;
    chain.node.until(|counts| counts.streams > streams).await;
    chain.add(SECOND, &[(2, DUST)]);
    assert_eq!(standby.outcome(&lost).await.state(), RoundState::Yes);
    chain.follow(redis.rimba("verify")).run().await.ok();
}

#[tokio::test]
async fn an_emptied_redis_starts_a_new_ledger_and_replaces_no_backup() {
    let (redis, mut chain, backup) =
        (Redis::start().await, Script::simulated().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(backup.path(), "an earlier export").unwrap();
    redis.rimba("export").args(&[backup.path().to_str().unwrap()]).run().await.fails(1, "the ledger is empty");
    assert_eq!(std::fs::read(backup.path()).unwrap(), b"an earlier export");

    let [_ingest, naturalist, scorer] = services(&redis, &chain).await;
    naturalist.call(&chain.sight(1)).await;
    let watch = rimba(&["watch", "--after", "0", "--server", &naturalist.grpc]);
    let watching = tokio::spawn(async move { watch.run().await });
    naturalist.reaches("rimba_subscribers", 1.0).await;
    let mut beats = naturalist.subscribe(after("")).await;
    for _ in 0..2 {
        assert_eq!(beats.message().await.unwrap().unwrap().chain.unwrap().checkpoint, chain.number);
    }
    let streams = chain.node.counts().streams;
    redis.command::<()>(&["FLUSHALL"]);
    // It resumes once, and does not retry a cursor that is refused.
    let watched = watching.await.unwrap();
    watched.fails(1, "error: OUT_OF_RANGE");
    assert!(watched.err.contains("resuming") && watched.out.lines().count() == 1);
    chain.node.until(|counts| counts.streams > streams).await;
    chain.sight(2);
    chain.add(16 * MINUTE, &[]);
    // Ingest fetches again what it had written, so the first sighting is called anew.
    scored(&scorer, 2).await;
}
