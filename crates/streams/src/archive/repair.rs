//! Extends a store that is empty, or behind its archive, to where the archive ends. It never replaces a ledger entry.

use std::{collections::VecDeque, time::Duration};

use tokio::time::{Instant, sleep};

use super::{
    Archive, Standing,
    bucket::TIMEOUT,
    shelf::{File, Listing, Shelf, end},
    standing::Claim,
};
use crate::{Appended, Entry, Error, Position, Stream};

const RETRY: Duration = Duration::from_millis(500);

impl Archive {
    /// Gives the store whatever archived entries it has lost. The ledger's writer calls it before it writes.
    ///
    /// It waits for as long as the archive answers, however slowly, and gives up after 20 s with no answer.
    /// `waiting` hears why each try failed.
    pub async fn repair(&self, mut waiting: impl FnMut(&str)) -> Result<Standing, Error> {
        drop(self.writing.lock().await);
        self.bucket.forget_silence();
        let mut lacking_since = None;
        loop {
            let cause = match self.try_repair().await {
                Ok(Standing::Away(cause)) if lacking_since.get_or_insert_with(Instant::now).elapsed() < TIMEOUT => {
                    cause
                }
                Ok(Standing::Behind(_)) => continue,
                Ok(standing) => return Ok(standing),
                Err(Error::Unavailable(cause)) if self.bucket.silence() < TIMEOUT => cause,
                Err(Error::Unavailable(cause)) => return Ok(Standing::Away(cause)),
                Err(error) => return Err(error),
            };
            waiting(&cause);
            sleep(RETRY).await;
        }
    }

    /// Says how the store stood before.
    async fn try_repair(&self) -> Result<Standing, Error> {
        self.identify().await?;
        let asked = Instant::now();
        match self.check().await {
            Ok(behind @ Standing::Behind(_)) => self.extend().await.map(|()| behind),
            // The store has the entries of that segment, as far as anyone can tell.
            Err(Error::Damaged { index, cause, .. }) if index <= self.store.head(Stream::Rounds).await?.index => {
                Ok(Standing::Away(cause))
            }
            // An archive that answers some requests and always refuses another says no more than one that is away.
            Err(Error::Unavailable(cause)) if self.bucket.has_refused_since(asked) => Ok(Standing::Away(cause)),
            standing => standing,
        }
    }

    /// Appends the archive's entries after the store's last.
    pub(super) async fn extend(&self) -> Result<(), Error> {
        let head = self.store.head(Stream::Rounds).await?;
        let mut walk = Walk::new(&self.rounds, &self.rounds.list_near(head.index).await?, head);
        let mut lost = Vec::new();
        while let Some(entries) = walk.next().await? {
            lost.extend(entries);
        }
        self.switch(head, &lost).await?;
        tracing::warn!("the store lacked {} ledger entries, and has them back from the archive", lost.len());
        Ok(())
    }

    /// Checks every segment, and fills an empty store with the newest entries, or with `all` of them. The
    /// store does not own the archive. `progress` hears how many entries are checked, and of how many.
    pub async fn restore(&self, all: bool, mut progress: impl FnMut(u64, u64) + Send) -> Result<Position, Error> {
        for stream in Stream::ALL {
            if self.store.head(stream).await? != Position::START {
                return Err(Error::Refused(format!(
                    "the store is not empty: it has {stream}. Restore into a new folder or an empty Redis"
                )));
            }
        }
        let listing = self.rounds.list_from(1).await?;
        let archived = self.rounds.end(&listing).await?;
        if archived == Position::START {
            return Err(Error::Refused("the archive holds no ledger: check archive.url".into()));
        }
        let is_old = |entry: &Entry| entry.position.index + self.keep <= archived.index;
        let (mut walk, mut newest) = (Walk::new(&self.rounds, &listing, Position::START), Vec::new());
        while let Some(entries) = walk.next().await? {
            progress(walk.end.index, archived.index);
            newest.extend(entries.into_iter().filter(|entry| !is_old(entry)));
        }
        self.change_claim(|_| Claim { restored: true, ..Claim::fresh() }).await?;
        let (mut walk, mut written) = (Walk::new(&self.rounds, &listing, Position::START), Position::START);
        while all && written.index + self.keep < archived.index {
            let old: Vec<Entry> = walk.next().await?.into_iter().flatten().filter(is_old).collect();
            written = written_to(self.store.append_entries(Stream::Rounds, written, &old).await?)?;
        }
        self.switch(written, &newest).await.map(|()| archived)
    }

    /// Appends these ledger entries, and at the same moment gives the store the sightings that they go on from.
    async fn switch(&self, head: Position, rounds: &[Entry]) -> Result<(), Error> {
        let mut files: VecDeque<File> = self.sightings.list_from(1).await?.files_from(0).collect();
        let mut sightings: Vec<Entry> = Vec::new();
        while !files.is_empty() {
            for segment in self.sightings.fetch_run(&mut files).await {
                let segment = segment?;
                // Only the last unbroken run of them is of use.
                if !segment[0].follows(end(&sightings)) {
                    sightings.clear();
                }
                sightings.extend_from_slice(&segment);
            }
        }
        self.restore_credits().await?;
        written_to(self.store.append_with_sightings(head, rounds, &sightings).await?).map(drop)
    }
}

fn written_to(appended: Appended) -> Result<Position, Error> {
    match appended {
        Appended::Written(head) => Ok(head),
        Appended::Conflict(_) => {
            Err(Error::Unavailable("a service wrote to the store while it was being filled from the archive".into()))
        }
    }
}

/// Reads the archived ledger after an entry, and checks that each segment follows the one before.
struct Walk<'a> {
    shelf: &'a Shelf,
    files: VecDeque<File>,
    end: Position,
}

impl<'a> Walk<'a> {
    fn new(shelf: &'a Shelf, listing: &Listing, after: Position) -> Self {
        Self { shelf, files: listing.files_from(after.index + 1).collect(), end: after }
    }

    async fn next(&mut self) -> Result<Option<Vec<Entry>>, Error> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let mut entries = Vec::new();
        for segment in self.shelf.fetch_run(&mut self.files).await {
            let segment = segment?;
            let new = &segment[segment.partition_point(|entry| entry.position.index <= self.end.index)..];
            if new.first().is_some_and(|first| !first.follows(self.end)) {
                let cause = format!(
                    "the archive's segment {} does not follow the one before it, or that one is missing",
                    self.shelf.name(segment[0].position.index)
                );
                return Err(self.shelf.damaged(self.end.index + 1, cause));
            }
            self.end = new.last().map_or(self.end, |last| last.position);
            entries.extend_from_slice(new);
        }
        Ok(Some(entries))
    }
}
