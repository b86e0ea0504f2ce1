//! A store's ledger as the rounds CSV, with no service running.

use std::{collections::BTreeMap, io::Write, sync::Arc};

use anyhow::Context;
use rimba_core::{
    rounds::{Grader, Origin, Record, Round, Watched},
    wallets::{Book, Directory, Floods},
};
use rimba_ledger::LedgerEntry;
use rimba_rounds_csv::Writer;
use rimba_streams::{Position, Store, Stream};

/// Writes the rounds that the ledger has now, oldest call first, and returns their count.
///
/// It holds whole only the rounds since the oldest one with a window still open. `progress` hears how many entries
/// are read, and of how many.
pub async fn export_csv(
    store: &Store,
    include_tracked: bool,
    features: bool,
    names: Arc<Directory>,
    out: impl Write,
    mut progress: impl FnMut(u64, u64),
) -> anyhow::Result<u64> {
    const UNWRITABLE: &str = "cannot write the rounds CSV";
    let head = store.head(Stream::Rounds).await?;
    let mut reader = store.reader(Stream::Rounds, Some(Position::START));
    let mut writer = Writer::new(out, features).context(UNWRITABLE)?;
    let mut waiting: BTreeMap<u64, Round> = BTreeMap::new();
    let (mut rounds, mut grader) = (0, Grader::default());
    let (mut floods, mut newest) = (Floods::default(), 0);
    let (mut book, names) = (Book::new(names.clone()), &*names);
    while reader.position().index < head.index {
        let entries = reader.next_stored().await?;
        if entries.is_empty() {
            return Err(rimba_streams::Error::Diverged { stream: Stream::Rounds, position: head }.into());
        }
        for entry in entries.iter().take_while(|entry| entry.position.index <= head.index) {
            let LedgerEntry { record, progress, .. } = LedgerEntry::decode(entry)?;
            match record.clone() {
                Record::Call(call) => {
                    book.called(entry.position.index, &call);
                    if call.origin == Origin::Sighting {
                        let (sender, time) = (&call.sighting.transfer.sender, call.sighting.time);
                        for earlier in floods.sighted(sender, time, entry.position.index, call.flood) {
                            waiting.entry(earlier).and_modify(|round| round.led_to_flood = true);
                        }
                    }
                    if include_tracked || call.origin == Origin::Sighting {
                        let roles = book.pages.roles_of_entry(entry.position.index);
                        waiting.insert(entry.position.index, Round { roles, ..Round::new(call, None) });
                        rounds += 1;
                    }
                }
                Record::Outcome(outcome) => {
                    if let Some(round) = waiting.get_mut(&outcome.call_entry) {
                        round.outcome.get_or_insert(outcome);
                    }
                }
                _ => {}
            }
            let changed = &mut |watched: &Watched<()>, _| {
                _ = waiting.entry(watched.entry).and_modify(|round| round.grades = watched.grades)
            };
            grader.apply(entry.position.index, &record, progress.tip, |_| (), changed);
            if let Some(finished) = progress.tip {
                grader.advance(finished.time, changed);
                newest = finished.time;
            }
        }
        // A gap ends a round's grading early, but a flood may still follow it.
        let is_final = |entry: u64, round: &Round| {
            round.outcome.is_some() && grader.get(entry).is_none() && newest - round.call.sighting.time > Floods::SPAN
        };
        while let Some(oldest) = waiting.first_entry().filter(|oldest| is_final(*oldest.key(), oldest.get())) {
            writer.write(&oldest.remove(), names).context(UNWRITABLE)?;
        }
        progress(reader.position().index.min(head.index), head.index);
    }
    waiting.values().try_for_each(|round| writer.write(round, names)).context(UNWRITABLE)?;
    writer.finish().context(UNWRITABLE)?;
    Ok(rounds)
}
