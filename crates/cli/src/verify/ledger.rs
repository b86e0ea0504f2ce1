//! Reads the whole ledger. It goes on past a broken hash, so that it can name the round.

use std::{collections::HashMap, sync::Arc};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rimba_core::{
    chain::Input,
    offline::Audit,
    rounds::{Call, ChainId, Origin, Outcome, Record, Round, RoundId},
};
use rimba_ledger::{InputEntry, LedgerEntry, Progress};
use rimba_streams::{Entry, Position, Store, Stream};

use super::Report;
use crate::show;

#[derive(Default)]
pub(super) struct Audited {
    pub chain_id: Option<ChainId>,
    pub progress: Progress,
    /// The sightings' rounds from the checkpoints that the store still has.
    pub recent: HashMap<RoundId, Round>,
    pub sample: Vec<(Arc<Call>, Outcome)>,
}

pub(super) async fn audit(
    store: &Store,
    noted: Option<Position>,
    sample: usize,
    report: &mut Report,
) -> anyhow::Result<Audited> {
    let head = store.head(Stream::Rounds).await?;
    anyhow::ensure!(head.index > 0 || noted.is_some(), "the ledger is empty");
    let oldest_kept =
        store.read(Stream::Sightings, 0, 1_000).await?.iter().find_map(|entry| {
            match InputEntry::decode(entry).ok()?.input {
                Input::Checkpoint(checkpoint) => Some(checkpoint.number),
                _ => None,
            }
        });
    let (mut audit, mut audited, mut position) = (Audit::default(), Audited::default(), Position::START);
    let (mut random, mut graded, mut holds_noted) =
        (ChaCha8Rng::seed_from_u64(report.seed), 0, noted.is_none_or(|noted| noted == position));
    // Chained from the contents alone, so that an edit shows even if it left the hashes as they were.
    let mut rechained = Position::START;
    let progress = show::progress("Checking the ledger", head.index);
    while position.index < head.index {
        let entries = store.read(Stream::Rounds, position.index, 1_000).await?;
        anyhow::ensure!(!entries.is_empty(), "the store lost its newest entries during the check");
        for entry in entries.iter().take_while(|entry| entry.position.index <= head.index) {
            let decoded = LedgerEntry::decode(entry);
            check_link(position, entry, decoded.as_ref().ok().map(|decoded| &decoded.record), report);
            (position, rechained) = (entry.position, rechained.next(&entry.payload));
            holds_noted |= noted == Some(rechained);
            report.entries += 1;
            let LedgerEntry { record, progress, .. } = match decoded {
                Ok(decoded) => decoded,
                Err(error) => {
                    report.mismatch("the ledger", error);
                    continue;
                }
            };
            let (round, breaches) = audit.take(position.index, &record, progress.tip);
            breaches.into_iter().for_each(|breach| report.wrong_round(&breach.round_id, breach.problem));
            audited.progress = progress;
            match &record {
                Record::Opened(opened) => audited.chain_id = Some(opened.chain_id.clone()),
                Record::Call(_) => report.calls += 1,
                Record::Outcome(_) => report.outcomes += 1,
                _ => {}
            }
            let Some(round) = round.filter(|round| round.call.origin == Origin::Sighting) else { continue };
            if let Some(outcome) = round.outcome.clone().filter(|outcome| outcome.answer.moved().is_some()) {
                graded += 1;
                if audited.sample.len() < sample {
                    audited.sample.push((round.call.clone(), outcome));
                } else if let Some(replaced) = audited.sample.get_mut(random.random_range(0..graded)) {
                    *replaced = (round.call.clone(), outcome);
                }
            }
            if oldest_kept.is_some_and(|oldest| round.call.sighting.checkpoint >= oldest) {
                audited.recent.insert(round.call.round_id.clone(), round);
            }
        }
        progress.set_position(position.index);
    }
    report.head = position.to_string();
    if let Some(noted) = noted.filter(|_| !holds_noted) {
        report.mismatch(
            format_args!("the noted head {noted}"),
            "this ledger does not hold it: it was rewritten or cut short, or is another ledger",
        );
    }
    Ok(audited)
}

fn check_link(previous: Position, entry: &Entry, record: Option<&Record>, report: &mut Report) {
    let index = entry.position.index;
    if index > previous.index + 1 {
        report.mismatch(format_args!("entries {} to {}", previous.index + 1, index - 1), "they were removed");
    } else if previous.next(&entry.payload) != entry.position {
        let subject = match record {
            Some(Record::Call(call)) => format!("round {}", call.round_id),
            Some(Record::Outcome(outcome)) => format!("round {}", outcome.round_id),
            _ => "the ledger".into(),
        };
        report.mismatch(subject, format_args!("entry {index} does not have the hash that it was written with"));
    }
}
