//! Makes this store the archive's owner. Only a person starts it, with `rimba restore --take-over`.

use super::{
    Archive, Standing,
    dropped::DISPLACED,
    shelf::{File, SUFFIX, end},
    standing::{Claim, OWNER},
};
use crate::{Error, Position, Stream};

pub struct TakenOver {
    /// Where the ledger ends, in the store and in the archive.
    pub head: Position,
    /// The archive's ledger entries that were moved to `displaced/`.
    pub set_aside: u64,
}

impl Archive {
    /// Keeps the store's ledger. An archive that goes on from it extends it, and segments that differ from it are set aside.
    pub async fn take_over(&self) -> Result<TakenOver, Error> {
        // This fails if the store has dropped entries that the archive lacks.
        self.read(0, 1, self.store.read_stored(Stream::Rounds, 0, 1)).await?;
        self.check_is_same_ledger().await?;
        let claim = self.identify().await?;
        self.bucket.put(&OWNER.into(), claim.id.into()).await?;
        let listing = self.rounds.list_from(1).await?;
        if let Some(Standing::Behind(_)) = self.compare(&listing, self.rounds.end(&listing).await?).await? {
            self.extend().await?;
        }
        let (mut kept, mut set_aside) = (Position::START, 0);
        // The newest go first, so that an interruption leaves no hole.
        for file in listing.files_from(0).collect::<Vec<File>>().iter().rev() {
            let segment = self.rounds.fetch(file).await?;
            if self.is_in_ledger(end(&segment)).await? {
                kept = end(&segment);
                break;
            }
            self.set_aside(file, DISPLACED, end(&segment)).await?;
            set_aside += segment.len() as u64;
        }
        if set_aside > 0 {
            self.set_sightings_aside().await?;
        }
        self.restore_credits().await?;
        self.change_claim(|claim| Claim { restored: false, archived: kept.index, ..claim }).await?;
        Ok(TakenOver { head: self.copy(kept).await?, set_aside })
    }

    /// Those that the displaced entries went on from. A damaged segment is left for the next copy to replace.
    async fn set_sightings_aside(&self) -> Result<(), Error> {
        for file in self.sightings.list_from(1).await?.files_from(0).collect::<Vec<File>>() {
            let last = match self.sightings.fetch(&file).await {
                Err(Error::Damaged { .. }) => continue,
                segment => end(&segment?),
            };
            if !self.store.holds(Stream::Sightings, last).await? {
                self.set_aside(&file, &format!("{DISPLACED}/sightings"), last).await?;
            }
        }
        Ok(())
    }

    async fn is_in_ledger(&self, position: Position) -> Result<bool, Error> {
        let mut found = self.store.pick(Stream::Rounds, &[position.index]).await?;
        self.fill(&[position.index], &mut found).await?;
        Ok(found.into_iter().flatten().any(|entry| entry.position == position))
    }

    /// Moves a segment into a folder, under the name of its last cursor.
    async fn set_aside(&self, file: &File, folder: &str, last: Position) -> Result<(), Error> {
        if let Some(bytes) = self.bucket.get(&file.name).await? {
            self.bucket.put(&format!("{folder}/{last}{SUFFIX}").into(), bytes).await?;
        }
        self.bucket.delete(&file.name).await?;
        *self.lineage.lock() = None;
        Ok(())
    }
}
