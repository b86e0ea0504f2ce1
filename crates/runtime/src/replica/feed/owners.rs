//! Keeps the book of roles in step with the ledger, and writes it anew when the names change.

use std::{sync::Arc, time::Duration};

use parking_lot::{MappedRwLockReadGuard, RwLockReadGuard};
use rimba_core::{
    rounds::Record,
    wallets::{Book, Directory},
};
use rimba_ledger::{
    LedgerEntry,
    follow::patiently,
    snapshot::{self, Snapshots},
};
use rimba_streams::{Error, Position, Stream};
use tokio::time::{Instant, sleep};

use super::Feed;

/// Raise it when a type in [`Book`] or the meaning of its fold changes.
pub const SNAPSHOT_LAYOUT: u32 = 1;
const POLL: Duration = Duration::from_millis(250);
/// After a snapshot, the rest is this many times as long as the work.
const SNAPSHOT_REST: u32 = 20;

/// A book, and the last entry that it has taken in. That may be past the service's own, after a snapshot.
#[derive(Default)]
pub(super) struct Kept {
    position: Position,
    book: Book,
}

impl Kept {
    fn apply(&mut self, position: Position, entry: &LedgerEntry) {
        if position.index > self.position.index {
            self.position = position;
            if let Record::Call(call) = &entry.record {
                self.book.called(position.index, call);
            }
        }
    }
}

impl Feed {
    /// The ledger waits while it is held.
    pub fn book(&self) -> MappedRwLockReadGuard<'_, Book> {
        RwLockReadGuard::map(self.0.kept.read(), |kept| &kept.book)
    }

    /// Takes an entry into the book alone. [`Self::push`] does this too.
    pub fn note(&self, position: Position, entry: &LedgerEntry) {
        self.0.kept.write().apply(position, entry);
    }

    /// Starts the book anew, with the ledger as far as the service's own snapshot goes.
    pub async fn open_book(&self, position: Position) -> Result<(), Error> {
        *self.0.kept.write() = Kept::default();
        let mut kept = patiently(|| self.saved(self.0.context.names.now())).await?;
        while let Err(error) = self.read_up_to(&mut kept, position).await {
            let Error::Unavailable(_) = error else { return Err(error) };
            sleep(POLL).await;
        }
        *self.0.kept.write() = kept;
        Ok(())
    }

    /// Follows the names, and saves snapshots. It never ends.
    pub async fn keep_book(&self) -> std::convert::Infallible {
        let (mut checked, mut rested) = (0, Instant::now());
        loop {
            sleep(POLL).await;
            if !self.0.gate.is_open() {
                continue;
            }
            let (names, now) = (self.0.context.names.now(), self.0.kept.read().position.index);
            if !Arc::ptr_eq(&names, &self.book().pages.names) {
                if let Err(error) = self.rewrite(names).await {
                    tracing::debug!(%error, "the roles still go by the earlier names");
                }
                checked = 0;
            } else if Snapshots::is_due(checked.min(now), now) && Instant::now() >= rested {
                let started = Instant::now();
                if let Err(error) = self.save(&names, now).await {
                    tracing::warn!("the snapshot of roles was not saved, so the next start is slower: {error}");
                }
                (checked, rested) = (now, Instant::now() + started.elapsed() * SNAPSHOT_REST);
            }
        }
    }

    fn snapshots(&self, names: &Directory) -> Snapshots {
        Snapshots::new(&self.0.context.store, "roles", &(SNAPSHOT_LAYOUT, names.fingerprint()))
    }

    /// An empty book if none was saved with these names.
    async fn saved(&self, names: Arc<Directory>) -> Result<Kept, Error> {
        let (position, mut book): (Position, Book) = self.snapshots(&names).load().await?.unwrap_or_default();
        book.pages.names = names;
        Ok(Kept { position, book })
    }

    async fn save(&self, names: &Directory, now: u64) -> Result<(), Error> {
        let snapshots = self.snapshots(names);
        if snapshots.is_recent(now).await? {
            return Ok(());
        }
        let copy =
            |kept: &Kept| std::ptr::eq(&*kept.book.pages.names, names).then(|| (kept.position, kept.book.clone()));
        let Some((position, book)) = copy(&self.0.kept.read()) else { return Ok(()) };
        snapshots.save(position, snapshot::encode_lazily(book)).await
    }

    async fn read_up_to(&self, kept: &mut Kept, end: Position) -> Result<(), Error> {
        let mut reader = self.0.context.store.reader(Stream::Rounds, Some(kept.position));
        while kept.position.index < end.index {
            let entries = reader.next_stored().await?;
            if entries.is_empty() {
                return Err(Error::Diverged { stream: Stream::Rounds, position: end });
            }
            for entry in &entries {
                kept.apply(entry.position, &LedgerEntry::decode(entry)?);
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// The old book answers until the new one has caught up.
    async fn rewrite(&self, names: Arc<Directory>) -> Result<(), Error> {
        let epoch = self.0.ring.read().epoch;
        let mut new = self.saved(names).await?;
        loop {
            let end = {
                let (mut kept, mut ring) = (self.0.kept.write(), self.0.ring.write());
                if ring.epoch != epoch || !self.0.gate.is_open() {
                    return Ok(());
                }
                if new.position.index >= kept.position.index {
                    // The ring's events have the old roles, so subscribers read them from the store instead.
                    ring.floor = ring.head.index;
                    ring.events.clear();
                    *kept = new;
                    return Ok(());
                }
                kept.position
            };
            self.read_up_to(&mut new, end).await?;
        }
    }
}
