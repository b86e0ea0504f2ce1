//! The chain's past: history at a first start, outages, and the nodes that serve them.

use rimba_api::v1::*;
use rimba_core::{HOUR, MINUTE, SECOND};
use rimba_sim::node::{Block, Chain, ListSupport, Node, Pace, Simulation};
use rustix::process::Signal;

use crate::harness::*;

/// Six hours at the simulated chain's 238 ms a checkpoint.
const OUTAGE: u64 = 6 * 3_600_000 / 238;

async fn reaches_checkpoint(server: &Server, number: u64) {
    let request = async || server.naturalist().predict(hypothetical(1)).await.ok()?.into_inner().chain;
    eventually("the checkpoint", async || request().await.filter(|chain| chain.checkpoint >= number)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_six_hours_away_the_rounds_are_an_unbroken_runs_and_verifying_ten_takes_few_calls() {
    let (simulation, last) = (Simulation::new(3), FIRST + 3_000 + OUTAGE);
    let mut runs = Vec::new();
    for has_outage in [false, true] {
        let (redis, node) =
            (Redis::start().await, Node::start(Chain::simulated(simulation), Pace::Manual).await.unwrap());
        let server = redis.rimba("naturalist").start().await;
        let mut ingest = redis.rimba("ingest").args(&["--chain-url", &node.url()]).start().await;
        node.until(|counts| counts.streams > 0).await;
        node.release(FIRST + 3_000);
        reaches_checkpoint(&server, FIRST + 3_000).await;
        let before = node.counts().calls();
        if has_outage {
            ingest.signal(Signal::TERM);
            ingest.exit().await;
            node.release(last);
            ingest = ingest.recipe.start().await;
        }
        node.release(last);
        reaches_checkpoint(&server, last).await;
        assert!(node.counts().calls() - before < OUTAGE / 40, "{:?}", node.counts());
        assert_eq!(
            ingest.metric("rimba_backfilled_checkpoints_total").await,
            if has_outage { OUTAGE as f64 } else { 0.0 }
        );

        // A tracked round is written only after every checkpoint before it.
        let track = PredictRequest { track: true, request_id: "last".into(), ..hypothetical(1) };
        eventually("the last call", async || server.naturalist().predict(track.clone()).await.ok()).await;
        let rounds =
            rimba_rounds_csv::read(redis.rimba("export").args(&["--csv"]).run().await.ok().as_bytes()).unwrap();
        runs.push(Vec::from_iter(rounds.into_iter().map(|round| (round.transfer, round.forecasts, round.resolution))));

        let before = node.counts().calls();
        let verified = redis.rimba("verify").args(&["--chain-url", &node.url(), "--sample", "10"]).run().await.ok();
        assert!(verified.contains("confirmed 10 rounds") && node.counts().calls() - before < 100, "{verified}");
    }
    assert!(runs[0].len() > 700 && runs[0] == runs[1]);
}

#[tokio::test]
async fn calls_from_history_teach_are_flagged_and_stay_out_of_the_headline() {
    let mut chain = Script::as_mainnet(3 * HOUR).await;
    let too_old = chain.sight(1);
    let past = chain.add(2 * HOUR, &[(2, LARGE)]).remove(0);
    chain.add(MINUTE, &[(2, DUST)]);
    let just_now = chain.add(59 * MINUTE - 2 * SECOND, &[(3, LARGE)]).remove(0);
    let up = rimba(&["up"]).env("RIMBA_HEADLINE_STREAM", "custom").env("RIMBA_HEADLINE_MEMORY", "local");
    let server = chain.follow(up).env("RIMBA_ROUND_LATE_AFTER", "10m").start().await;

    for digest in [&past, &just_now] {
        let call = server.call(digest).await;
        assert!(call.from_history && call.late);
    }
    let live = server.call(&chain.sight(2)).await;
    assert!(!live.from_history && !live.late && live.sender_seen_before);
    assert!(live.forecasts.iter().any(|forecast| forecast.forecaster == "frequency" && forecast.probability > 0.6));
    assert_eq!(server.get(&format!("/v1/round?round_id={too_old}")).await.unwrap().0, 404);
    server.json(&format!("/v1/round?round_id={}", live.round_id)).await;
    let counts = &server.json("/v1/scorecard").await["headline"]["counts"];
    assert_eq!([&counts["scored"], &counts["pending"], &counts["excluded"]], [0, 1, 2]);
    assert_eq!(server.metric("rimba_late_calls_total").await, 0.0);
}

#[tokio::test]
async fn deep_history_answers_for_pruned_rounds_only_beside_the_default_endpoints() {
    let (mut chain, mut deep) = (Script::as_mainnet(HOUR).await, Script::as_mainnet(HOUR).await);
    let (folder, mut round) = (tempfile::tempdir().unwrap(), String::new());
    let server = chain.up_with(rimba(&["up", "--data-dir", folder.path().to_str().unwrap()])).await;
    deep.time = chain.time;
    for script in [&mut chain, &mut deep] {
        round = script.sight(1);
        script.add(16 * MINUTE, &[]);
    }
    server.outcome(&round).await;
    chain.node.faults(|faults| faults.pruned_below = chain.number);
    let verify = rimba(&["verify", "--data-dir", folder.path().to_str().unwrap()]);
    let verify = verify.env("RIMBA_CHAIN_ARCHIVE_URL", &deep.node.url());
    chain.follow(verify.clone()).run().await.fails(3, "COULD NOT CHECK  round");
    assert_eq!(deep.node.counts().connections, 0);
    assert!(verify.env("RIMBA_CHAIN_PUBLIC_URL", &chain.node.url()).run().await.ok().contains("confirmed 1 rounds"));
}

#[tokio::test]
async fn a_providers_key_goes_in_its_header_to_its_own_endpoint_and_into_no_log() {
    const KEY: &str = "provider-secret-0123456789";
    let (mut keyed, other) = (Script::as_mainnet(0).await, Script::as_mainnet(0).await);
    keyed.node.faults(|faults| faults.required_key = Some(KEY.into()));
    let header = format!("X-Token: {KEY}");
    let server = keyed.up_with(rimba(&["up"]).env("RIMBA_CHAIN_HEADER", &header).env("RIMBA_LOG_LEVEL", "trace")).await;
    server.call(&keyed.sight(1)).await;
    assert!(!server.log().contains(KEY));

    other.node.release(FIRST);
    other.node.faults(|faults| faults.list.support = ListSupport::IndexesDisabled);
    let (url, other_url) = (keyed.node.url(), other.node.url());
    let endpoints =
        format!("[{{ url = '{url}', header = 'x-token', key_variable = 'RIMBA_KEY' }}, '{other_url}/{KEY}/']");
    let doctor = rimba(&["doctor"]).env("RIMBA_CHAIN_ENDPOINTS", &endpoints);
    doctor.run().await.fails(1, "the variable that key_variable names is not set");
    let said = doctor.env("RIMBA_KEY", KEY).env("RIMBA_CHAIN_HEADER", &header).run().await.ok();
    for expected in [
        format!("{url} offers List, and goes back to checkpoint {FIRST}"),
        "but does not offer List".into(),
        format!("only {other_url} is used of that node's URL"),
        "RIMBA_CHAIN_HEADER goes with --chain-url".into(),
    ] {
        assert!(said.contains(&expected), "{said}");
    }
    assert!(!said.contains(KEY) && !said.contains("no setting") && other.node.counts().keys.is_empty(), "{said}");
    let malformed = keyed.follow(rimba(&["doctor"])).env("RIMBA_CHAIN_HEADER", KEY).run().await;
    malformed.fails(1, "is not NAME: VALUE");
    assert!(!malformed.out.contains(KEY));
}

#[tokio::test]
async fn a_refund_is_added_back_and_verify_refuses_a_new_call_that_lacks_it() {
    const AMOUNT: u128 = 100_000_000_000_000;
    let (mut short, mut refunded) = (Script::simulated().await, Script::simulated().await);
    let mut folders = Vec::new();
    // The first node leaves out the gas, and so gives the amount that the first reading took from the second.
    for (chain, amount, refund) in [(&mut short, AMOUNT - 878_120, 0), (&mut refunded, AMOUNT, 878_120)] {
        folders.push(tempfile::tempdir().unwrap());
        let server =
            chain.up_with(rimba(&["up", "--data-dir", folders.last().unwrap().path().to_str().unwrap()])).await;
        chain.number += 1;
        let mut block = sui_rpc::proto::sui::rpc::v2::Checkpoint::from(
            Block::new(chain.number, chain.time).pay(wallet(1), wallet(2), AMOUNT).with_gas(wallet(1), -878_120),
        );
        block.transactions[1].effects.as_mut().unwrap().gas_used.take_if(|_| refund == 0);
        chain.node.push(block).unwrap();
        chain.add(16 * MINUTE, &[]);
        let call = server.outcome(&Block::digest(FIRST + 1, 1)).await.call.unwrap();
        assert_eq!(
            (call.transfer.unwrap().amount_raw, call.species.contains(" round ")),
            (amount.to_string(), refund > 0)
        );
    }
    let verify =
        |ledger: usize| refunded.follow(rimba(&["verify", "--data-dir", folders[ledger].path().to_str().unwrap()]));
    verify(0).run().await.fails(1, "is not the transfer that the call records");
    assert!(verify(1).run().await.ok().contains("confirmed 1 rounds"));
}
