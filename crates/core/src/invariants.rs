//! Seeded property tests: whatever the chain does, the ledger keeps I1 to I3, and each outcome is
//! the one that a plain reading of the rules gives.

use std::sync::Arc;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::{
    MINUTE, Millis,
    address::Address,
    audit::Audit,
    coin::Coins,
    input::{Checkpoint, Gap, Input, Tip},
    labels::{ChainId, Source},
    naturalist::{Ask, Naturalist},
    question::{MoveRule, Question},
    record::Record,
    round::Answer,
    rules::Rules,
    trail::Trail,
    transfer::{Sighting, Transfer},
};

const AMOUNTS: [u128; 3] = [1, 1_000, 500_000_000_000];

/// Steps of time that often land on a deadline, or a millisecond past one.
fn chains() -> impl Strategy<Value = Vec<Input>> {
    let later = prop::sample::select(vec![0, 0, 1, 5 * MINUTE, 5 * MINUTE, 15 * MINUTE]);
    let payments = prop::collection::vec((1..8u8, prop::sample::select(AMOUNTS.to_vec())), 0..4);
    prop::collection::vec((prop::bool::weighted(0.03), later, payments), 1..120).prop_map(|steps| {
        let (coins, chain_id, mut time) = (Coins::default(), ChainId("test".into()), 0);
        let input = |(number, (lost, later, payments)): (u64, (bool, Millis, Vec<_>))| {
            time += later;
            if lost {
                return Input::Gap(Gap {
                    chain_id: chain_id.clone(),
                    first: number,
                    last: number,
                    reason: String::new(),
                });
            }
            let (chain_id, source) = (chain_id.clone(), Source::Simulated);
            let mut checkpoint = Checkpoint {
                chain_id,
                number,
                digest: String::new(),
                time,
                source,
                node_time: time,
                sightings: vec![],
                others: vec![],
            };
            for (position, (sender, amount)) in payments.into_iter().enumerate() {
                let (digest, coin_type) =
                    (format!("{number}-{position}"), coins.find("SUI").unwrap().coin_type.clone());
                checkpoint.add_transaction(
                    vec![Transfer {
                        digest,
                        sender: Address([sender; 32]),
                        coin_type,
                        amount,
                        recipients: vec![Address([9; 32])],
                    }],
                    &coins,
                );
            }
            Input::Checkpoint(checkpoint)
        };
        (1..).zip(steps).map(input).collect()
    })
}

/// The ledger of a naturalist that takes each checkpoint up `times` times, as after a takeover.
/// Its trail holds the whole chain from the start, as that of a replica which has read ahead.
fn ledger(inputs: &[Input], rules: &Rules, times: usize) -> Vec<(Record, Option<Tip>)> {
    let (mut naturalist, mut trail, mut ledger, mut finished) =
        (Naturalist::new(rules.clone()), Trail::default(), Vec::new(), None);
    for input in inputs {
        match input {
            Input::Checkpoint(checkpoint) => trail.observe(checkpoint.number, checkpoint.time, checkpoint.transfers()),
            _ => trail.interrupt(),
        }
    }
    for input in inputs {
        let mut write = |naturalist: &mut Naturalist, records: Vec<Record>| {
            for record in records {
                naturalist.apply(ledger.len() as u64 + 1, &record);
                ledger.push((record, finished));
            }
        };
        let Input::Checkpoint(checkpoint) = input else {
            let Input::Gap(gap) = input else { unreachable!() };
            let voided = naturalist.resolver().void(gap, 0).into_iter().map(Record::Outcome);
            write(
                &mut naturalist,
                [Record::Gap(gap.clone())].into_iter().chain(voided).chain([Record::Mark]).collect(),
            );
            continue;
        };
        for _ in 0..times {
            let outcomes = naturalist.resolver().settle(checkpoint).into_iter().map(Record::Outcome).collect();
            write(&mut naturalist, outcomes);
            let notes = naturalist.notes_due(checkpoint.time);
            write(&mut naturalist, notes);
            for sighting in checkpoint.sightings.iter().cloned() {
                let ask = Ask::sighted(sighting, checkpoint.source);
                if naturalist.place(&ask.round_id).is_none() {
                    let call = Record::Call(Arc::new(naturalist.call(ask, &trail, None)));
                    write(&mut naturalist, vec![call]);
                }
            }
        }
        finished = Some(checkpoint.tip());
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
