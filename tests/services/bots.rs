//! What a bot can ask, and what it is told.

use rimba_api::v1::{subscribe_calls_response::Event, *};
use rimba_core::{MINUTE, SECOND};
use serde_json::{Value, json};
use tonic::Code;

use crate::harness::*;

pub fn forecast_by(bot: &str, round_id: &str, probability: Option<f64>) -> SubmitForecastRequest {
    SubmitForecastRequest { round_id: round_id.into(), probability, bot: bot.into(), ..Default::default() }
}

pub fn resolving(round_id: &str, seconds: i64) -> ResolveRequest {
    ResolveRequest { round_id: round_id.into(), wait: Some(rimba_api::Duration { seconds, nanos: 0 }) }
}

#[tokio::test]
async fn a_move_exactly_at_the_deadline_is_yes_and_one_just_after_it_is_no() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let sighted = chain.add(SECOND, &[(1, LARGE), (2, LARGE)]);
    let moved = chain.add(15 * MINUTE, &[(1, DUST)]);
    chain.add(1, &[(2, DUST)]);
    let (yes, no) = (server.outcome(&sighted[0]).await, server.outcome(&sighted[1]).await);
    assert_eq!((yes.state(), no.state()), (RoundState::Yes, RoundState::No));
    assert_eq!(yes.resolution.unwrap().transaction_digest, moved[0]);
    assert_eq!(no.resolution.unwrap().checkpoint, chain.number);
}

#[tokio::test]
async fn a_move_in_the_sightings_own_checkpoint_does_not_count_but_a_later_one_at_the_same_time_does() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let sighted = chain.add(SECOND, &[(1, DUST), (1, LARGE), (1, DUST), (2, LARGE)]);
    chain.add(0, &[(2, DUST)]);
    chain.add(16 * MINUTE, &[]);
    let own = server.outcome(&sighted[1]).await;
    assert_eq!((own.state(), server.outcome(&sighted[3]).await.state()), (RoundState::No, RoundState::Yes));
    assert!(own.call.unwrap().species.contains("no earlier move seen"));
}

#[tokio::test]
async fn a_gap_voids_the_open_rounds_and_never_makes_a_no() {
    let mut chain = Script::simulated().await;
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_BACKFILL_RETRY_FOR", "100ms")).await;
    let before = chain.sight(1);
    server.call(&before).await;
    chain.node.faults(|faults| faults.lost = Some(chain.number + 1..=chain.number + 1));
    chain.add(SECOND, &[]);
    let later = chain.add(3 * 60 * MINUTE, &[(2, LARGE)]).remove(0);
    assert_eq!(server.outcome(&before).await.state(), RoundState::Void);
    assert!(!server.call(&later).await.history_complete);
    let complete = chain.add(2 * 60 * MINUTE, &[(3, LARGE)]).remove(0);
    assert!(server.call(&complete).await.history_complete);
    assert_eq!(server.outcome(&later).await.state(), RoundState::No);
    let status = server.scorer().get_status(GetStatusRequest {}).await.unwrap().into_inner();
    assert_eq!(status.gaps.iter().map(|gap| gap.first_checkpoint).collect::<Vec<_>>(), [FIRST + 2]);
}

#[tokio::test]
async fn predict_answers_by_digest_by_sender_and_by_description() {
    let mut chain = Script::simulated().await;
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_MODEL_STARTER", "none")).await;
    let predict =
        async |request| server.naturalist().predict(request).await.map(|response| response.into_inner().call.unwrap());
    let by_sender = PredictRequest { sender: wallet(1).to_hex().to_uppercase(), ..Default::default() };
    assert_refused(predict(by_sender.clone()).await, Code::NotFound, "amount_raw");
    let digest = chain.sight(1);
    let frozen = server.call(&digest).await;
    assert_eq!((frozen.origin(), &frozen.round_id, frozen.verdict()), (Origin::Sighting, &digest, Verdict::Abstain));
    assert_eq!(predict(by_sender).await.unwrap(), frozen);

    let next = predict(hypothetical(1)).await.unwrap();
    assert_eq!((next.origin(), next.round_id.as_str(), next.below_threshold), (Origin::Hypothetical, "", false));
    assert!(next.species.ends_with("moved within 2 min, seen a few times"), "{}", next.species);
    assert_eq!(predict(hypothetical(1)).await.unwrap(), next);
    let repeated =
        PredictRequest { recipients: vec!["0xb".into(), "0x0B".into(), wallet(1).to_hex()], ..hypothetical(1) };
    assert!(predict(repeated).await.unwrap().species.contains("single recipient"));
    assert!(predict(PredictRequest { amount_raw: "1".into(), ..hypothetical(1) }).await.unwrap().below_threshold);

    let dust = chain.add(SECOND, &[(1, DUST)]).remove(0);
    assert_refused(
        predict(PredictRequest { transaction_digest: dust, ..Default::default() }).await,
        Code::NotFound,
        "no sighting",
    );
    assert_eq!(server.call(&digest).await, frozen);
}

#[tokio::test]
async fn outcomes_become_notes_that_later_calls_cite() {
    let mut chain = Script::simulated().await;
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_MODEL_STARTER", "none")).await;
    chain.add(SECOND, &[(1, LARGE), (2, LARGE), (3, LARGE)]);
    chain.add(SECOND, &[(1, DUST), (2, DUST), (3, DUST)]);
    let call = server.call(&chain.sight(4)).await;
    assert_eq!(
        (call.citations.len(), call.citations[0].tally, call.citations[0].weight),
        (1, Some(Tally { yes: 3, total: 3 }), 1.0)
    );
    let forecast = |name: &str| call.forecasts.iter().find(|forecast| forecast.forecaster == name).unwrap().probability;
    assert!(
        (forecast("base_rate") - 12.2 / 23.0).abs() < 1e-12
            && (forecast("memory") - (3.0 + 12.2 / 23.0) / 4.0).abs() < 1e-12
    );
    assert_eq!((call.verdict(), call.probability), (Verdict::Yes, forecast("blend")));
}

#[tokio::test]
async fn a_tracked_round_opens_once_is_graded_and_teaches_nothing() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let predict =
        async |request| server.naturalist().predict(request).await.map(|response| response.into_inner().call.unwrap());
    let untaught = predict(hypothetical(9)).await.unwrap().forecasts;
    let track = PredictRequest { track: true, request_id: "a".into(), ..hypothetical(1) };
    let racing = futures::future::try_join_all((0..4).map(|_| predict(track.clone()))).await.unwrap();
    assert!(racing.iter().all(|call| *call == racing[0] && call.origin() == Origin::Tracked));
    assert_refused(
        predict(PredictRequest { sender: "0x2".into(), ..track.clone() }).await,
        Code::AlreadyExists,
        "request_id",
    );
    assert_refused(
        predict(PredictRequest { request_id: String::new(), ..track }).await,
        Code::InvalidArgument,
        "request_id",
    );

    chain.add(SECOND, &[(1, DUST)]);
    assert_eq!(server.outcome(&racing[0].round_id).await.state(), RoundState::Yes);
    assert_eq!(predict(hypothetical(9)).await.unwrap().forecasts, untaught);
    let sighting = chain.sight(2);
    assert_eq!(id_of(&round_of(&next_event(&mut server.subscribe(after("0")).await).await)), sighting);
    let mut with_tracked = server.subscribe(SubscribeCallsRequest { include_tracked: true, ..after("0") }).await;
    assert_eq!(id_of(&round_of(&next_event(&mut with_tracked).await)), racing[0].round_id);
}

#[tokio::test]
async fn a_subscriber_resumes_exactly_under_its_filters_and_history_is_marked() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let filter = |cursor: &str| SubscribeCallsRequest {
        coin_type: "sui".into(),
        min_amount_raw: (2 * LARGE).to_string(),
        senders: vec![wallet(1).to_hex(), wallet(2).to_hex()],
        ..after(cursor)
    };
    let mut live = server.subscribe(filter("")).await;
    let Some(Event::Heartbeat(beat)) = live.message().await.unwrap().unwrap().event else {
        panic!("a heartbeat comes first")
    };
    assert_eq!(beat.chain.unwrap().checkpoint, FIRST);
    let sighted = chain.add(SECOND, &[(1, LARGE), (2, 2 * LARGE), (3, 2 * LARGE)]);
    chain.add(16 * MINUTE, &[]);
    let (call, resolution) = (next_event(&mut live).await, next_event(&mut live).await);
    assert_eq!(
        [&call, &resolution].map(|event| (id_of(&round_of(event)), event.replayed)),
        [(); 2].map(|()| (sighted[1].clone(), false))
    );

    let mut resumed = server.subscribe(filter(&call.cursor)).await;
    let again = next_event(&mut resumed).await;
    assert_eq!((&again.cursor, &again.event, again.replayed), (&resolution.cursor, &resolution.event, true));
    let next = chain.add(SECOND, &[(1, 2 * LARGE)]).remove(0);
    let fresh = next_event(&mut resumed).await;
    assert_eq!((id_of(&round_of(&fresh)), fresh.replayed), (next, false));

    for foreign in [format!("1-{}", "0".repeat(64)), format!("999-{}", "0".repeat(64))] {
        assert_refused(
            server.naturalist().subscribe_calls(after(&foreign)).await,
            Code::OutOfRange,
            "oldest cursor held is 0",
        );
    }
}

#[tokio::test]
async fn a_forecast_is_taken_once_in_time_and_only_as_a_probability() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let round_id = server.call(&chain.sight(1)).await.round_id;
    let submit = async |bot: &str, probability| {
        server.naturalist().submit_forecast(forecast_by(bot, &round_id, probability)).await
    };
    for bad in [Some(f64::NAN), Some(-0.1), Some(1.1), Some(f64::INFINITY), None] {
        assert_refused(submit("a", bad).await, Code::InvalidArgument, "probability");
    }
    for bad in ["", "Blend", "a\nb", &"x".repeat(65)] {
        assert_refused(submit(bad, Some(0.5)).await, Code::InvalidArgument, "bot");
    }
    assert_refused(submit("bl\u{435}nd", Some(0.5)).await, Code::InvalidArgument, "looks like");
    let racing = futures::future::join_all([0.0, 0.0, 0.0].map(|probability| submit("a", Some(probability)))).await;
    assert_eq!(racing.iter().filter(|answer| answer.is_ok()).count(), 1);
    assert_refused(submit("a", Some(0.9)).await, Code::AlreadyExists, "cannot be changed");
    chain.add(10 * SECOND, &[]);
    chain.seen_by(&server).await;
    submit("b", Some(1.0)).await.unwrap();
    chain.add(1, &[]);
    chain.seen_by(&server).await;
    assert_refused(submit("c", Some(0.5)).await, Code::FailedPrecondition, "within 10 s");

    chain.add(MINUTE, &[(1, DUST)]);
    chain.add(15 * MINUTE, &[(2, LARGE)]);
    let bots = eventually("the leaderboard", async || {
        let board = server.scorer().get_leaderboard(GetLeaderboardRequest::default()).await.unwrap().into_inner();
        let bots: Vec<_> = board
            .standings
            .into_iter()
            .filter(|standing| standing.bot && standing.rounds == 1)
            .map(|standing| (standing.forecaster, standing.brier))
            .collect();
        (bots.len() == 2).then_some(bots)
    });
    let bots = bots.await;
    assert!(bots.contains(&("a".into(), 1.0)) && bots.contains(&("b".into(), 0.0)), "{bots:?}");
}

#[tokio::test]
async fn on_a_live_chain_an_old_checkpoint_makes_a_late_call_a_stale_answer_and_no_time_for_bots() {
    let mut chain = Script::as_mainnet(5 * MINUTE).await;
    let server = chain.up().await;
    let call = server.call(&chain.sight(1)).await;
    assert!(call.late && call.labels.unwrap().stream == "custom");
    assert!(server.naturalist().predict(hypothetical(1)).await.unwrap().into_inner().chain.unwrap().stale);
    let forecast = forecast_by("a", &call.round_id, Some(0.5));
    assert_refused(server.naturalist().submit_forecast(forecast).await, Code::FailedPrecondition, "too late");
    let on_time = chain.add(5 * MINUTE, &[(2, LARGE)]).remove(0);
    assert!(!server.call(&on_time).await.late);
}

#[tokio::test]
async fn bad_input_names_its_field() {
    let chain = Script::simulated().await;
    let server = chain.up().await;
    for (request, cause) in [
        (PredictRequest::default(), "sender: is required"),
        (PredictRequest { sender: "alice".into(), ..hypothetical(1) }, "sender: \"alice\""),
        (PredictRequest { coin_type: "0xbad::sui::SUI".into(), ..hypothetical(1) }, "USDC (0xdba3"),
        (PredictRequest { coin_type: String::new(), ..hypothetical(1) }, "coin_type: is required"),
        (PredictRequest { amount_raw: "2.88E+11".into(), ..hypothetical(1) }, "amount_raw: "),
        (PredictRequest { amount_raw: "0".into(), ..hypothetical(1) }, "amount_raw: "),
        (PredictRequest { recipients: vec!["0x1".into(), "x".into()], ..hypothetical(1) }, "recipients[1]: "),
        (PredictRequest { recipients: vec!["0x1".into(); 1_025], ..hypothetical(1) }, "the limit is 1024"),
        (PredictRequest { transaction_digest: "0x12".into(), ..Default::default() }, "transaction_digest: "),
    ] {
        assert_refused(server.naturalist().predict(request).await, Code::InvalidArgument, cause);
    }
    for (request, cause) in [
        (after("yesterday"), "after_cursor: "),
        (SubscribeCallsRequest { min_amount_raw: "1".into(), ..after("") }, "needs coin_type"),
        (SubscribeCallsRequest { min_probability: Some(f64::NAN), ..after("") }, "min_probability: "),
        (SubscribeCallsRequest { senders: vec!["0x1".into(); 10_001], ..after("") }, "the limit is 10000"),
    ] {
        assert_refused(server.naturalist().subscribe_calls(request).await, Code::InvalidArgument, cause);
    }
    let resolve = async |round_id: &str, seconds| server.naturalist().resolve(resolving(round_id, seconds)).await;
    assert_refused(resolve("", 0).await, Code::InvalidArgument, "round_id");
    assert_refused(resolve("abc", -1).await, Code::InvalidArgument, "wait");
    assert_refused(resolve("abc", 60).await, Code::NotFound, "round_id");
    let huge = PredictRequest { sender: "0".repeat(2 << 20), ..Default::default() };
    assert_refused(server.naturalist().predict(huge).await, Code::OutOfRange, "1048576");
}

#[tokio::test]
async fn curl_is_enough() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let sighted = chain.add(SECOND, &[(1, LARGE), (2, LARGE)]);
    server.call(&sighted[1]).await;
    let url = |path: &str| format!("{}/v1/{path}", server.http);
    let post = |body: Value| http().post(url("predict")).body(body.to_string());
    let posted: Value = post(json!({ "transaction_digest": sighted[0] })).send().await.unwrap().json().await.unwrap();
    assert_eq!((&posted["call"]["roundId"], &posted["call"]["late"]), (&json!(sighted[0]), &json!(false)));
    let (status, refusal) = server.get("/v1/predict?sender=zz").await.unwrap();
    assert!(status == 400 && refusal.contains("INVALID_ARGUMENT"), "{refusal}");
    assert_eq!(
        server.get("/v1/predict?sender=0x1&coin_type=SUI&amount_raw=1&track=true&request_id=a").await.unwrap().0,
        400
    );
    let foreign = post(json!({ "sender": "0x1" })).header("origin", "http://elsewhere.test");
    assert_eq!(foreign.send().await.unwrap().status(), 400);

    assert!(
        server
            .get(&format!("/v1/forecasts?round_id={}&probability=0.5", sighted[0]))
            .await
            .unwrap()
            .1
            .contains("must be a POST")
    );

    let first = next_event(&mut server.subscribe(after("0")).await).await;
    let mut events =
        http().get(url("calls?after_cursor=0")).header("last-event-id", first.cursor).send().await.unwrap();
    let mut text = String::new();
    while !text.contains(&sighted[1]) {
        text += std::str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(text.contains("event: call\nid: ") && !text.contains(&sighted[0]), "{text}");
}

#[tokio::test]
async fn grpcurl_calls_every_method_through_reflection() {
    if std::process::Command::new("grpcurl").arg("-version").output().is_err() {
        return skip("grpcurl").unwrap_or(());
    }
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    let round = json!({ "round_id": server.call(&chain.sight(1)).await.round_id });
    let grpcurl = async |flags: &[&str], target: &[&str]| {
        let mut command = tokio::process::Command::new("grpcurl");
        let output = command
            .args(["-plaintext", "-max-time", "3"])
            .args(flags)
            .arg(&server.grpc["http://".len()..])
            .args(target)
            .output()
            .await
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(grpcurl(&[], &["grpc.health.v1.Health/Check"]).await.contains("SERVING"));
    let methods = grpcurl(&[], &["list", "rimba.v1.NaturalistService"]).await
        + &grpcurl(&[], &["list", "rimba.v1.ScorerService"]).await;
    assert_eq!(methods.lines().count(), 14);
    for method in methods.lines() {
        let request = match method.rsplit('.').next().unwrap() {
            "Predict" => json!({ "sender": "0x1", "coin_type": "SUI", "amount_raw": "500000000000" }),
            "Resolve" | "GetRound" | "TraceRound" => round.clone(),
            "GetWallet" => json!({ "address": "0x1" }),
            "SubmitForecast" => json!({ "round_id": round["round_id"], "probability": 0.5, "bot": "grpcurl" }),
            _ => json!({}),
        };
        assert!(grpcurl(&["-d", &request.to_string()], &[method]).await.contains("\"chain\""), "{method}");
    }
}

#[tokio::test]
async fn a_scorecard_lists_only_the_newest_days_asked_for() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    for _ in 0..4 {
        chain.add(rimba_core::DAY, &[(1, LARGE)]);
    }
    let request = GetScorecardRequest { max_days: 2, ..Default::default() };
    let card = async || server.scorer().get_scorecard(request.clone()).await.unwrap().into_inner();
    let card =
        eventually("three outcomes", async || Some(card().await).filter(|card| card.counts.unwrap().scored == 3)).await;
    let rows = card.rows.iter().filter(|row| row.subset == "all" && row.forecaster == "blend");
    assert!(rows.map(|row| (row.day.as_str(), row.rounds)).eq([("", 3), ("2027-01-17", 1), ("2027-01-18", 1)]));
}
