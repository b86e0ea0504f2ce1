//! Copies new entries to the archive, and drops from the store those that are safely there.

use super::{
    Archive,
    shelf::{Shelf, end},
};
use crate::{Error, Position, Stream};

/// A segment is read whole, so it is kept small enough to fetch for one round.
const LEDGER_SEGMENT: u64 = 2_000;
const SEGMENT_BYTES: usize = 4 << 20;
const SIGHTINGS_SEGMENT: u64 = 10_000;
const COPIED: &str = "archive:sightings";

impl Archive {
    /// The ledger's entries in a full segment.
    pub fn segment_entries(&self) -> u64 {
        (self.keep / 2).clamp(1, LEDGER_SEGMENT)
    }

    /// Archives all that the store has now, and then trims it. Returns where the archived ledger ends.
    pub async fn catch_up(&self) -> Result<Position, Error> {
        let mut archived = self.mend().await?;
        // In this order, so that the sightings cover all that the ledger has read.
        let oldest_sighting = self.store.oldest(Stream::Sightings).await?;
        let ledger = self.store.head(Stream::Rounds).await?;
        if ledger.index > archived.index {
            self.copy_sightings(oldest_sighting).await?;
            archived = self.copy(&self.rounds, archived, ledger.index, self.segment_entries()).await?;
            for pair in self.sightings.list().await?.windows(2).filter(|pair| pair[1] <= oldest_sighting.index) {
                self.sightings.delete(pair[0]).await?;
            }
        }
        self.trim(archived.index.min(ledger.index.saturating_sub(self.keep))).await?;
        Ok(archived)
    }

    async fn copy_sightings(&self, oldest: Position) -> Result<(), Error> {
        let (shelf, mut after) = (&self.sightings, None);
        for first in shelf.list().await?.into_iter().rev() {
            let last = match shelf.fetch(first).await {
                Err(Error::Damaged { .. }) => None,
                segment => Some(end(&segment?)),
            };
            match last {
                Some(last) if last.index < oldest.index => break,
                Some(last) if self.store.holds(Stream::Sightings, last).await? => {
                    after = Some(last);
                    break;
                }
                // The store lost these and read the chain again. No archived ledger entry rests on what it lost.
                _ => shelf.delete(first).await?,
            }
        }
        let after = match after {
            Some(after) => after,
            None => {
                let first = self.store.read(Stream::Sightings, 0, 1).await?;
                if first.is_empty() { return Ok(()) } else { shelf.create(first).await? }
            }
        };
        let through = self.store.head(Stream::Sightings).await?.index;
        let copied = self.copy(shelf, after, through, SIGHTINGS_SEGMENT).await?;
        // A full Redis refuses this, and must still be trimmed.
        _ = self.store.put(COPIED, copied.index.to_be_bytes().into()).await;
        Ok(())
    }

    /// The last sighting that is archived. The store keeps all later ones, so that the archive has no break.
    pub(crate) async fn sightings_copied(&self) -> Result<u64, Error> {
        Ok(self.store.get(COPIED).await?.and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_be_bytes))
    }

    async fn copy(&self, shelf: &Shelf, mut after: Position, through: u64, most: u64) -> Result<Position, Error> {
        while after.index < through {
            let mut entries =
                self.store.read(shelf.stream, after.index, most.min(through - after.index) as usize).await?;
            if entries.first().is_none_or(|first| after.next(&first.payload) != first.position) {
                return Err(Error::Diverged { stream: shelf.stream, position: after });
            }
            let mut bytes = 0;
            entries.retain(|entry| {
                let fits = bytes < SEGMENT_BYTES;
                bytes += entry.payload.len();
                fits
            });
            after = shelf.create(entries).await?;
        }
        Ok(after)
    }

    /// Drops whole segments up to this entry. Each is first read back, and must continue what the store holds.
    async fn trim(&self, through: u64) -> Result<(), Error> {
        let (firsts, mut oldest) = (self.rounds.list().await?, self.store.oldest(Stream::Rounds).await?);
        let start = firsts.partition_point(|first| *first <= oldest.index + 1).saturating_sub(1);
        for pair in firsts[start..].windows(2).take_while(|pair| pair[1] - 1 <= through) {
            let segment = self.rounds.fetch(pair[0]).await?;
            let is_joined = oldest.next(&segment[0].payload) == segment[0].position
                || segment.iter().any(|entry| entry.position == oldest);
            if !is_joined || !self.store.holds(Stream::Rounds, end(&segment)).await? {
                return Err(self.rounds.damaged(
                    pair[0],
                    format_args!("the archive's segment {} differs from the store", self.rounds.name(pair[0])),
                ));
            }
            oldest = end(&segment);
            self.store.trim(Stream::Rounds, oldest.index).await?;
        }
        Ok(())
    }
}
