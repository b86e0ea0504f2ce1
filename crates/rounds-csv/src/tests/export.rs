use std::sync::Arc;

use rimba_core::{
    forecast::{Forecast, Forecaster, Probability},
    offline::{CsvRound, backtest},
    rounds::{Answer, Call, MoveRule, Origin, Outcome, Round, RoundId, Source},
    rules::Rules,
};

use super::Table;
use crate::{Writer, read};

fn round(id: &str, answer: Option<Answer>, change: impl FnOnce(&mut Call)) -> Round {
    let calls = backtest::run(&Table::new().rows(), &Rules::default(), None, || {}).unwrap();
    let mut call = Call { round_id: RoundId::new(id), ..(*calls[2]).clone() };
    change(&mut call);
    let outcome = answer.map(|answer| Outcome {
        reading: Default::default(),
        round_id: call.round_id.clone(),
        call_entry: 1,
        answer,
        checkpoint: call.sighting.checkpoint + 9,
        time: call.sighting.time + 2_000,
        digest: id.into(),
        moved_by: None,
        source: Source::Tatum,
    });
    Round::new(Arc::new(call), outcome)
}

fn written(rounds: &[Round]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), false).unwrap();
    rounds.iter().for_each(|round| writer.write(round, &Default::default()).unwrap());
    writer.finish().unwrap()
}

fn row(Round { call, outcome, grades, led_to_flood, .. }: &Round, excluded: bool) -> CsvRound {
    CsvRound {
        named_hub: false,
        round_id: call.round_id.clone(),
        created_at: call.sighting.time,
        labels: call.labels,
        checkpoint: call.sighting.checkpoint,
        transfer: call.sighting.transfer.clone(),
        species: Some(call.species),
        seen_before: call.seen_before,
        question: call.question.clone(),
        forecasts: call.forecasts.clone(),
        own_forecasts: Vec::new(),
        exact: Some(rimba_core::offline::Exact {
            resolved_at: outcome.as_ref().map(|outcome| outcome.time),
            outlook: call.outlook,
            grades: *grades,
            graded: rimba_core::rounds::Chance::ALL.map(|chance| chance.position().is_some()),
            routine: Some(call.routine),
            flood: call.forecasts.get(Forecaster::WalletRate).map(|_| call.flood),
            led_to_flood: *led_to_flood,
            usd_value: call.usd_value,
            threshold: Some(call.sighting.coin.threshold),
        }),
        excluded,
        resolution: outcome.as_ref().map(|outcome| (outcome.answer, outcome.checkpoint)),
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    let rounds = [
        round("yes", Some(Answer::Yes), |call| {
            call.forecasts.set(Forecast::new(Forecaster::Blend, Probability::new(1.0 / 3e7).unwrap()));
            call.sighting.transfer.amount = u128::MAX;
            call.sighting.time += 123;
        }),
        round("void", Some(Answer::Void), |call| {
            call.sighting.transfer.coin_type = "0xa::lp::LP<0x2::sui::SUI, 0xb::b::B>".parse().unwrap();
            call.question.rule = MoveRule::with_floors([(call.sighting.transfer.coin_type.clone(), 50)]);
        }),
        round("pending", None, |call| {
            call.forecasts.set(Forecast { abstains: true, ..call.forecasts.get(Forecaster::Blend).unwrap() })
        }),
        round("late", Some(Answer::No), |call| call.late = true),
        round("resolved elsewhere", Some(Answer::No), |call| call.labels.stream = Source::Public),
    ];
    let expected: Vec<CsvRound> =
        rounds.iter().enumerate().map(|(position, round)| row(round, position >= 3)).collect();
    assert_eq!(read(&written(&rounds)).unwrap(), expected);
    assert_eq!(read(&written(&[])).unwrap(), []);
}

#[test]
fn dollars_read_alike_in_every_spelling() {
    for text in
        ["1234567.5", "1234567,5", "1,234,567.50", "1.234.567,50", "1 234 567,5", "1.2345675E+06", "1,2345675E+06"]
    {
        assert_eq!(crate::cell::rough(text), Ok(1_234_567.5), "{text}");
    }
    assert!(["-1", "NaN", "inf", "a lot"].iter().all(|text| crate::cell::rough(text).is_err()));
}

#[test]
fn a_tracked_round_is_written_but_is_no_sighting_to_read() {
    let bytes = written(&[round("mine", None, |call| call.origin = Origin::Tracked)]);
    assert!(std::str::from_utf8(&bytes).unwrap().contains(",tracked,"));
    assert_eq!(read(&bytes).unwrap(), []);
}

#[test]
fn no_text_can_start_a_formula_under_any_separator() {
    for id in ["=1+1", "+1", "-1", "@SUM(A1)", "'=1", "''", "a;=1", "a\t=1", "a\n =1", "a,\"=1"] {
        let round = round(id, Some(Answer::Yes), |call| call.sighting.transfer.digest = id.into());
        let bytes = written(std::slice::from_ref(&round));
        for piece in std::str::from_utf8(&bytes).unwrap().split([',', ';', '\t', '\n']) {
            assert!(!piece.trim_start_matches(['"', ' ']).starts_with(['=', '+', '-', '@']), "{id}: {piece}");
        }
        assert_eq!(read(&bytes).unwrap(), [row(&round, false)], "{id}");
    }
}

#[test]
fn a_file_written_in_pieces_is_the_same_file() {
    let rounds = [round("one", None, |_| {}), round("two", None, |_| {})];
    let mut writer = Writer::resume(written(&rounds[..1]), false);
    writer.write(&rounds[1], &Default::default()).unwrap();
    assert_eq!(writer.finish().unwrap(), written(&rounds));
}
