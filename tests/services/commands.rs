//! The commands as a person types them.

use rimba_api::v1::*;

use crate::harness::*;

#[tokio::test]
async fn the_demo_grades_rounds_and_its_printed_command_works() {
    let server = rimba(&["up", "--demo"]).env("TATUM_API_KEY", "unused").start().await;
    let pasted = server.logs(" predict --sender ").await;
    let card = rimba(&pasted.split_whitespace().skip(1).collect::<Vec<_>>()).run().await.ok();
    assert!(card.contains("566 SUI") && card.contains("with probability"), "{card}");
    let graded = server.logs("graded ").await;
    assert!(graded.contains("simulated"));

    let client = |words: &[&str]| rimba(words).env("RIMBA_SERVER", &server.grpc);
    let round_id = graded.rsplit("  ").nth(1).unwrap();
    assert!(client(&["resolve", round_id]).run().await.ok().contains("outcome"));
    let predicted: PredictResponse =
        client(&["predict", "--sender", "0x1", "--coin", "usdc", "--amount", "70.5", "--json"]).run().await.json();
    assert_eq!(predicted.call.unwrap().transfer.unwrap().amount_raw, "70500000");
    client(&["predict", "--sender", "0x1", "--coin", "DOGE", "--amount", "1"]).run().await.fails(1, "these are: SUI");
    assert_eq!(client(&["watch", "--after", "0", "--count", "2"]).run().await.ok().lines().count(), 2);
    rimba(&["watch", "--server", &server.http]).run().await.fails(1, "this is the HTTP port");
    assert!(client(&["score"]).run().await.ok().contains("simulated"));
    assert!(client(&["score", "--leaderboard"]).run().await.ok().contains("15 s"));
}

#[tokio::test]
async fn with_no_network_up_says_so_and_points_to_the_demo() {
    let server = rimba(&["up"]).start().await;
    server.logs("--demo").await;
    let answer = server.naturalist().predict(hypothetical(1)).await.unwrap().into_inner();
    assert!(answer.chain.unwrap().stale && answer.call.unwrap().labels.unwrap().stream.is_empty());
}

#[tokio::test]
async fn a_bad_setting_names_its_key_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let (config, data) = (folder.path().join("rimba.toml"), folder.path().join("data"));
    std::fs::write(&config, "[vote]\nneerest = 3").unwrap();
    let up = rimba(&["up", "--demo", "--data-dir", data.to_str().unwrap()]);
    up.clone().args(&["--config", config.to_str().unwrap()]).run().await.fails(1, "vote.neerest");
    up.clone().env("RIMBA_VOTE_NEAREST", "many").run().await.fails(1, "RIMBA_VOTE_NEAREST");
    up.clone().env("MEMWAL_ACCOUNT_ID", "0x1").run().await.fails(1, "MEMWAL_DELEGATE_KEY");
    up.args(&["--listen", "0.0.0.0:0"]).run().await.fails(1, "RIMBA_API_KEYS");
    assert!(!data.exists());
}

#[tokio::test]
async fn mistakes_say_what_to_do() {
    rimba(&["naturalist"]).run().await.fails(1, "--redis-url");
    rimba(&["predict", "--sender", "0x1"]).run().await.fails(1, "Start it with `rimba up`");
    rimba(&["score", "missing.csv"]).run().await.fails(1, "missing.csv");
    rimba(&["export"]).run().await.fails(1, "holds no store");
}

#[tokio::test]
async fn a_store_is_never_continued_on_another_chain() {
    let folder = tempfile::tempdir().unwrap();
    let up = rimba(&["up", "--data-dir", folder.path().to_str().unwrap()]);
    drop(Script::as_mainnet(0).await.up_with(up.clone()).await);
    up.args(&["--demo"]).run().await.fails(1, "another data folder");
}

#[tokio::test]
async fn doctor_tries_each_part_and_says_which_fails() {
    let (redis, chain) = (Redis::start().await, Script::as_mainnet(0).await);
    chain.node.release(FIRST);
    let healthy = chain.follow(redis.rimba("doctor")).run().await.ok();
    assert!(healthy.contains("serves mainnet") && healthy.contains("appendonly yes"), "{healthy}");
    redis.rimba("doctor").run().await.fails(1, "FAIL  chain");
    chain.follow(rimba(&["doctor", "--redis-url", "redis://127.0.0.1:1"])).run().await.fails(1, "FAIL  store");
}
