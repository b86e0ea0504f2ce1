//! Calls and rounds as the API shows them.

use std::time::Duration;

use rimba_api::{Timestamp, v1 as pb};
use rimba_core::{
    Millis,
    chain::{Address, Coin, Gap, Sighting, Transfer, amount},
    forecast::{Forecast, Forecaster},
    memory::{Citation, Tally, VoteRule},
    rounds::{Call, Chance, Event, Round, Verdict},
    wallets::{Directory, Movement, Roles},
};

pub use rimba_ledger::codec::shared::{labels, memory_state, origin, question, state};

pub fn timestamp(time: Millis) -> Timestamp {
    Timestamp { seconds: time.div_euclid(1_000), nanos: time.rem_euclid(1_000) as i32 * 1_000_000 }
}

/// A transfer shows this many of its largest payees, and as many more that a filter asked for.
pub const MOST_PAYEES: usize = 1_000;

/// `wanted` are the positions of payees to show even if they are small, in order.
pub fn call(call: &Call, roles: &Roles, names: &Directory, wanted: &[usize]) -> pb::Call {
    let abstention = call.vote.abstention().map(|why| why.to_string()).unwrap_or_default();
    let (verdict, abstain_reason) = match call.verdict() {
        Verdict::Yes => (pb::Verdict::Yes, String::new()),
        Verdict::No => (pb::Verdict::No, String::new()),
        Verdict::Abstain => {
            (pb::Verdict::Abstain, format!("no model is fitted yet, this wallet has no graded round, and {abstention}"))
        }
    };
    let forecast = |Forecast { forecaster, probability, abstains }| pb::Forecast {
        forecaster: forecaster.into_str().into(),
        probability: probability.get(),
        abstain_reason: match forecaster {
            _ if !abstains => String::new(),
            Forecaster::Blend => abstain_reason.clone(),
            Forecaster::Memory => abstention.clone(),
            _ => "it has too little evidence".into(),
        },
    };
    let cite = |citations: &[Citation]| citations.iter().map(|cited| citation(cited, &call.vote.rule)).collect();
    pb::Call {
        round_id: call.round_id.as_str().into(),
        origin: origin(call.origin).into(),
        probability: call.probability(),
        verdict: verdict.into(),
        species: call.species.sentence(),
        forecasts: call.forecasts.iter().map(forecast).collect(),
        abstain_reason,
        citations: cite(&call.vote.neighbours.citations),
        reasons: call.blend.reasons.iter().filter_map(|reason| reason.text(&call.blend.features)).collect(),
        transfer: Some(sighted(call, roles, names, wanted)),
        deadline: Some(timestamp(call.deadline())),
        question: Some(question(&call.question)),
        labels: Some(labels(call.labels)),
        model_version: format!(
            "blend-{}.{}{}",
            call.blend.version,
            call.blend.model,
            if call.blend.starter { "+starter" } else { "" }
        ),
        sender_seen_before: call.seen_before,
        history_complete: call.history_complete,
        late: call.late,
        from_history: call.from_history,
        routine: call.routine,
        flood: call.flood,
        outlook: chances(call)
            .map(|(chance, probability)| pb::Chance {
                event: event(chance.event()).into(),
                within_minutes: chance.minutes(call.question.horizon),
                probability,
            })
            .collect(),
        created_at: Some(timestamp(call.written_at)),
        memory_state: memory_state(call.freshness).into(),
        below_threshold: call.sighting.transfer.amount < call.sighting.coin.threshold,
        near_misses: cite(&call.vote.neighbours.near_misses),
    }
}

pub fn sighted(call: &Call, roles: &Roles, names: &Directory, wanted: &[usize]) -> pb::Transfer {
    let Sighting { transfer: sighted, coin, checkpoint, time } = &call.sighting;
    pb::Transfer {
        usd_value: call.dollars(&names.coins),
        price_age: call.priced_at.map(|priced| Duration::from_millis((time - priced).max(0).unsigned_abs()).into()),
        ..transfer(sighted, Some(coin), (*checkpoint, *time), roles, names, wanted)
    }
}

pub fn movement(movement: Movement) -> pb::Movement {
    match movement {
        Movement::Internal => pb::Movement::Internal,
        Movement::BetweenHubs => pb::Movement::BetweenHubs,
        Movement::Sweep => pb::Movement::Sweep,
        Movement::Deposit => pb::Movement::Deposit,
        Movement::Withdrawal => pb::Movement::Withdrawal,
        Movement::Other => pb::Movement::Other,
    }
}

/// With no amount and no movement.
pub fn party(address: &Address, hub: Option<Address>, names: &Directory) -> pb::Party {
    let (name, kind) = names.name_and_kind(address, hub);
    let role = hub.map(|hub| if hub == *address { pb::Role::Hub } else { pb::Role::DepositAddress });
    let hub = hub.map(|hub| hub.to_hex()).unwrap_or_default();
    pb::Party {
        address: address.to_hex(),
        name,
        kind,
        role: role.unwrap_or_default().into(),
        hub,
        ..Default::default()
    }
}

/// A call's outlook in the API's order, in which the main question is the last of the moves.
fn chances(call: &Call) -> impl Iterator<Item = (Chance, f64)> {
    let (moves, others) = Chance::OUTLOOK.split_at(Chance::OUTLOOK.partition_point(|it| it.event() == Event::Move));
    let has_outlook = !call.outlook.is_empty();
    let listed = moves.iter().chain(&[Chance::Main]).chain(others).copied().filter(move |_| has_outlook);
    listed.filter_map(|chance| Some((chance, call.chance(chance, Forecaster::Blend)?)))
}

pub fn event(event: Event) -> pb::Event {
    match event {
        Event::Move => pb::Event::Move,
        Event::LargeMove => pb::Event::LargeMove,
        Event::Forward => pb::Event::Forward,
        Event::ReachHub => pb::Event::ReachHub,
    }
}

pub fn round(round: &Round, names: &Directory, wanted: &[usize]) -> pb::Round {
    let graded = |(chance, _): (Chance, f64)| pb::ChanceOutcome {
        event: event(chance.event()).into(),
        within_minutes: chance.minutes(round.call.question.horizon),
        state: state(round.grades.get(chance)).into(),
    };
    pb::Round {
        outlook: chances(&round.call).map(graded).collect(),
        led_to_flood: round.led_to_flood,
        call: Some(call(&round.call, &round.roles, names, wanted)),
        state: state(round.outcome.as_ref().map(|outcome| outcome.answer)).into(),
        resolution: round.outcome.as_ref().map(|outcome| pb::Resolution {
            checkpoint: outcome.checkpoint,
            checkpoint_time: Some(timestamp(outcome.time)),
            transaction_digest: outcome.digest.clone(),
            stream: outcome.source.into_str().into(),
            transfer: outcome.moved_by.as_ref().map(|moved| {
                transfer(
                    &moved.transfer,
                    moved.coin.as_ref(),
                    (outcome.checkpoint, outcome.time),
                    &Roles::default(),
                    names,
                    &[],
                )
            }),
        }),
    }
}

/// `before` is the time of the last checkpoint before it.
pub fn gap(gap: &Gap, before: Option<Millis>) -> pb::Gap {
    pb::Gap {
        first_checkpoint: gap.first,
        last_checkpoint: gap.last,
        reason: gap.reason.clone(),
        start_time: before.map(timestamp),
    }
}

pub fn tally(tally: Tally) -> pb::Tally {
    pb::Tally { yes: tally.yes, total: tally.n }
}

fn transfer(
    transfer: &Transfer,
    coin: Option<&Coin>,
    (checkpoint, time): (u64, Millis),
    roles: &Roles,
    names: &Directory,
    wanted: &[usize],
) -> pb::Transfer {
    let payee = |position: usize| {
        let role = roles.payees.get(position);
        pb::Party {
            amount_raw: transfer.gains.get(position).map(u128::to_string).unwrap_or_default(),
            movement: role.map_or(0, |(_, kind)| movement(*kind).into()),
            ..party(&transfer.recipients[position], role.and_then(|(hub, _)| *hub), names)
        }
    };
    let small = wanted.iter().copied().filter(|position| *position >= MOST_PAYEES).take(MOST_PAYEES);
    let payees: Vec<pb::Party> = (0..transfer.recipients.len().min(MOST_PAYEES)).chain(small).map(payee).collect();
    pb::Transfer {
        payer: Some(pb::Party {
            amount_raw: transfer.amount.to_string(),
            ..party(&transfer.sender, roles.payer, names)
        }),
        recipients: payees.iter().map(|payee| payee.address.clone()).collect(),
        payees_left_out: (transfer.recipients.len() - payees.len()) as u32,
        payees,
        movement: roles.movement().map_or(0, |kind| movement(kind).into()),
        source: roles.source.map(|(source, hub)| party(&source, hub, names)),
        usd_value: None,
        price_age: None,
        transaction_digest: transfer.digest.clone(),
        sender: transfer.sender.to_hex(),
        coin_type: transfer.coin_type.as_str().into(),
        amount_raw: transfer.amount.to_string(),
        checkpoint,
        checkpoint_time: Some(timestamp(time)),
        symbol: coin.map(|coin| coin.symbol.as_str().into()).unwrap_or_default(),
        decimals: coin.map_or(0, |coin| coin.decimals.into()),
        amount: coin.map(|coin| amount::format_whole(transfer.amount, coin.decimals)).unwrap_or_default(),
    }
}

fn citation(citation: &Citation, rule: &VoteRule) -> pb::Citation {
    pb::Citation {
        note_id: citation.note_id.to_text(),
        distance: citation.distance(rule),
        tally: Some(tally(citation.tally)),
        weight: citation.weight(rule),
        trait_distance: citation.trait_distance,
        embedding_distance: citation.embedding_distance.map(f64::from),
    }
}
