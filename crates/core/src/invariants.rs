//! Seeded property tests: whatever the chain does, the ledger keeps I1 to I3, and each outcome is
//! the one that a plain reading of the rules gives.

use std::collections::BTreeMap;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::{
    MINUTE, Millis,
    chain::{Address, Checkpoint, Coins, Gap, Input, Sighting, Tip, Transfer},
    forecast::Forecaster,
    offline::{Audit, Runner},
    rounds::{Answer, Call, ChainId, Chance, Event, Grader, Horizon, MoveRule, Question, Record, Source, Watched},
    rules::Rules,
};

const AMOUNTS: [u128; 3] = [1, 1_000, 500_000_000_000];

/// Steps of time that often land on a deadline, or a millisecond past one.
fn steps() -> impl Strategy<Value = Vec<Happening>> {
    let later = prop::sample::select(vec![0, 0, 1, MINUTE, 5 * MINUTE, 5 * MINUTE, 15 * MINUTE]);
    let payments = prop::collection::vec((1..8u8, prop::sample::select(AMOUNTS.to_vec())), 0..4);
    prop::collection::vec((prop::bool::weighted(0.03), later, payments), 1..120)
}

fn chains() -> impl Strategy<Value = Vec<Input>> {
    steps().prop_map(chain)
}

/// Chains that start a few outcomes before the first model takes effect.
fn long_chains() -> impl Strategy<Value = Vec<Input>> {
    let round = |number: u32| (false, 4 * MINUTE, vec![((1 + number * number % 23 % 7) as u8, AMOUNTS[2])]);
    let ending = (0..20).map(round);
    steps().prop_map(move |steps| chain((0..570).map(round).chain(steps).chain(ending.clone()).collect()))
}

/// Whether the checkpoint is lost, how long after the last one it comes, and who pays how much in it.
type Happening = (bool, Millis, Vec<(u8, u128)>);

fn chain(steps: Vec<Happening>) -> Vec<Input> {
    let (coins, chain_id, mut time) = (Coins::default(), ChainId("test".into()), 0);
    let input = |(number, (lost, later, payments)): (u64, Happening)| {
        time += later;
        let chain_id = chain_id.clone();
        if lost {
            return Input::Gap(Gap { chain_id, first: number, last: number, reason: String::new() });
        }
        let mut checkpoint = Checkpoint::empty(chain_id, number, time, Source::Simulated);
        for (position, (sender, amount)) in payments.into_iter().enumerate() {
            let (digest, coin_type) = (format!("{number}-{position}"), coins.find("SUI").unwrap().coin_type.clone());
            let (sender, recipients) = (Address([sender; 32]), vec![Address([sender % 7 + 1; 32])]);
            checkpoint.add_transaction(
                vec![Transfer { digest, sender, coin_type, amount, recipients, gains: Vec::new() }],
                &coins,
            );
        }
        Input::Checkpoint(checkpoint)
    };
    (1..).zip(steps).map(input).collect()
}

/// The ledger of a naturalist that processes each checkpoint `times` times, as after a takeover.
/// Its recent transfers hold the whole chain from the start, like those of a replica that has read ahead.
fn ledger(inputs: &[Input], rules: &Rules, times: usize) -> Vec<(Record, Option<Tip>)> {
    let (mut runner, mut ledger, mut finished) = (Runner::new(rules.clone()), Vec::new(), None);
    for input in inputs {
        match input {
            Input::Checkpoint(checkpoint) => runner.recent.take_in(checkpoint),
            _ => runner.recent.interrupt(),
        }
    }
    for input in inputs {
        let before = finished;
        match input {
            Input::Checkpoint(checkpoint) => {
                (0..times).for_each(|_| runner.run(checkpoint));
                finished = Some(checkpoint.tip());
            }
            Input::Gap(gap) => runner.gap(gap, finished.take()),
            Input::Request(_) => unreachable!(),
        }
        ledger.extend(runner.written.drain(..).map(|record| (record, before)));
    }
    ledger
}

/// The answer and its checkpoint, by reading on from the sighting.
fn plainly(sighting: &Sighting, inputs: &[Input], floor: u128) -> Option<(Answer, u64)> {
    inputs[sighting.checkpoint as usize..].iter().find_map(|input| match input {
        Input::Checkpoint(later) if later.time > sighting.time + 15 * MINUTE => Some((Answer::No, later.number)),
        Input::Checkpoint(later) => later
            .transfers()
            .any(|paid| paid.sender == sighting.transfer.sender && paid.amount >= floor)
            .then_some((Answer::Yes, later.number)),
        Input::Gap(gap) => Some((Answer::Void, gap.first)),
        Input::Request(_) => None,
    })
}

/// The answer to one chance of the outlook, by reading on from the sighting.
fn plain_chance(sighting: &Sighting, chance: Chance, horizon: Horizon, inputs: &[Input]) -> Option<Answer> {
    let (sender, recipient) = (sighting.transfer.sender, sighting.transfer.recipients[0]);
    inputs[sighting.checkpoint as usize..].iter().find_map(|input| match input {
        Input::Checkpoint(later) if later.time > sighting.time + chance.millis(horizon) => Some(Answer::No),
        Input::Checkpoint(later) => match chance.event() {
            Event::Move => later.transfers().any(|paid| paid.sender == sender),
            Event::LargeMove => later.sightings.iter().any(|large| large.transfer.sender == sender),
            Event::Forward => later.sightings.iter().any(|large| large.transfer.sender == recipient),
            // These chains have too few wallets for a hub. `wallets/owners/tests.rs` and the services' tests have some.
            Event::ReachHub => false,
        }
        .then_some(Answer::Yes),
        _ => Some(Answer::Void),
    })
}

fn assert_consistent(call: &Call) {
    let horizon = call.question.horizon;
    let given = |chance: Chance| call.chance(chance, Forecaster::Blend).filter(|_| !chance.event().is_recipients());
    for (a, b) in Chance::ALL.into_iter().flat_map(|a| Chance::ALL.map(|b| (a, b))) {
        let implies = a.minutes(horizon) <= b.minutes(horizon) && (a.event() == b.event() || b.event() == Event::Move);
        assert!(!implies || given(a).zip(given(b)).is_none_or(|(a, b)| a <= b), "{a:?} {b:?} {:?}", call.outlook);
        assert_eq!(call.chance(a, Forecaster::Blend).is_some(), a.is_asked(horizon));
    }
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_sighting_is_called_once_and_then_graded_once_by_later_checkpoints(inputs in chains(), floor in prop::sample::select(vec![1, 1_000])) {
        let rule = MoveRule::with_floors([("0x2::sui::SUI".parse().unwrap(), floor)]);
        let ledger = ledger(&inputs, &Rules { question: Question { rule, ..Question::default() }, ..Rules::default() }, 1);
        let sightings = inputs.iter().flat_map(|input| if let Input::Checkpoint(checkpoint) = input { &checkpoint.sightings[..] } else { &[] });
        for sighting in sightings {
            let about_it = ledger.iter().filter_map(|(record, _)| match record {
                Record::Call(call) if call.sighting == *sighting => Some(None),
                Record::Outcome(outcome) if outcome.round_id.as_str() == sighting.transfer.digest => Some(Some((outcome.answer, outcome.checkpoint))),
                _ => None,
            });
            let expected: Vec<_> = [None].into_iter().chain(plainly(sighting, &inputs, floor).map(Some)).collect();
            prop_assert_eq!(about_it.collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn a_call_comes_after_every_outcome_and_note_of_its_checkpoint_and_a_note_after_every_outcome(inputs in chains()) {
        let ledger = ledger(&inputs, &Rules::default(), 1);
        for checkpoint in ledger.chunk_by(|a, b| a.1 == b.1 && a.0 != Record::Mark) {
            let stages = checkpoint.iter().filter_map(|(record, _)| match record {
                Record::Outcome(_) => Some(0),
                Record::Written(_) => Some(1),
                Record::Call(_) => Some(2),
                _ => None,
            });
            prop_assert!(stages.is_sorted(), "{checkpoint:?}");
        }
    }

    #[test]
    fn every_chance_is_graded_as_a_plain_reading_gives_and_none_contradicts_another(inputs in chains(), minutes in prop::sample::select(vec![2, 15, 15, 60, 90])) {
        let horizon = Horizon::from_minutes(minutes).unwrap();
        let ledger = ledger(&inputs, &Rules { question: Question { horizon, ..Question::default() }, ..Rules::default() }, 1);
        let (mut grader, mut grades) = (Grader::default(), BTreeMap::new());
        for (entry, (record, finished)) in (1..).zip(&ledger) {
            grader.apply(entry, record, *finished, |_| (), &mut |round: &Watched<()>, _| _ = grades.insert(round.entry, round.grades));
        }
        let end = if let Some(Input::Checkpoint(last)) = inputs.last() { last.time } else { 0 };
        for (entry, (record, _)) in (1..).zip(&ledger) {
            let Record::Call(call) = record else { continue };
            assert_consistent(call);
            let grades = grades.get(&entry).copied().unwrap_or_default().as_of(call, end);
            for chance in Chance::ALL.into_iter().filter(|chance| chance.is_asked(horizon)) {
                prop_assert_eq!(grades.get(chance), plain_chance(&call.sighting, chance, horizon, &inputs), "{:?} of {}", chance, entry);
                // A window reaches a gap exactly when it would be void if nothing happened in it.
                let unmoved = Sighting { transfer: Transfer { sender: Address([0; 32]), recipients: vec![Address([0; 32])], ..call.sighting.transfer.clone() }, ..call.sighting.clone() };
                prop_assert_eq!(grades.reaches_gap(chance.minutes(horizon)), plain_chance(&unmoved, chance, horizon, &inputs) == Some(Answer::Void));
            }
        }
    }

    #[test]
    fn the_audit_finds_every_citation_earlier_and_every_forecast_as_recorded(inputs in chains()) {
        let mut audit = Audit::default();
        for (entry, (record, finished)) in (1..).zip(ledger(&inputs, &Rules::default(), 1)) {
            prop_assert_eq!(audit.take(entry, &record, finished).1, []);
        }
    }

    #[test]
    fn neither_later_checkpoints_nor_a_second_pass_change_the_ledger(inputs in chains(), cut in any::<prop::sample::Index>()) {
        let whole = ledger(&inputs, &Rules::default(), 2);
        prop_assert!(whole.starts_with(&ledger(&inputs[..=cut.index(inputs.len())], &Rules::default(), 1)));
    }
}

proptest! {
    #![proptest_config(Config { cases: 4, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn with_a_fitted_model_the_audit_agrees_and_a_second_pass_changes_nothing(inputs in long_chains()) {
        let (whole, mut audit) = (ledger(&inputs, &Rules::default(), 2), Audit::default());
        prop_assert!(whole.iter().any(|(record, _)| matches!(record, Record::Call(call) if call.blend.model > 0)));
        prop_assert!(whole.starts_with(&ledger(&inputs[..inputs.len() - 3], &Rules::default(), 1)));
        for (entry, (record, finished)) in (1..).zip(whole) {
            if let Record::Call(call) = &record {
                assert_consistent(call);
            }
            prop_assert_eq!(audit.take(entry, &record, finished).1, []);
        }
    }
}
