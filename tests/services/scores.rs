//! What keeps the scores fair on a running service, and what it says when its calls are behind.

use std::time::Duration;

use rimba_api::v1::{
    RoundState::{No, Void, Yes},
    *,
};
use rimba_core::{HOUR, MINUTE, SECOND};
use rimba_sim::relayer::{Options, Relayer};

use crate::{harness::*, walrus::with_walrus};

async fn counts_become(server: &Server, query: &str, expected: RoundCounts) {
    eventually(&format!("{expected:?}"), async || {
        let card: GetScorecardResponse =
            serde_json::from_value(server.json(&format!("/v1/scorecard?{query}")).await).unwrap();
        (card.counts.map(|counts| RoundCounts { late: 0, ..counts }) == Some(expected)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_flood_is_called_and_graded_but_teaches_nothing_and_is_counted_apart() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let data = ["--data-dir", folder.path().to_str().unwrap()];
    let server = chain.up_with(rimba(&["up"]).args(&data)).await;
    let rates = async || {
        let forecasts =
            server.naturalist().predict(hypothetical(3)).await.unwrap().into_inner().call.unwrap().forecasts;
        let is_rate = |forecast: &Forecast| !["blend", "memory"].contains(&forecast.forecaster.as_str());
        forecasts.into_iter().filter(is_rate).collect::<Vec<_>>()
    };
    // Over an hour before its flood, the sender's round is an ordinary one.
    let ordinary = chain.add(SECOND, &[(1, LARGE), (2, LARGE)]);
    chain.add(HOUR + SECOND, &[]);
    server.outcome(&ordinary[1]).await;
    let before = rates().await;

    // Of the sightings that lead up to the flood, 60 are scored by then, and one is still open.
    chain.add(SECOND, &[(1, LARGE); 60]);
    chain.add(SECOND, &[(1, DUST)]);
    let last = chain.add(16 * MINUTE, &[(1, LARGE)]).remove(0);
    assert!(!server.call(&last).await.flood);
    counts_become(&server, "", RoundCounts { scored: 62, pending: 1, ..Default::default() }).await;
    assert_ne!(rates().await, before);

    let flood = chain.add(SECOND, &[(1, LARGE); 9]);
    chain.add(16 * MINUTE, &[]);
    let round = server.outcome(&flood[8]).await;
    assert!(round.state() == No && round.call.unwrap().flood);
    assert_eq!((before.len(), rates().await), (3, before));
    assert_eq!(server.metric("rimba_flood_calls_total").await, 9.0);
    counts_become(&server, "", RoundCounts { scored: 2, flood: 70, ..Default::default() }).await;
    assert_eq!(server.json("/v1/leaderboard").await["floodRounds"], 70);
    chain.follow(rimba(&["verify"]).args(&data)).run().await.ok();
}

#[tokio::test]
async fn a_changed_threshold_voids_what_it_cannot_answer_and_is_never_pooled() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let data = ["--data-dir", folder.path().to_str().unwrap()];
    let mut server = chain.up_with(rimba(&["up"]).args(&data)).await;
    chain.sight(1);
    let open = chain.add(2 * HOUR, &[(2, LARGE)]).remove(0);
    server.call(&open).await;
    server.stop().await;

    let config = folder.path().join("higher.toml");
    let coin = "[[coins]]\ntype = '0x2::sui::SUI'\nsymbol = 'SUI'\ndecimals = 9\nthreshold = '1000'";
    std::fs::write(&config, coin).unwrap();
    let server = server.recipe.clone().env("RIMBA_CONFIG", config.to_str().unwrap()).start().await;
    // A large move by the old threshold, and no sighting by the new one.
    chain.add(SECOND, &[(2, LARGE)]);
    chain.add(SECOND, &[(3, 4 * LARGE)]);
    server.call(&chain.add(2 * HOUR, &[(4, 4 * LARGE)])[0]).await;
    let states: Vec<_> = server.outcome(&open).await.outlook.iter().map(ChanceOutcome::state).collect();
    assert_eq!(states, [Yes, Yes, Yes, Yes, Void, Void, Void, Void]);

    let counts = RoundCounts { pending: 1, ..Default::default() };
    counts_become(&server, "", RoundCounts { scored: 3, ..counts }).await;
    counts_become(
        &server,
        "event=EVENT_LARGE_MOVE&within_minutes=15",
        RoundCounts { scored: 1, excluded: 2, ..counts },
    )
    .await;
    chain.follow(rimba(&["verify"]).args(&data)).run().await.ok();
}

#[tokio::test]
async fn calls_that_are_behind_show_as_stale_while_the_chain_is_fresh() {
    let (mut chain, relayer) = (Script::as_mainnet(0).await, Relayer::start(Options::unlimited()).await.unwrap());
    let command = with_walrus(rimba(&["up"]), &relayer).env("RIMBA_CHAIN_STALE_AFTER", "3s");
    let server = chain.up_with(command.env("RIMBA_WALRUS_RECALL_WAIT", "60s").env("RIMBA_WALRUS_TIMEOUT", "60s")).await;
    relayer.set(|knobs| knobs.recall_delay = Duration::from_secs(12));
    let mut is_stale = async |payments: &[(u8, u128)]| {
        // Ahead of the wall clock, so that the chain's own age is never the cause.
        chain.add(HOUR, payments);
        chain.seen_by(&server).await;
        server.naturalist().predict(hypothetical(9)).await.unwrap().into_inner().chain.unwrap().stale
    };
    is_stale(&[(1, LARGE)]).await;
    server.reaches("rimba_call_lag_seconds", 4.0).await;
    assert!(is_stale(&[]).await);
    eventually("a naturalist that has caught up", async || (!is_stale(&[]).await).then_some(())).await;
    assert_eq!(server.metric("rimba_call_lag_seconds").await, 0.0);
}

#[tokio::test]
async fn a_silent_chain_is_stale_even_if_our_clock_is_an_hour_slow() {
    let chain = Script::as_mainnet(-HOUR).await;
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_CHAIN_STALE_AFTER", "1s")).await;
    eventually("a stale answer", async || {
        let answer = server.naturalist().predict(hypothetical(1)).await.unwrap().into_inner();
        (answer.chain?.stale && server.json("/v1/status").await["chain"]["stale"] == true).then_some(())
    })
    .await;
}
