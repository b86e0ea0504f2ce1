//! Brings a store that is empty, or behind its archive, to where the archive ends.

use object_store::ObjectStoreExt;

use super::{
    Archive, segment,
    shelf::{end, in_time},
};
use crate::{Appended, Entry, Error, Position, Stream};

impl Archive {
    /// Checks that the store and the archive are of one ledger, and returns where the archive's ends.
    pub async fn check(&self) -> Result<Position, Error> {
        // The store drops only what is archived, so the archive is asked second.
        let oldest = self.store.oldest(Stream::Rounds).await?;
        let archived = self.rounds.head().await?;
        if oldest.index > archived.index.max(1) {
            // A folder that is not mounted looks just the same, so this may pass.
            return Err(Error::Unavailable(format!(
                "the archive ends at entry {}, and the store has dropped all before {}: check archive.url",
                archived.index, oldest.index
            )));
        }
        if self.store.holds(Stream::Rounds, archived).await? {
            return Ok(archived);
        }
        if oldest == Position::START {
            return self.check_is_empty().await.map(|()| archived);
        }
        if self.rounds.entry(oldest.index).await?.position != oldest {
            return Err(Error::Refused(format!(
                "archive.url holds another ledger's archive: its segment {} differs from this store. Give each ledger an archive of its own",
                self.rounds.name(self.rounds.holding(oldest.index).await?[0].position.index)
            )));
        }
        Ok(archived)
    }

    /// As [`Self::check`]. If the store has lost archived entries, as in a failover, the archive wins.
    pub async fn mend(&self) -> Result<Position, Error> {
        let archived = self.check().await?;
        let head = self.store.head(Stream::Rounds).await?;
        let is_past = self.store.oldest(Stream::Rounds).await?.index > archived.index;
        if self.store.holds(Stream::Rounds, archived).await? {
            return Ok(archived);
        }
        if is_past || self.rounds.head().await? != archived {
            return Err(Error::Unavailable("another replica is writing to the archive".into()));
        }
        tracing::warn!(
            "the store has lost ledger entries that the archive holds, so it goes back to the archive's entry {}",
            archived.index
        );
        self.set_aside(archived).await?;
        let last = self.rounds.entry(archived.index).await?;
        self.replace(head, &[last]).await?;
        Ok(archived)
    }

    /// Copies what the store has in place of the archive's entries, so that replacing it destroys nothing.
    async fn set_aside(&self, archived: Position) -> Result<(), Error> {
        let mut after = 0;
        loop {
            let entries = self.store.read(Stream::Rounds, after, 1_000).await?;
            let Some(last) = entries.last().map(|entry| entry.position) else { return Ok(()) };
            if last.index > archived.index || self.rounds.entry(last.index).await?.position != last {
                let name = format!("displaced/{last}.segment.gz");
                let file = segment::encode(&entries).map_err(|cause| Error::Unavailable(cause.to_string()))?;
                in_time(self.objects.put(&name.as_str().into(), file.into())).await?;
                tracing::warn!("the store has other entries than the archive, which are set aside there as {name}");
            }
            after = last.index;
        }
    }

    /// Fails unless a new ledger may begin.
    pub(crate) async fn check_is_empty(&self) -> Result<(), Error> {
        let archived = self.rounds.head().await?;
        if archived == Position::START || self.store.head(Stream::Rounds).await? != Position::START {
            Ok(())
        } else {
            Err(must_restore(archived))
        }
    }

    /// Checks every segment, and fills an empty store with the newest entries, or with `all` of them.
    /// `progress` hears how many entries are checked, and of how many.
    pub async fn restore(&self, all: bool, mut progress: impl FnMut(u64, u64) + Send) -> Result<Position, Error> {
        for stream in Stream::ALL {
            if self.store.head(stream).await? != Position::START {
                return Err(Error::Refused(format!(
                    "the store is not empty: it has {stream}. Restore into a new folder or an empty Redis"
                )));
            }
        }
        let (archived, firsts) = (self.rounds.head().await?, self.rounds.list().await?);
        if archived == Position::START {
            return Err(Error::Refused("the archive holds no ledger: check archive.url".into()));
        }
        let mut checked = Position::START;
        for &first in &firsts {
            let segment = self.rounds.fetch(first).await?;
            if checked.next(&segment[0].payload) != segment[0].position {
                let cause = format!(
                    "the archive's segment {} does not follow the one before it, or that one is missing",
                    self.rounds.name(first)
                );
                return Err(self.rounds.damaged(checked.index + 1, cause));
            }
            checked = end(&segment);
            progress(checked.index, archived.index);
        }
        let wanted = if all { 1 } else { (archived.index + 1).saturating_sub(self.keep).max(1) };
        let mut written = Position::START;
        for &first in &firsts[firsts.partition_point(|first| *first <= wanted) - 1..] {
            let segment = self.rounds.fetch(first).await?;
            if written == Position::START {
                self.replace(written, &segment).await?;
            } else if let Appended::Conflict(_) = self.store.append_entries(Stream::Rounds, written, &segment).await? {
                return Err(Error::Refused(
                    "a service is writing to the store: stop it, empty the store and restore again".into(),
                ));
            }
            written = end(&segment);
        }
        Ok(written)
    }

    /// Replaces both streams at once, with these ledger entries and the archive's last unbroken run of sightings.
    async fn replace(&self, head: Position, rounds: &[Entry]) -> Result<(), Error> {
        let mut sightings: Vec<Entry> = Vec::new();
        for first in self.sightings.list().await? {
            let segment = self.sightings.fetch(first).await?;
            if end(&sightings).next(&segment[0].payload) != segment[0].position {
                sightings.clear();
            }
            sightings.extend_from_slice(&segment);
        }
        let is_replaced = self.store.replace(head, [&sightings, rounds]).await?;
        is_replaced
            .then_some(())
            .ok_or_else(|| Error::Unavailable("the store changed while it was being filled from the archive".into()))
    }
}

fn must_restore(archived: Position) -> Error {
    Error::Refused(format!(
        "the store is empty, but the archive holds a ledger of {} entries. Run `rimba restore`, or give a new ledger an archive.url of its own",
        archived.index
    ))
}
