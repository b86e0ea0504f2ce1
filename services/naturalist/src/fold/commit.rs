//! Appends what the leader decided.
//!
//! A call must know the outcomes and notes of its own checkpoint. So that they cost no append of
//! their own, they are staged: applied first, and then appended with the call. No subscriber hears
//! of them until the store has them. If it gets other entries in their place, the replica rebuilds.

use std::future::pending;

use futures::FutureExt;
use rimba_ledger::LedgerEntry;
use rimba_runtime::replica::feed::News;
use rimba_streams::{Appended, Entry, Error, Position};
use tracing::Span;

use super::Fold;

pub(super) struct Staged {
    pub encoded: Entry,
    entry: LedgerEntry,
    pub news: Option<News>,
    /// It ends once the entry is in the store.
    _span: Span,
}

impl Fold<'_> {
    pub(super) fn stage(&mut self, entries: Vec<LedgerEntry>, spans: Vec<Span>) {
        let (replica, chained) = (self.replica.clone(), self.chain(&entries));
        let mut state = replica.state.write();
        for ((encoded, entry), span) in chained.into_iter().zip(entries).zip(spans) {
            let news = self.take_in(&mut state, encoded.position.index, &entry);
            self.staged.push_back(Staged { encoded, entry, news, _span: span });
        }
    }

    /// Appends the staged entries and these, and says whether it did. After a failure these are
    /// decided again, so that a call delayed by an outage knows that it is late.
    pub(super) async fn commit(&mut self, entries: Vec<LedgerEntry>) -> Result<bool, Error> {
        let staged = self.staged.iter().map(|staged| staged.encoded.clone());
        let chained: Vec<Entry> = staged.chain(self.chain(&entries)).collect();
        let input = self.pending.front().map_or(self.finished.input, |pending| pending.position);
        // Subscribers hear of earlier entries meanwhile, however long this append takes.
        let announce = self.replica.feed.advance_in_passing(self.ledger).then(|()| pending());
        let appended = tokio::select! {
            biased;
            appended = self.replica.context.store.append_decided(self.ledger, &chained, input) => appended,
            never = announce => never,
        };
        match appended {
            Ok(Appended::Written(_)) => {
                let entries = self.staged.iter().map(|staged| staged.entry.clone()).chain(entries);
                let written: Vec<(Position, LedgerEntry)> =
                    chained.iter().map(|entry| entry.position).zip(entries).collect();
                written.iter().for_each(|(_, entry)| self.replica.metrics.wrote(&entry.record));
                self.apply(written)?;
                return Ok(true);
            }
            Ok(Appended::Conflict(head)) => self.compare(head)?,
            Err(Error::Unavailable(cause)) => self.upkeep.complain(&cause),
            Err(error) => return Err(error),
        }
        Ok(false)
    }

    fn chain(&self, entries: &[LedgerEntry]) -> Vec<Entry> {
        let after = self.staged.back().map_or(self.ledger, |staged| staged.encoded.position);
        Entry::chain(after, entries.iter().map(LedgerEntry::encode))
    }
}
