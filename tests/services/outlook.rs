//! The outlook, as the chain grades it, and bots' own models.

use rimba_api::v1::{
    RoundState::{No, Pending, Yes},
    *,
};
use rimba_core::{MINUTE, SECOND};

use crate::harness::*;

fn states(round: &Round) -> Vec<RoundState> {
    round.outlook.iter().map(ChanceOutcome::state).collect()
}

#[tokio::test]
async fn each_chance_is_graded_by_its_own_event_and_a_yes_names_its_move() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let id = chain.sight(1);
    let call = server.call(&id).await;
    let chances: Vec<f64> = call.outlook.iter().map(|chance| chance.probability).collect();
    assert!(chances[..4].is_sorted() && chances[3] == call.probability && chances[4] <= chances[3].min(chances[5]));
    assert!(call.model_version.ends_with("+starter"));

    chain.add(90 * SECOND, &[(1, DUST)]);
    let round = server.outcome(&id).await;
    assert_eq!(states(&round), [No, Yes, Yes, Yes, Pending, Pending, Pending, Pending]);
    let moved = round.resolution.unwrap().transfer.unwrap();
    assert_eq!((moved.amount_raw, moved.recipients), (DUST.to_string(), vec![wallet(255).to_hex()]));

    chain.add_with(|block| block.pay(wallet(255), wallet(9), LARGE));
    server.call(&chain.add(20 * MINUTE, &[(1, LARGE)])[0]).await;
    let graded = [No, Yes, Yes, Yes, No, Yes, Yes, Pending];
    assert_eq!(states(&server.outcome(&id).await), graded);
    eventually("the scorer's grades", async || {
        let round =
            server.scorer().get_round(GetRoundRequest { round_id: id.clone() }).await.unwrap().into_inner().round?;
        (states(&round) == graded).then_some(())
    })
    .await;
    let card: GetScorecardResponse =
        serde_json::from_value(server.json("/v1/scorecard?event=EVENT_MOVE&within_minutes=1").await).unwrap();
    assert_eq!((card.within_minutes, card.counts.unwrap().scored), (1, 2));
}

#[tokio::test]
async fn a_key_enters_several_models_and_a_sender_is_routine_after_ten_sightings() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let ids: Vec<String> = (0..11).map(|_| chain.sight(1)).collect();
    assert_eq!([server.call(&ids[9]).await.routine, server.call(&ids[10]).await.routine], [false, true]);
    for (model, probability) in [("bold", 1.0), ("shy", 0.0)] {
        let request = SubmitForecastRequest {
            round_id: ids[10].clone(),
            probability: Some(probability),
            bot: "a".into(),
            model: model.into(),
        };
        server.naturalist().submit_forecast(request).await.unwrap();
    }
    chain.add(MINUTE, &[(1, DUST)]);
    chain.add(15 * MINUTE, &[(2, LARGE)]);
    eventually("both models", async || {
        let board = server.scorer().get_leaderboard(GetLeaderboardRequest::default()).await.unwrap().into_inner();
        let bots = board.standings.iter().filter(|standing| standing.bot && standing.rounds == 1);
        bots.map(|standing| (standing.model.as_str(), standing.brier)).eq([("bold", 0.0), ("shy", 1.0)]).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_gap_reaches_a_filtered_subscriber_and_keeps_a_quick_yes_out_of_the_scores() {
    let mut chain = Script::simulated().await;
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_BACKFILL_RETRY_FOR", "100ms")).await;
    let quick = chain.add(SECOND, &[(1, LARGE), (2, LARGE)]).remove(0);
    chain.add(MINUTE, &[(1, DUST)]);
    server.outcome(&quick).await;
    let mut filtered = server.subscribe(SubscribeCallsRequest { senders: vec!["0x77".into()], ..after("") }).await;
    let lost = chain.number + 1;
    chain.node.faults(|faults| faults.lost = Some(lost..=lost));
    chain.add(SECOND, &[]);
    chain.add(SECOND, &[]);
    let gap = eventually("the gap", async || match filtered.message().await.unwrap()?.event? {
        subscribe_calls_response::Event::Heartbeat(beat) => beat.gap,
        other => panic!("{other:?}"),
    })
    .await;
    assert_eq!((gap.first_checkpoint, gap.last_checkpoint), (lost, lost));
    let printed = rimba(&["watch", "--server", &server.grpc, "--after", "0", "--count", "4"]).run().await.ok();
    assert!(printed.contains(&format!("checkpoints {lost} to {lost} were lost")), "{printed}");
    eventually("the counts", async || {
        let counts = server.scorer().get_scorecard(GetScorecardRequest::default()).await.unwrap().into_inner().counts?;
        ((counts.scored, counts.near_gap, counts.void) == (0, 1, 1)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_starter_answers_before_the_first_checkpoint() {
    let server = rimba(&["up"]).start().await;
    let call = server.naturalist().predict(hypothetical(1)).await.unwrap().into_inner().call.unwrap();
    assert!(call.model_version.ends_with("+starter") && call.probability < 0.3, "{call:?}");
}
