//! Plays the checkpoints that the store still has against the ledger. It costs no call to the chain.

use std::collections::HashSet;

use rimba_core::{
    chain::{Coins, Input, Reading, Sighting},
    rounds::{Outcome, Resolver, Round, RoundId},
};
use rimba_ledger::InputEntry;
use rimba_streams::{Error, Store, Stream};

use super::{Report, ledger::Audited};

/// The subject of a mismatch that is no one round's.
const STORED: &str = "the stored checkpoints";

pub(super) async fn regrade(store: &Store, audited: &Audited, report: &mut Report) -> anyhow::Result<()> {
    let before = report.clone();
    let mut played = play(store, audited, report).await;
    // A running naturalist drops the oldest checkpoints once a minute, maybe just as they are being read.
    if let Err(Error::Diverged { .. }) = played {
        *report = before;
        played = play(store, audited, report).await;
    }
    match played {
        Err(error @ Error::Damaged { .. }) => report.mismatch(STORED, error),
        played => played?,
    }
    Ok(())
}

async fn play(store: &Store, audited: &Audited, report: &mut Report) -> Result<(), Error> {
    let (mut reader, end) = (store.reader(Stream::Sightings, None), audited.progress.input);
    let (mut resolver, mut matched, mut from, mut next) = (Resolver::default(), HashSet::new(), None, None);
    while reader.position().index < end.index {
        let entries = reader.next_stored().await?;
        if entries.is_empty() || entries.iter().any(|entry| entry.position.index == end.index && entry.position != end)
        {
            let problem = format!("the ledger goes on from entry {}, which they do not hold", end.index);
            report.mismatch(STORED, problem);
            break;
        }
        for entry in entries.iter().take_while(|entry| entry.position.index <= end.index) {
            let (first, last, outcomes, sightings, source, reading) = match InputEntry::decode(entry)?.input {
                Input::Checkpoint(checkpoint) => (
                    checkpoint.number,
                    checkpoint.number,
                    resolver.settle(&checkpoint, &Coins::default()),
                    checkpoint.sightings,
                    Some(checkpoint.source),
                    checkpoint.reading,
                ),
                Input::Gap(gap) => (gap.first, gap.last, resolver.void(&gap, 0), Vec::new(), None, Reading::Signer),
                Input::Request(_) => continue,
            };
            if let Some(expected) = next.replace(last.saturating_add(1)).filter(|expected| *expected != first) {
                report.mismatch(STORED, format_args!("{first} comes where {expected} should, with no declared gap"));
            }
            from.get_or_insert(first);
            for derived in outcomes {
                resolver.close(derived.call_entry);
                let recorded = audited.recent.get(&derived.round_id).and_then(|round| round.outcome.as_ref());
                report.regraded += 1;
                let same_stream = |recorded: &&Outcome| {
                    source.is_none()
                        || ((recorded.source, recorded.time) == (derived.source, derived.time)
                            && is_same(reading, recorded.reading))
                };
                let moved = |outcome: &Outcome| outcome.moved_by.as_ref().map(|moved| moved.transfer.clone());
                if let Some(named) = recorded.and_then(moved)
                    && !moved(&derived).is_some_and(|derived| derived.is_recorded_as(&named))
                {
                    report.wrong_round(&derived.round_id, "the move that it names is not the stored checkpoint's");
                }
                if recorded.filter(same_stream).map(describe) != Some(describe(&derived)) {
                    let recorded = recorded.map_or_else(|| "no outcome".into(), describe);
                    let given = format!("{} on the stream {}", describe(&derived), derived.source.into_str());
                    let problem = format!("the ledger has {recorded}, and the stored checkpoints give {given}");
                    report.wrong_round(&derived.round_id, problem);
                }
            }
            for sighting in sightings {
                let round_id = RoundId::new(&sighting.transfer.digest);
                match audited.recent.get(&round_id).filter(|round| {
                    is_recorded(&sighting, &round.call.sighting)
                        && is_same(reading, round.call.reading)
                        && Some(round.call.labels.stream) == source
                }) {
                    Some(round) => {
                        matched.insert(round_id);
                        resolver.open(matched.len() as u64, round.call.clone());
                    }
                    None => report.wrong_round(
                        &round_id,
                        format_args!("checkpoint {first} has this sighting, and the ledger has no such call"),
                    ),
                }
            }
        }
    }
    let played = from.unwrap_or(0)..next.unwrap_or(0);
    for Round { call, .. } in audited.recent.values() {
        if played.contains(&call.sighting.checkpoint) && !matched.contains(&call.round_id) {
            report.wrong_round(&call.round_id, "its stored checkpoint has no such sighting on that stream");
        }
    }
    Ok(())
}

/// Format 1 does not always tell its two readings apart.
fn is_same(stored: Reading, recorded: Reading) -> bool {
    stored.max(Reading::SignerWithRefund) == recorded.max(Reading::SignerWithRefund)
}

/// During an upgrade, the older naturalist may have called what the newer ingest stored.
fn is_recorded(stored: &Sighting, called: &Sighting) -> bool {
    stored.transfer.is_recorded_as(&called.transfer)
        && (&stored.coin, stored.checkpoint, stored.time) == (&called.coin, called.checkpoint, called.time)
}

pub(super) fn describe(outcome: &Outcome) -> String {
    let by = if outcome.digest.is_empty() { String::new() } else { format!(" by {}", outcome.digest.escape_debug()) };
    format!("{} at checkpoint {}{by}", outcome.answer.into_str().to_uppercase(), outcome.checkpoint)
}
