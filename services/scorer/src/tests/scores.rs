use rimba_api::v1 as pb;
use rimba_core::{
    DAY, MINUTE, SECOND,
    forecast::{Forecast, Forecaster, Probability},
    offline::backtest,
    rounds::{Answer, BotForecast, Call, Horizon, Memory, Origin, Record, Source},
};
use rimba_runtime::api::view;
use tonic::Code;

use super::{Ledger, Running, context, ledger::START, row, until};
use crate::{export_csv, score_rows};

fn set(call: &mut Call, forecaster: Forecaster, probability: f64) {
    call.forecasts.set(Forecast::new(forecaster, Probability::new(probability).unwrap()));
}

/// Two headline rounds, and one of each kind that the headline leaves out.
fn mixed() -> Ledger {
    let mut ledger = Ledger::new();
    ledger.round("other-question", 9, Answer::Yes, |call| call.question.horizon = Horizon::from_minutes(30).unwrap());
    ledger.round("yes", 1, Answer::Yes, |call| set(call, Forecaster::Blend, 0.9));
    ledger.round("no", 7, Answer::No, |call| set(call, Forecaster::Blend, 0.3));
    ledger.round("late", 2, Answer::No, |call| call.late = true);
    ledger.round("local", 2, Answer::No, |call| call.labels.memory = Memory::Local);
    ledger.round("void", 3, Answer::Void, |_| {});
    ledger.call("elsewhere", 4, |_| {});
    ledger.tip.source = Source::Public;
    ledger.resolve("elsewhere", Answer::Yes, MINUTE);
    ledger.tip.source = Source::Tatum;
    ledger.call("pending", 5, |_| {});
    ledger.round("tracked", 3, Answer::No, |call| call.origin = Origin::Tracked);
    ledger
}

#[tokio::test]
async fn the_headline_counts_only_its_pair_on_time_and_on_one_stream() {
    let mut ledger = mixed();
    let scorecard = Running::on(&mut ledger).await.scorecard(Default::default()).await;
    let headline = scorecard.headline.unwrap();
    assert_eq!(
        headline.counts,
        Some(pb::RoundCounts {
            scored: 2,
            void: 1,
            pending: 1,
            excluded: 3,
            late: 1,
            near_gap: 0,
            unsettled: 0,
            flood: 0
        })
    );
    assert!((row(&headline.rows, "", "all", "blend").brier - 0.05).abs() < 1e-12);
    assert_eq!(headline.empty_reason, "");
    assert_eq!(
        scorecard.counts,
        Some(pb::RoundCounts {
            scored: 5,
            void: 1,
            pending: 1,
            excluded: 1,
            late: 1,
            near_gap: 0,
            unsettled: 0,
            flood: 0
        })
    );
    assert!(scorecard.rows_label.starts_with("development data") && !scorecard.rows_label.contains("simulated"));
    assert_eq!((scorecard.question.unwrap().horizon_minutes, scorecard.ledger_head), (15, ledger.head.to_string()));
    let by_coin = scorecard.coin_rows.iter().filter(|row| row.subset == "all" && row.forecaster == "blend");
    assert!(by_coin.map(|row| (row.coin.as_str(), row.rounds)).eq([("SUI", 4), ("USDC", 1)]));
}

#[tokio::test]
async fn a_filter_narrows_the_rows_and_only_the_question_changes_the_headline() {
    let mut scorer = Running::on(&mut mixed()).await;
    let any = pb::GetScorecardRequest::default;
    let second_sighting = Some(view::timestamp(START + 15 * MINUTE + 2 * SECOND));
    let question = Some(pb::Question { horizon_minutes: 30, move_rule: String::new() });
    for (request, rows, headline) in [
        (pb::GetScorecardRequest { memory: "local".into(), ..any() }, 1, 2),
        (pb::GetScorecardRequest { stream: "public".into(), ..any() }, 0, 2),
        (pb::GetScorecardRequest { coin_type: "usdc".into(), ..any() }, 1, 2),
        (pb::GetScorecardRequest { start_time: second_sighting, ..any() }, 5, 2),
        (pb::GetScorecardRequest { end_time: second_sighting, ..any() }, 0, 2),
        (pb::GetScorecardRequest { senders: vec!["0x2".into()], ..any() }, 2, 2),
        (pb::GetScorecardRequest { min_probability: Some(0.85), ..any() }, 1, 2),
        // The rounds in SUI are unpriced.
        (pb::GetScorecardRequest { min_usd: Some(1.0), ..any() }, 1, 2),
        (pb::GetScorecardRequest { include_tracked: true, ..any() }, 6, 2),
        (pb::GetScorecardRequest { question, ..any() }, 1, 1),
    ] {
        let scorecard = scorer.scorecard(request.clone()).await;
        let scored = (scorecard.counts.unwrap().scored, scorecard.headline.unwrap().counts.unwrap().scored);
        assert_eq!(scored, (rows, headline), "{request:?}");
    }
}

#[test]
fn a_wallet_seen_under_another_question_is_no_stranger_but_its_outcome_does_not_count() {
    let mut ledger = Ledger::new();
    ledger.round("earlier", 1, Answer::Yes, |call| call.question.horizon = Horizon::from_minutes(30).unwrap());
    let call = ledger.call("now", 1, |_| {});
    assert!(call.seen_before && call.species.repeat_counterparty());
    assert!((call.forecasts.probability(Forecaster::Frequency).unwrap().get() - 0.46).abs() < 1e-12);
}

#[tokio::test]
async fn a_bad_filter_is_refused_with_its_field() {
    let mut scorer = Running::on(&mut Ledger::new()).await;
    let any = pb::GetScorecardRequest::default;
    let [early, late] = [0, DAY].map(|time| Some(view::timestamp(time)));
    for (request, start) in [
        (pb::GetScorecardRequest { stream: "tatun".into(), ..any() }, "stream: "),
        (pb::GetScorecardRequest { coin_type: "DOGE".into(), ..any() }, "coin_type: \"DOGE\" is not a watched coin"),
        (pb::GetScorecardRequest { start_time: late, end_time: early, ..any() }, "end_time: "),
        (pb::GetScorecardRequest { question: Some(Default::default()), ..any() }, "question.horizon_minutes: "),
    ] {
        let status = scorer.grpc.get_scorecard(request).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().starts_with(start), "{status}");
    }
}

#[tokio::test]
async fn a_simulated_chain_is_labelled_and_is_the_headline_only_when_named() {
    let mut ledger = Ledger::new();
    ledger.tip.source = Source::Simulated;
    ledger.rounds(3);
    let scorecard = Running::on(&mut ledger).await.scorecard(Default::default()).await;
    let headline = scorecard.headline.unwrap();
    assert!(headline.rows.is_empty() && headline.empty_reason.contains("tatum stream with walrus memory"));
    assert!(scorecard.rows_label.contains("simulated"));
    let mut named = Running::start(context(&ledger.store, "[headline]\nstream = 'simulated'")).await;
    assert_eq!(named.scorecard(Default::default()).await.headline.unwrap().counts.unwrap().scored, 3);
}

#[tokio::test]
async fn an_exported_ledger_scores_as_the_live_one_and_a_backtest_replaces_its_forecasts() {
    let mut ledger = Ledger::new();
    ledger.call("pending", 1, |_| {});
    ledger.rounds(150);
    ledger.round("late", 2, Answer::No, |call| call.late = true);
    ledger.round("tracked", 2, Answer::No, |call| call.origin = Origin::Tracked);
    let mut scorer = Running::on(&mut ledger).await;
    let live = pb::GetScorecardResponse { ledger_head: String::new(), ..scorer.scorecard(Default::default()).await };
    assert_eq!(row(&live.rows, "2027-03-04", "all", "blend").rounds, 96);

    let (mut file, mut heard) = (Vec::new(), (0, 0));
    assert_eq!(
        export_csv(&ledger.store, false, true, Default::default(), &mut file, |read, all| heard = (read, all))
            .await
            .unwrap(),
        152
    );
    assert_eq!(heard, (ledger.head.index, ledger.head.index));
    let (rows, config) = (rimba_rounds_csv::read(&file).unwrap(), &scorer.context.config);
    let score =
        |calls| score_rows(&rows, calls, &Default::default(), config.load_names().unwrap().now(), config.headline);
    assert_eq!(score(None).unwrap(), live);

    let mut calls = backtest::run(&rows, &config.rules, None, || {}).unwrap();
    calls.iter_mut().for_each(|call| set(std::sync::Arc::make_mut(call), Forecaster::Memory, 0.5));
    let replaced = score(Some(&calls)).unwrap();
    assert_eq!(row(&replaced.headline.unwrap().rows, "", "all", "memory").brier, 0.25);
    assert!(score(Some(&calls[1..])).is_err());
}

#[tokio::test]
async fn bots_are_ranked_against_the_blend_without_the_early_rounds() {
    let mut ledger = Ledger::new();
    for number in 0..45 {
        let (id, moved) = (format!("r{number}"), number % 2 == 0 || number >= 40);
        let call = ledger.call(&id, number, |call| set(call, Forecaster::Blend, 0.5));
        let bots = [("sharp", if moved { 0.8 } else { 0.2 }), ("wrong", if moved { 0.2 } else { 0.8 }), ("new", 1.0)];
        for (bot, probability) in bots.into_iter().take(if number == 0 { 3 } else { 2 }) {
            let (round_id, probability) = (call.round_id.clone(), Probability::new(probability).unwrap());
            ledger.add(Record::Forecast(BotForecast {
                round_id,
                entrant: rimba_core::rounds::Entrant { bot: bot.into(), model: String::new() },
                probability,
            }));
        }
        ledger.resolve(
            &id,
            if moved { Answer::Yes } else { Answer::No },
            if number >= 40 { 15 * SECOND } else { MINUTE },
        );
    }
    ledger.pass(15 * MINUTE);
    ledger.add(Record::Mark);
    let mut scorer = Running::on(&mut ledger).await;
    let board = scorer.grpc.get_leaderboard(pb::GetLeaderboardRequest::default()).await.unwrap().into_inner();
    assert_eq!((board.rounds, board.early_rounds, board.standings.len()), (40, 5, 8));
    let [best, .., worst, new] = &board.standings[..] else { panic!() };
    let places = [best, worst, new].map(|standing| (standing.forecaster.as_str(), standing.rank, standing.rounds));
    assert_eq!(places, [("sharp", 1, 40), ("wrong", 7, 40), ("new", 0, 1)]);
    assert!((best.skill - 0.84).abs() < 1e-9 && (best.differences[0].brier_difference + 0.21).abs() < 1e-9);
    assert!(board.method.contains("first 15 s"));

    let request = pb::GetLeaderboardRequest { coin_type: "USDC".into(), ..Default::default() };
    let board = scorer.grpc.get_leaderboard(request).await.unwrap().into_inner();
    assert_eq!(board.standings.iter().map(|standing| standing.rounds).collect::<Vec<_>>(), [1; 7]);
}

#[tokio::test]
async fn the_metrics_give_the_scorecards_figures() {
    let mut scorer = Running::on(&mut mixed()).await;
    scorer.settle().await;
    let text = scorer.context.metrics.text();
    let value = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<f64>().ok());
    assert!((value(r#"rimba_brier{forecaster="blend",subset="all",data="headline"}"#).unwrap() - 0.05).abs() < 1e-12);
    assert_eq!(value(r#"rimba_scored_rounds{subset="all",data="headline"}"#), Some(2.0));
    assert_eq!(value(r#"rimba_scored_rounds{subset="all",data="development"}"#), Some(5.0));
    assert_eq!(value(r#"rimba_brier{forecaster="blend",subset="seen_before",data="headline"}"#), None);
    let third_sighting = (START + 30 * MINUTE) / SECOND + 3;
    assert_eq!(value("rimba_headline_last_round_timestamp_seconds"), Some(third_sighting as f64));
}

#[tokio::test]
async fn a_floods_lead_up_leaves_the_metrics() {
    let mut ledger = Ledger::new();
    let ordinary = ledger.round("ordinary", 1, Answer::No, |_| {});
    ledger.round("lead-up", 2, Answer::No, |_| {});
    let mut scorer = Running::on(&mut ledger).await;
    let gauges = |scorer: &Running| {
        let text = scorer.context.metrics.text();
        [r#"rimba_scored_rounds{subset="all",data="headline"}"#, "rimba_headline_last_round_timestamp_seconds"]
            .map(|name| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<i64>().ok()).unwrap())
    };
    scorer.settle().await;
    assert_eq!(gauges(&scorer)[0], 2);
    ledger.call("flood", 2, |call| call.flood = true);
    ledger.flush().await;
    until(async || (gauges(&scorer) == [1, ordinary.sighting.time / SECOND]).then_some(())).await;
}

#[tokio::test]
async fn an_early_yes_is_scored_only_once_its_window_has_passed() {
    let mut ledger = Ledger::new();
    ledger.call("early", 1, |_| {});
    ledger.resolve("early", Answer::Yes, MINUTE);
    let mut scorer = Running::on(&mut ledger).await;
    for (span, scored) in [(14 * MINUTE, 0), (1, 1)] {
        ledger.pass(span);
        ledger.add(Record::Mark);
        ledger.flush().await;
        scorer.settle().await;
        let counts = scorer.scorecard(Default::default()).await.counts.unwrap();
        let board = scorer.grpc.get_leaderboard(pb::GetLeaderboardRequest::default()).await.unwrap().into_inner();
        assert_eq!((counts.scored, counts.unsettled, board.rounds), (scored, 1 - scored, scored));
        let metric = "rimba_scored_rounds{subset=\"all\",data=\"development\"} 1";
        until(async || (scorer.context.metrics.text().contains(metric) == (scored == 1)).then_some(())).await;
    }
}

#[tokio::test]
async fn a_forecaster_is_compared_on_the_rounds_that_it_forecast() {
    let mut ledger = Ledger::new();
    ledger.round("both", 1, Answer::Yes, |call| set(call, Forecaster::Blend, 0.9));
    ledger.round("ours", 2, Answer::No, |call| set(call, Forecaster::Blend, 0.9));
    ledger.flush().await;
    let mut file = Vec::new();
    export_csv(&ledger.store, false, false, Default::default(), &mut file, |_, _| {}).await.unwrap();
    let lines = std::str::from_utf8(&file).unwrap().lines().zip(["p_mine", "0.8", ""]);
    let file: String = lines.map(|(line, mine)| format!("{line},{mine}\n")).collect();
    let saved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&saved, file).unwrap();
    let (rows, config) = (rimba_rounds_csv::read_file_to_score(&saved).unwrap(), context(&ledger.store, "").config);
    let card = score_rows(&rows, None, &Default::default(), config.load_names().unwrap().now(), config.headline);
    let paired = row(&card.unwrap().rows, "", "all", "mine").differences.last().unwrap().clone();
    assert_eq!((paired.baseline.as_str(), paired.rounds), ("blend", 1));
    assert!((paired.brier_difference - 0.03).abs() < 1e-12);
}
