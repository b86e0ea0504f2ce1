//! The blend inside the naturalist, on seeded synthetic rounds.

use std::sync::{Arc, LazyLock};

use super::{booster::sigmoid, features::Feature, *};
use crate::{
    Millis, SECOND,
    chain::{Address, Transfer},
    offline::{Backtest, CsvClock, CsvRound, backtest},
    rounds::{Answer, Call, Labels, Memory, Question, RoundId, Source},
    rules::Rules,
    wallets::WalletHistory,
};

const ROUNDS: u64 = 1_100;
/// Checkpoints are a second apart, so a horizon is this many.
const HORIZON: u64 = 900;

static ROWS: LazyLock<Vec<CsvRound>> = LazyLock::new(|| (0..ROUNDS).map(row).collect());
static CALLS: LazyLock<Vec<Arc<Call>>> = LazyLock::new(|| run(&ROWS));

fn address(number: u64) -> Address {
    format!("0x{:x}", number + 1).parse().unwrap()
}

/// Half the senders are regulars, of which the even ones mostly move again. The others are new,
/// and mostly move again only when they pay recipient 100.
fn row(number: u64) -> CsvRound {
    let roll = |die: u64, sides: u64| xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), die) % sides;
    let regular = roll(1, 2) == 0;
    let sender = if regular { roll(2, 20) } else { 1_000 + number };
    let recipient = if regular { 1_001 + number } else { 100 + roll(3, 4) };
    let eager = if regular { sender % 2 == 0 } else { recipient == 100 };
    let moved = roll(4, 10) < if eager { 9 } else { 1 };
    let checkpoint = 1 + 20 * number;
    let coin = Rules::default().coins.find("SUI").unwrap().clone();

    CsvRound {
        named_hub: false,
        round_id: RoundId::new(&format!("r{number}")),
        created_at: checkpoint as Millis * SECOND,
        labels: Labels { stream: Source::Simulated, memory: Memory::Local },
        checkpoint,
        transfer: Transfer {
            digest: format!("r{number}"),
            sender: address(sender),
            coin_type: coin.coin_type,
            amount: coin.threshold + u128::from(roll(5, 5_000_000_000_000)),
            recipients: vec![address(recipient)],
            gains: Vec::new(),
        },
        species: None,
        own_forecasts: Vec::new(),
        exact: Some(Default::default()),
        seen_before: regular && number >= 40,
        question: Question::default(),
        forecasts: Forecasts::default(),
        excluded: false,
        resolution: Some(if moved {
            (Answer::Yes, checkpoint + 1 + roll(6, HORIZON))
        } else {
            (Answer::No, checkpoint + HORIZON + 1)
        }),
    }
}

fn run(rows: &[CsvRound]) -> Vec<Arc<Call>> {
    backtest::run(rows, &Rules::default(), None, || {}).unwrap()
}

#[test]
fn the_same_rounds_give_the_same_calls_on_another_thread_with_other_hash_seeds() {
    let again = std::thread::spawn(|| run(&ROWS)).join().unwrap();
    assert_eq!(again.last().unwrap().blend.model, 768);
    assert!(again == *CALLS);
}

#[test]
fn changing_every_outcome_not_yet_known_changes_no_forecast_up_to_there() {
    for last in [300, 620, 900] {
        let now = ROWS[last].checkpoint;
        let mut rows = ROWS[..last + 60].to_vec();
        for row in rows.iter_mut().filter(|row| row.resolution.unwrap().1 > now) {
            row.resolution = Some(match row.resolution.unwrap().0 {
                Answer::Yes => (Answer::No, row.checkpoint + HORIZON + 1),
                _ => (Answer::Yes, now.max(row.checkpoint) + 1),
            });
        }
        let changed = run(&rows);
        assert_eq!(changed[last].blend.model > 0, last > 300);
        assert!(changed[..=last] == CALLS[..=last]);
        assert_ne!(changed[last + 1].blend.features, CALLS[last + 1].blend.features);
    }
}

#[test]
fn a_blend_restored_from_a_snapshot_fits_the_same_model_and_forecasts_alike() {
    let mut backtest = Backtest::new(Rules::default(), None, CsvClock::new(ROWS.iter()));
    for row in &ROWS[..700] {
        let input = backtest.advance(row).unwrap();
        backtest.call(row, input);
    }
    let (live, recent) = (&backtest.runner.naturalist, &backtest.runner.recent);
    let restored: crate::naturalist::Naturalist = postcard::from_bytes(&postcard::to_stdvec(live).unwrap()).unwrap();
    let mut models = Models::default();
    let model = models.fit_due(Recipe::CURRENT, restored.learner());
    for call in &CALLS[680..720] {
        assert_eq!(sigmoid(model.unwrap().boosters[0].explain(&call.blend.features).0), call.probability() as f32);
        let input = crate::naturalist::CallInput::sighted(call.sighting.clone(), Source::Simulated);
        assert_eq!(restored.call(input.clone(), recent, model), live.call(input, recent, model));
    }
}

#[test]
fn fitted_models_learn_what_neither_the_memory_nor_the_frequency_table_can() {
    let brier = |forecaster| {
        let graded = CALLS.iter().zip(ROWS.iter()).filter(|(call, _)| call.blend.model > 0);
        let errors: Vec<f64> = graded
            .map(|(call, row)| {
                (call.forecasts.probability(forecaster).unwrap().get()
                    - f64::from(row.resolution.unwrap().0 == Answer::Yes))
                .powi(2)
            })
            .collect();
        errors.iter().sum::<f64>() / errors.len() as f64
    };
    let blend = brier(Forecaster::Blend);
    assert!(blend + 0.03 < brier(Forecaster::Frequency).min(brier(Forecaster::Memory)), "{blend}");
}

#[test]
fn an_empty_ledger_abstains_with_the_base_rate() {
    let first = &CALLS[0].blend;
    assert!(CALLS[0].verdict() == crate::rounds::Verdict::Abstain && first.model == 0);
    assert!((CALLS[0].probability() - 0.46).abs() < 1e-6);
    assert_eq!(first.reasons, []);
}

#[test]
fn nearly_every_fitted_forecast_gives_a_reason_and_each_stored_one_can_be_told() {
    let fitted: Vec<_> = CALLS.iter().map(|call| &call.blend).filter(|blend| blend.model > 0).collect();
    assert!(fitted.iter().filter(|blend| blend.reasons.is_empty()).count() < fitted.len() / 10);
    for blend in fitted {
        assert!(blend.reasons.iter().all(|reason| reason.text(&blend.features).is_some()));
    }
}

#[test]
fn a_new_wallet_borrows_its_peers_rate_and_no_reason_speaks_of_its_own_rounds() {
    let newcomers: Vec<_> = CALLS.iter().filter(|call| call.species.familiarity() == 0).collect();
    assert!(newcomers.iter().any(|call| call.blend.model > 0));
    for blend in newcomers.iter().map(|call| &call.blend) {
        for borrowed in Feature::WALLET_RATES {
            assert!((blend.features[borrowed as usize] - blend.features[Feature::PeerRate as usize]).abs() < 1e-5);
            assert!(blend.reasons.iter().all(|reason| reason.feature != borrowed as u32));
        }
    }
}

#[test]
fn extreme_amounts_and_a_transfer_to_nobody_give_finite_features() {
    let mut rows = ROWS[..6].to_vec();
    for (row, amount) in rows.iter_mut().zip([u128::MAX, 0, 1, u128::MAX, u128::MAX - 1, 10u128.pow(38)]) {
        row.transfer = Transfer { amount, sender: address(0), recipients: vec![address(0)], ..row.transfer.clone() };
    }
    rows[4].transfer.recipients.clear();
    assert!(run(&rows).iter().all(|call| call.blend.features.iter().all(|value| value.is_finite())));
}

#[test]
fn a_window_is_bounded_and_stays_the_same_for_as_long_as_its_model_can_answer() {
    let mut blend = Learner::default();
    let mut call = Call::clone(&CALLS[0]);
    for outcome in 1..=23_039 {
        call.blend.features = [outcome as f32].into();
        blend.resolved(1, &call, false, 0, &WalletHistory::default());
    }
    assert_eq!(blend.training_set(18_432).examples[0].len(), 18_432 - (23_039 - schedule::KEPT as usize));
    assert_eq!((blend.model_due(), blend.model_next()), (Some(20_480), Some(22_528)));
    for version in [20_480, 22_528] {
        let window = &blend.training_set(version).examples[0];
        assert!(window.iter().map(|example| example.inputs[0] as u64).eq(version - 16_383..=version));
    }
}

#[test]
fn stored_features_keep_their_positions() {
    let stored = "Memory BaseRate Frequency KinRate PeerRate Sightings WalletRate LatestRate SpeedRate PairRate \
        CoinRate PaceRate SizeRate FlowRate Pace Busy SinceSighting TypicalGap GapSpread SentLately SinceMove Moves \
        Flow SinceFunding SharePassedOn Cover HoldsAnotherCoin ReceivedLately FunderRate SinceReceipt Receipts \
        RecipientRate RecipientRounds RecipientNewcomers RecipientIdle RecipientMoves Recipients Sui Size \
        SizeOverUsual Digits Round NearlyRound AmountLift EndingLift WalletYes WalletRounds TypicalWait LastWait \
        RecipientSightings RecipientSinceSighting RecipientTypicalGap RecipientSentLately RecipientReceived RecipientCover";
    let names: Vec<String> = Feature::ALL.iter().map(|feature| format!("{feature:?}")).collect();
    assert!(names.join(" ").starts_with(stored));
}

#[test]
fn a_starter_helps_from_the_first_call_but_only_after_all_that_it_learned_and_on_its_own_question() {
    let starter = Arc::new(crate::offline::fit::starter(&ROWS[..600], &Rules::default(), |_, _| {}).unwrap());
    let with_starter = |rows: &[CsvRound]| backtest::run(rows, &Rules::default(), Some(&starter), || {}).unwrap();
    let last_outcome = ROWS[..600].iter().map(|row| row.resolution.unwrap().1).max().unwrap();
    for (call, without) in with_starter(&ROWS[..700]).iter().zip(CALLS.iter()) {
        assert_eq!(
            (call.blend.starter, call != without),
            (call.sighting.checkpoint > last_outcome, call.blend.starter)
        );
    }

    let fresh = &ROWS[700..850];
    let errors = |calls: Vec<Arc<Call>>| -> f64 {
        calls
            .iter()
            .zip(fresh)
            .map(|(call, row)| crate::score::brier(call.probability(), row.resolution.unwrap().0 == Answer::Yes))
            .sum()
    };
    assert!(errors(with_starter(fresh)) < errors(run(fresh)));
    let question = Question { horizon: crate::rounds::Horizon::from_minutes(30).unwrap(), ..Question::default() };
    assert!(!with_starter(&[CsvRound { question, ..ROWS[800].clone() }])[0].blend.starter);
}
