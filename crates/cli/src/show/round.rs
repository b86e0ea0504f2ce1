//! Calls and rounds, as a card.

use rimba_api::v1::{Call, ChainStatus, MemoryState, Round, RoundState, Verdict};

use rimba_api::v1 as pb;

use super::{
    card, time,
    transfer::{amount, in_full, payees, worth},
};
use rimba_core::chain::amount;

const CITATIONS_SHOWN: usize = 5;
const PAYEES_SHOWN: usize = 5;

pub fn call(call: &Call, round: Option<&Round>, chain: Option<ChainStatus>) -> String {
    let (transfer, labels) = (call.transfer.clone().unwrap_or_default(), call.labels.clone().unwrap_or_default());
    let payer = transfer.payer.clone().unwrap_or_default();
    let minutes = call.question.as_ref().map_or(0, |question| question.horizon_minutes);
    let mut lines = vec![
        (
            "round",
            if call.round_id.is_empty() {
                "none: hypothetical, and not recorded".into()
            } else {
                call.round_id.clone()
            },
        ),
        ("transfer", format!("{} {}{} from {}", transfer.amount, transfer.symbol, worth(&transfer), in_full(&payer))),
        ("to", paid(&transfer)),
        (
            "movement",
            super::transfer::movement(transfer.movement())
                .map(|words| format!("{words}, as inferred from earlier sightings"))
                .unwrap_or_default(),
        ),
        ("money from", transfer.source.as_ref().map(in_full).unwrap_or_default()),
        ("species", call.species.clone()),
        (
            "call",
            format!("{}: moves again within {minutes} min with probability {:.3}", verdict(call), call.probability),
        ),
        ("outlook", outlook(call, round)),
        ("abstains", call.abstain_reason.clone()),
        ("reasons", call.reasons.join("\n")),
        (
            "beside",
            call.forecasts
                .iter()
                .skip(1)
                .map(|other| format!("{} {:.3}", other.forecaster, other.probability))
                .collect::<Vec<_>>()
                .join(", "),
        ),
        ("cites", citations(call)),
        ("deadline", time(call.deadline, "%F %T UTC")),
        (
            "data",
            format!(
                "stream {}, memory {}{}",
                labels.stream,
                labels.memory,
                if call.memory_state() == MemoryState::Cached { " (cached)" } else { "" }
            ),
        ),
    ];
    let warnings = [
        (call.late && !call.from_history, "the call was written late"),
        (call.from_history, "the call was made afterwards, from the chain's past"),
        (call.routine, "the sender is routine: it made 10 or more large transfers in the last 24 h"),
        (call.flood, "part of a flood: the sender made over 60 large transfers in the last hour"),
        (call.below_threshold, "the amount is under the coin's threshold"),
        (!call.history_complete, "less than 2 h of unbroken history, so the pace may be wrong"),
        (chain.is_some_and(|chain| chain.stale), "the chain is stale: no recent checkpoint"),
    ];
    lines.push((
        "note",
        warnings.iter().filter(|(applies, _)| *applies).map(|(_, warning)| *warning).collect::<Vec<_>>().join("\n"),
    ));
    lines.extend(round.map(|round| ("outcome", outcome(round))));
    card(lines)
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
        format!(
            "{} within {}",
            event_words(chances[0].event()),
            chances.iter().map(chance).collect::<Vec<_>>().join(", ")
        )
    };
    call.outlook.chunk_by(|a, b| a.event == b.event).map(line).collect::<Vec<_>>().join("\n")
}

/// One line for each of the largest payees.
fn paid(transfer: &pb::Transfer) -> String {
    let line = |payee: &pb::Party| {
        let share = amount::parse_raw(&payee.amount_raw).ok().filter(|_| transfer.payees.len() > 1);
        let share = share
            .map(|share| format!(": {} {}", amount::format_whole(share, transfer.decimals as u8), transfer.symbol));
        in_full(payee) + &share.unwrap_or_default()
    };
    let more = (transfer.payees.len() + transfer.payees_left_out as usize)
        .checked_sub(PAYEES_SHOWN)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    transfer.payees.iter().take(PAYEES_SHOWN).map(line).chain(more).collect::<Vec<_>>().join("\n")
}

fn verdict(call: &Call) -> &'static str {
    match call.verdict() {
        Verdict::Yes => "YES",
        Verdict::No => "NO",
        Verdict::Abstain | Verdict::Unspecified => "ABSTAIN",
    }
}

fn state(round: &Round) -> &'static str {
    state_word(round.state())
}

pub(super) fn state_word(state: RoundState) -> &'static str {
    state.as_str_name().trim_start_matches("ROUND_STATE_")
}

fn outcome(round: &Round) -> String {
    let Some(resolution) = &round.resolution else { return state(round).into() };
    let why = match round.state() {
        RoundState::Yes => {
            let what = resolution.transfer.as_ref().map(|moved| format!(" {} to {}", amount(moved), payees(moved)));
            format!("moved{} in {}", what.unwrap_or_default(), resolution.transaction_digest)
        }
        RoundState::Void => "checkpoints were lost".into(),
        _ => "no move by the deadline".into(),
    };
    format!("{}: {why}, at checkpoint {}", state(round), resolution.checkpoint)
}

fn citations(call: &Call) -> String {
    let mut lines: Vec<String> = (call.citations.iter().take(CITATIONS_SHOWN))
        .map(|cited| {
            let tally = cited.tally.unwrap_or_default();
            format!(
                "note {}: {} of {} moved, distance {:.2}, weight {:.2}",
                cited.note_id, tally.yes, tally.total, cited.distance, cited.weight
            )
        })
        .collect();
    if call.citations.len() > CITATIONS_SHOWN {
        lines.push(format!("and {} more; --json has them all", call.citations.len() - CITATIONS_SHOWN));
    }
    if lines.is_empty() { "no note".into() } else { lines.join("\n") }
}
