//! Copies new entries to the archive, and drops from the store those that are safely there.

use std::collections::VecDeque;

use super::{
    Archive, Standing,
    shelf::{File, Shelf, end},
    standing::Claim,
};
use crate::{Entry, Error, Position, Stream};

const SEGMENT_BYTES: usize = 4 << 20;
/// Entries of the ledger. A segment is read whole, and a sorted page may need one for each of its rounds.
const NEW_SEGMENT: u64 = 400;
const SIGHTINGS_SEGMENT: u64 = 10_000;
/// The last sighting that is archived. The store keeps all later ones, so that the archive has no break.
pub(super) const COPIED: &str = "archive:sightings";

impl Archive {
    /// The ledger's entries in a full segment.
    pub fn segment_entries(&self) -> u64 {
        (self.keep / 2).clamp(1, NEW_SEGMENT)
    }

    /// Archives all that a whole store has now, and then trims it.
    pub async fn catch_up(&self) -> Result<Standing, Error> {
        let ledger = self.store.head(Stream::Rounds).await?;
        match self.check().await? {
            Standing::Whole(archived) if ledger != Position::START => {
                self.hold().await?;
                let archived = self.copy(archived).await?;
                self.trim(archived.index.min(ledger.index.saturating_sub(self.keep))).await?;
                Ok(Standing::Whole(archived))
            }
            apart @ Standing::Apart(_) => {
                // No archive waits for its sightings, so they may be trimmed.
                self.note_copied(self.store.head(Stream::Sightings).await?).await;
                Ok(apart)
            }
            standing => Ok(standing),
        }
    }

    /// Copies the ledger's entries after this one, and returns the last.
    pub(super) async fn copy(&self, mut archived: Position) -> Result<Position, Error> {
        // In this order, so that the sightings cover all that the ledger has read.
        let oldest_sighting = self.store.oldest(Stream::Sightings).await?;
        let ledger = self.store.head(Stream::Rounds).await?;
        if ledger.index > archived.index {
            let outdated = self.copy_sightings(oldest_sighting, archived, ledger).await?;
            archived = self.copy_to(&self.rounds, archived, ledger.index, ledger).await?;
            for file in outdated {
                self.bucket.delete(&file.name).await?;
            }
        }
        self.change_claim(|claim| Claim { archived: archived.index, ..claim }).await?;
        self.save_credits().await?;
        Ok(archived)
    }

    /// Returns the segments whose sightings the store has dropped.
    async fn copy_sightings(&self, oldest: Position, archived: Position, ledger: Position) -> Result<Vec<File>, Error> {
        let (shelf, mut after) = (&self.sightings, None);
        let mut files: Vec<File> = shelf.list_from(1).await?.files_from(0).collect();
        for file in files.iter().rev() {
            let last = match shelf.fetch(file).await {
                Err(Error::Damaged { .. }) => None,
                segment => Some(end(&segment?)),
            };
            match last {
                Some(last) if last.index < oldest.index => break,
                Some(last) if self.store.holds(Stream::Sightings, last).await? => {
                    after = Some(last);
                    break;
                }
                // The store lost these and read the chain again. While it holds the archived ledger, none of that rests on them.
                _ => {
                    let _writing = self.begin_write(archived).await?;
                    self.bucket.delete(&file.name).await?;
                }
            }
        }
        let after = match after {
            Some(after) => after,
            None => {
                let first = self.store.read_stored(Stream::Sightings, 0, 1).await?;
                if first.is_empty() { return Ok(Vec::new()) } else { self.create(shelf, first, ledger).await? }
            }
        };
        let through = self.store.head(Stream::Sightings).await?.index;
        self.note_copied(self.copy_to(shelf, after, through, ledger).await?).await;
        files.retain(|file| file.next.is_some_and(|next| next <= oldest.index));
        Ok(files)
    }

    async fn note_copied(&self, copied: Position) {
        // A full Redis refuses this, and must still be trimmed.
        _ = self.store.put(COPIED, copied.index.to_be_bytes().into()).await;
    }

    pub(crate) async fn sightings_copied(&self) -> Result<u64, Error> {
        Ok(self.store.get(COPIED).await?.and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_be_bytes))
    }

    async fn copy_to(
        &self,
        shelf: &Shelf,
        mut after: Position,
        last: u64,
        ledger: Position,
    ) -> Result<Position, Error> {
        while after.index < last {
            let limit = |most: u64| most.min(last - after.index) as usize;
            let mut entries = match shelf.stream {
                Stream::Sightings => {
                    self.store.read_stored(shelf.stream, after.index, limit(SIGHTINGS_SEGMENT)).await?
                }
                Stream::Rounds => {
                    let limit = limit(self.segment_entries());
                    self.read(after.index, limit, self.store.read_stored(shelf.stream, after.index, limit)).await?
                }
            };
            if entries.first().is_none_or(|first| !first.follows(after)) {
                return Err(Error::Diverged { stream: shelf.stream, position: after });
            }
            let mut bytes = 0;
            entries.retain(|entry| {
                let fits = bytes < SEGMENT_BYTES;
                bytes += entry.payload.len();
                fits
            });
            after = self.create(shelf, entries, ledger).await?;
        }
        Ok(after)
    }

    async fn create(&self, shelf: &Shelf, entries: Vec<Entry>, ledger: Position) -> Result<Position, Error> {
        let _writing = self.begin_write(ledger).await?;
        shelf.create(entries).await
    }

    /// Fails unless the archive is ours, and the store still holds this entry of the ledger. A repair
    /// waits for the guard, so that no segment lands after it has looked.
    async fn begin_write(&self, ledger: Position) -> Result<tokio::sync::MutexGuard<'_, ()>, Error> {
        self.confirm_ours().await?;
        let writing = self.writing.lock().await;
        let is_held = self.store.holds(Stream::Rounds, ledger).await?
            || ledger.index < self.store.oldest(Stream::Rounds).await?.index;
        is_held.then_some(writing).ok_or(Error::Diverged { stream: Stream::Rounds, position: ledger })
    }

    /// Drops whole segments up to this entry. Each is first read back, and must continue what the store holds.
    async fn trim(&self, through: u64) -> Result<(), Error> {
        let mut oldest = self.store.oldest(Stream::Rounds).await?;
        if through <= oldest.index {
            return Ok(());
        }
        let listing = self.rounds.list_near(oldest.index).await?;
        let is_due = |file: &File| file.next.is_some_and(|next| next - 1 <= through);
        let mut files: VecDeque<File> = listing.files_from(oldest.index + 1).take_while(is_due).collect();
        while !files.is_empty() {
            for segment in self.rounds.fetch_run(&mut files).await {
                let segment = segment?;
                let is_joined = segment[0].follows(oldest) || segment.iter().any(|entry| entry.position == oldest);
                if !is_joined || !self.store.holds(Stream::Rounds, end(&segment)).await? {
                    let first = segment[0].position.index;
                    let cause = format!("the archive's segment {} differs from the store", self.rounds.name(first));
                    return Err(self.rounds.damaged(first, cause));
                }
                oldest = end(&segment);
            }
            self.confirm_ours().await?;
            self.store.trim(Stream::Rounds, oldest.index).await?;
        }
        Ok(())
    }
}
