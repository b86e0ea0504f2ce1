//! Calls and rounds, as a card.

use itertools::Itertools;
use rimba_api::v1::{self as pb, Call, ChainStatus, MemoryState, Round, RoundState, Verdict};
use rimba_core::chain::amount;

use super::{
    UTC, card, listed, time,
    transfer::{amount, in_full, movement, payees, worth},
};

const CITATIONS_SHOWN: usize = 5;
const PAYEES_SHOWN: usize = 5;

pub fn call(call: &Call, round: Option<&Round>, chain: Option<ChainStatus>) -> String {
    let (transfer, labels) = (call.transfer.clone().unwrap_or_default(), call.labels.clone().unwrap_or_default());
    let payer = transfer.payer.clone().unwrap_or_default();
    let minutes = call.question.as_ref().map_or(0, |question| question.horizon_minutes);
    let round_id = if call.round_id.is_empty() { "none: hypothetical, and not recorded" } else { &call.round_id };
    let movement = movement(transfer.movement()).map(|words| format!("{words}, as inferred from earlier sightings"));
    let question = format!("moves again within {minutes} min");
    let mut beside =
        call.forecasts.iter().skip(1).map(|other| format!("{} {:.3}", other.forecaster, other.probability));
    let cached = if call.memory_state() == MemoryState::Cached { " (cached)" } else { "" };
    let warnings = [
        (call.late && !call.from_history, "the call was written late"),
        (call.from_history, "the call was made afterwards, from the chain's past"),
        (call.routine, "the sender is routine: it made 10 or more large transfers in the last 24 h"),
        (call.flood, "part of a flood: the sender made over 60 large transfers in the last hour"),
        (call.below_threshold, "the amount is under the coin's threshold"),
        (!call.history_complete, "less than 2 h of unbroken history, so the pace may be wrong"),
        (chain.is_some_and(|chain| chain.stale), "the chain is stale: no recent checkpoint"),
    ];
    card([
        ("round", round_id.into()),
        ("transfer", format!("{} {}{} from {}", transfer.amount, transfer.symbol, worth(&transfer), in_full(&payer))),
        ("to", paid(&transfer)),
        ("movement", movement.unwrap_or_default()),
        ("money from", transfer.source.as_ref().map(in_full).unwrap_or_default()),
        ("species", call.species.clone()),
        ("call", format!("{}: {question} with probability {:.3}", verdict(call), call.probability)),
        ("outlook", outlook(call, round)),
        ("abstains", call.abstain_reason.clone()),
        ("reasons", call.reasons.join("\n")),
        ("beside", beside.join(", ")),
        ("cites", citations(call)),
        ("deadline", time(call.deadline, UTC)),
        ("data", format!("stream {}, memory {}{cached}", labels.stream, labels.memory)),
        ("note", listed(&warnings, "\n")),
        ("outcome", round.map(outcome).unwrap_or_default()),
    ])
}

pub(super) fn event_words(event: pb::Event) -> &'static str {
    match event {
        pb::Event::LargeMove => "another large transfer",
        pb::Event::Forward => "a large transfer by the recipient",
        pb::Event::ReachHub => "the money reaching a hub",
        pb::Event::Move | pb::Event::Unspecified => "a move",
    }
}

/// One line for each event, with each chance's outcome once it has one.
fn outlook(call: &Call, round: Option<&Round>) -> String {
    let chance = |chance: &pb::Chance| {
        let graded = round.into_iter().flat_map(|round| &round.outlook);
        let graded =
            graded.filter(|graded| (graded.event, graded.within_minutes) == (chance.event, chance.within_minutes));
        let outcome: String = graded.map(|graded| format!(" ({})", state_word(graded.state()))).collect();
        format!("{} min {:.3}{outcome}", chance.within_minutes, chance.probability)
    };
    let line = |chances: &[pb::Chance]| {
        format!("{} within {}", event_words(chances[0].event()), chances.iter().map(chance).join(", "))
    };
    call.outlook.chunk_by(|a, b| a.event == b.event).map(line).join("\n")
}

/// One line for each of the largest payees.
fn paid(transfer: &pb::Transfer) -> String {
    let line = |payee: &pb::Party| {
        let share = amount::parse_raw(&payee.amount_raw).ok().filter(|_| transfer.payees.len() > 1);
        let share = share
            .map(|share| format!(": {} {}", amount::format_whole(share, transfer.decimals as u8), transfer.symbol));
        in_full(payee) + &share.unwrap_or_default()
    };
    let all = transfer.payees.len() + transfer.payees_left_out as usize;
    let more = (all > PAYEES_SHOWN).then(|| format!("and {} more", all - PAYEES_SHOWN));
    transfer.payees.iter().take(PAYEES_SHOWN).map(line).chain(more).join("\n")
}

fn verdict(call: &Call) -> &'static str {
    match call.verdict() {
        Verdict::Yes => "YES",
        Verdict::No => "NO",
        Verdict::Abstain | Verdict::Unspecified => "ABSTAIN",
    }
}

pub(super) fn state_word(state: RoundState) -> &'static str {
    state.as_str_name().trim_start_matches("ROUND_STATE_")
}

fn outcome(round: &Round) -> String {
    let state = state_word(round.state());
    let Some(resolution) = &round.resolution else { return state.into() };
    let why = match round.state() {
        RoundState::Yes => {
            let what = resolution.transfer.as_ref().map(|moved| format!(" {} to {}", amount(moved), payees(moved)));
            format!("moved{} in {}", what.unwrap_or_default(), resolution.transaction_digest)
        }
        RoundState::Void => "checkpoints were lost".into(),
        _ => "no move by the deadline".into(),
    };
    format!("{state}: {why}, at checkpoint {}", resolution.checkpoint)
}

fn citations(call: &Call) -> String {
    let line = |pb::Citation { note_id, tally, distance, weight, .. }: &pb::Citation| {
        let pb::Tally { yes, total, .. } = tally.unwrap_or_default();
        format!("note {note_id}: {yes} of {total} moved, distance {distance:.2}, weight {weight:.2}")
    };
    let mut lines: Vec<String> = call.citations.iter().take(CITATIONS_SHOWN).map(line).collect();
    if call.citations.len() > CITATIONS_SHOWN {
        lines.push(format!("and {} more; --json has them all", call.citations.len() - CITATIONS_SHOWN));
    }
    if lines.is_empty() { "no note".into() } else { lines.join("\n") }
}
