//! What keeps the scores fair on a running service, and what it says when its calls are behind.

use std::{collections::BTreeMap, time::Duration};

use rimba_api::v1::{
    RoundState::{No, Void, Yes},
    *,
};
use rimba_core::{HOUR, MINUTE, SECOND};
use rimba_sim::relayer::{Options, Relayer};

use crate::harness::*;

async fn counts_become(server: &Server, query: &str, expected: RoundCounts) {
    eventually(&format!("{expected:?}"), async || {
        let card: GetScorecardResponse =
            serde_json::from_value(server.json(&format!("/v1/scorecard?{query}")).await).unwrap();
        (card.counts.map(|counts| RoundCounts { late: 0, ..counts }) == Some(expected)).then_some(())
    })
    .await;
}

/// The rates that all wallets share, of the main question and each chance, as a round's call gave them.
async fn shared_rates(server: &Server, round_id: &str) -> Vec<(String, String)> {
    let row = eventually("its row", async || {
        let csv = server.get("/v1/rounds.csv").await?.1;
        let row = csv.lines().find(|row| row.starts_with(round_id))?;
        Some([csv.lines().next()?, row].join("\n"))
    });
    let mut rows = csv::Reader::from_reader(std::io::Cursor::new(row.await));
    let row: BTreeMap<String, String> = rows.deserialize().next().unwrap().unwrap();
    row.into_iter().filter(|(column, _)| column == "p_base" || column.starts_with("base_")).collect()
}

#[tokio::test]
async fn a_flood_is_called_and_graded_but_teaches_nothing_and_is_counted_apart() {
    for has_gap in [false, true] {
        let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
        let data = ["--data-dir", folder.path().to_str().unwrap()];
        let server = chain.up_with(rimba(&["up"]).args(&data).env("RIMBA_BACKFILL_RETRY_FOR", "100ms")).await;
        // Over an hour before its flood, the sender's round is an ordinary one.
        chain.add(SECOND, &[(1, LARGE), (2, LARGE)]);
        chain.add(SECOND, &[(2, DUST)]);
        let lead_up = chain.add(HOUR + SECOND, &[(1, 9 * LARGE); 60]);
        let before = shared_rates(&server, &lead_up[1]).await;

        chain.add(SECOND, &[(1, DUST)]);
        chain.add(16 * MINUTE, &[]);
        // A record tells the scorer the time at once, where a quiet ledger takes a minute.
        chain.seen_by(&server).await;
        server.naturalist().predict(tracked(9)).await.unwrap();
        counts_become(&server, "", RoundCounts { scored: 62, ..Default::default() }).await;
        if has_gap {
            chain.node.faults(|faults| faults.lost = Some(chain.number + 1..=chain.number + 1));
            chain.add(SECOND, &[]);
        }
        // The first of these is the last of the lead-up, and is still open when the flood begins.
        let flood = chain.add(SECOND, &[(1, LARGE); 10]);
        let first = server.call(&flood[0]).await;
        assert!(!first.flood && shared_rates(&server, &flood[0]).await != before);
        chain.add(16 * MINUTE, &[]);
        let round = server.outcome(&flood[9]).await;
        assert!(round.state() == No && round.call.unwrap().flood);
        assert_eq!(server.metric("rimba_flood_calls_total").await, 9.0);

        let later = chain.add(2 * HOUR, &[(3, LARGE), (4, LARGE)]);
        assert_eq!((before.len(), shared_rates(&server, &later[1]).await), (8, before));
        counts_become(&server, "", RoundCounts { scored: 2, pending: 2, flood: 70, ..Default::default() }).await;
        assert_eq!(server.json("/v1/leaderboard").await["floodRounds"], 70);
        let shown = async |id: &str| server.json(&format!("/v1/round?round_id={id}")).await["round"].take();
        assert!(shown(&flood[0]).await["ledToFlood"] == true && shown(&flood[1]).await["ledToFlood"] != true);

        // A file that holds only the large lead-up still counts it apart, and the store's export agrees.
        let file = folder.path().join("large.csv");
        let large = server.get(&format!("/v1/rounds.csv?coin_type=SUI&min_amount_raw={}", 2 * LARGE)).await.unwrap().1;
        std::fs::write(&file, &large).unwrap();
        let card: GetScorecardResponse = rimba(&["score", file.to_str().unwrap(), "--json"]).run().await.json();
        assert_eq!(card.counts.map(|counts| (counts.scored, counts.flood)), Some((0, 60)));
        let exported = rimba(&["export", "--csv"]).args(&data).run().await.ok();
        assert_eq!(exported.lines().filter(|row| row.ends_with(",true")).count(), 61);
        std::fs::write(&file, exported).unwrap();
        let (file, out) = (file.to_str().unwrap(), folder.path().join("out.csv"));
        rimba(&["backtest", file, "--out", out.to_str().unwrap()]).run().await.ok();
        assert_eq!(std::fs::read_to_string(out).unwrap().lines().filter(|row| row.ends_with(",true")).count(), 61);
        chain.follow(rimba(&["verify"]).args(&data)).run().await.ok();
    }
}

#[tokio::test]
async fn a_lead_up_is_taken_back_under_each_horizon_that_it_was_asked_under() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let data = ["--data-dir", folder.path().to_str().unwrap()];
    let up = |horizon| rimba(&["up"]).args(&data).env("RIMBA_ROUND_HORIZON", horizon);
    let mut untaught = Vec::new();
    // The sender's 61 sightings are split between the horizons, and each teaches its own.
    for (horizon, count) in [("15m", 30), ("20m", 31)] {
        let mut server = chain.up_with(up(horizon)).await;
        let lead_up = chain.add(SECOND, &vec![(1, LARGE); count]);
        untaught.push((horizon, shared_rates(&server, &lead_up[0]).await));
        chain.add(SECOND, &[(1, DUST)]);
        assert_eq!(server.outcome(&lead_up[count - 1]).await.state(), Yes);
        server.stop().await;
    }
    for (horizon, untaught) in untaught.into_iter().rev() {
        let mut server = chain.up_with(up(horizon)).await;
        let flood = chain.add(SECOND, &[(1, LARGE); 2]);
        assert!(server.call(&flood[0]).await.flood);
        // Only the flood's very first call was made before the lead-up left the rates.
        assert_eq!(shared_rates(&server, &flood[0]).await == untaught, horizon == "15m");
        assert_eq!(shared_rates(&server, &flood[1]).await, untaught);
        server.stop().await;
    }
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
