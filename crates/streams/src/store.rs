//! The two streams and the few keys beside them, whichever store holds them.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{
    Archive, Entry, Error, Position, Reader, Stream,
    backend::{Backend, Sightings},
    embedded::Embedded,
    redis::Redis,
};

const FAILURE_COUNTS_FOR: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Appended {
    /// The entries are in the stream, and this is the last one's position.
    Written(Position),
    /// Nothing was written, because the stream ends here instead.
    Conflict(Position),
}

#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    archive: Option<Arc<Archive>>,
    /// When and why the last append failed, if it did.
    failed_append: Arc<Mutex<Option<(Instant, Error)>>>,
}

impl Store {
    fn of(backend: Arc<dyn Backend>) -> Self {
        Self { backend, archive: None, failed_append: Arc::default() }
    }

    /// Reads the ledger's old entries from an archive. The store then need keep only about `keep` of them.
    pub fn with_archive(self, url: &str, keep: u64) -> Result<Self, Error> {
        Ok(Self { archive: Some(Arc::new(Archive::open(self.clone(), url, keep)?)), ..self })
    }

    pub fn archive(&self) -> Option<&Archive> {
        self.archive.as_deref()
    }

    pub(crate) fn archive_of(&self, stream: Stream) -> Option<&Archive> {
        self.archive().filter(|_| stream == Stream::Rounds)
    }

    /// Fails if the store has dropped ledger entries, and has no archive to read them from.
    pub async fn check_has_archive(&self) -> Result<(), Error> {
        let oldest = self.oldest(Stream::Rounds).await?.index;
        if oldest > 1 && self.archive.is_none() {
            return Err(Error::Refused(format!(
                "the ledger's entries before {oldest} are not in the store: set archive.url to their archive"
            )));
        }
        Ok(())
    }

    /// Fails unless the store takes writes. It changes nothing.
    pub async fn check_writable(&self) -> Result<(), Error> {
        self.backend.check_writable().await?;
        // A full disk may have room for the check, and none for entries.
        let failed = self.failed_append.lock().clone().filter(|(at, _)| at.elapsed() < FAILURE_COUNTS_FOR);
        failed.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Connects when first used, and again after any failure. The password overrides the URL's.
    pub fn redis(url: &str, password: Option<&str>) -> Result<Self, Error> {
        Ok(Self::of(Arc::new(Redis::new(url, password)?)))
    }

    /// Opens or creates the embedded store in a folder. Other processes may open it at once.
    pub fn embedded(folder: &Path) -> Result<Self, Error> {
        Ok(Self::of(Arc::new(Embedded::open(folder)?)))
    }

    /// Whether a folder holds an embedded store.
    pub fn exists_in(folder: &Path) -> bool {
        folder.join(crate::embedded::FILE).exists()
    }

    /// An embedded store that ends with the process.
    pub fn temporary() -> Result<Self, Error> {
        Ok(Self::of(Arc::new(Embedded::temporary()?)))
    }

    pub async fn last(&self, stream: Stream) -> Result<Option<Entry>, Error> {
        self.backend.last(stream).await
    }

    /// Where the stream ends.
    pub async fn head(&self, stream: Stream) -> Result<Position, Error> {
        Ok(self.last(stream).await?.map_or(Position::START, |entry| entry.position))
    }

    /// The oldest entry that the store itself has.
    pub async fn oldest(&self, stream: Stream) -> Result<Position, Error> {
        Ok(self.read_stored(stream, 0, 1).await?.first().map_or(Position::START, |entry| entry.position))
    }

    /// As [`Self::read`], without the archive.
    pub(crate) async fn read_stored(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        self.backend.read(stream, after, limit).await
    }

    /// Appends all of the payloads if the stream still ends at `after`, or none of them.
    ///
    /// After [`Error::Unavailable`] they may or may not be there. Repeating the call is safe.
    pub async fn append(&self, stream: Stream, after: Position, payloads: Vec<Bytes>) -> Result<Appended, Error> {
        self.append_entries(stream, after, &Entry::chain(after, payloads)).await
    }

    /// As [`Self::append`], for entries that are chained already. Into an empty stream they may
    /// start anywhere, which is how a trimmed stream is imported.
    pub async fn append_entries(&self, stream: Stream, after: Position, entries: &[Entry]) -> Result<Appended, Error> {
        self.append_if(stream, after, entries, Sightings::Hold(Position::START)).await
    }

    /// Appends ledger entries that were decided from the sightings up to `input`, unless the store
    /// has lost that: they would then rest on an entry that nobody can read again.
    pub async fn append_decided(&self, after: Position, entries: &[Entry], input: Position) -> Result<Appended, Error> {
        self.append_if(Stream::Rounds, after, entries, Sightings::Hold(input)).await
    }

    /// Appends ledger entries, and at the same moment replaces the sightings.
    pub(crate) async fn append_with_sightings(
        &self,
        after: Position,
        entries: &[Entry],
        sightings: &[Entry],
    ) -> Result<Appended, Error> {
        self.append_if(Stream::Rounds, after, entries, Sightings::Become(sightings)).await
    }

    async fn append_if(
        &self,
        stream: Stream,
        after: Position,
        entries: &[Entry],
        sightings: Sightings<'_>,
    ) -> Result<Appended, Error> {
        let end = entries.last().map_or(after, |entry| entry.position);
        if let Some(archive) = self.archive().filter(|_| after == Position::START) {
            archive.check_is_empty().await?;
        }
        let appended = self.backend.append(stream, after, entries, sightings).await;
        let failure = appended.as_ref().err().filter(|error| matches!(error, Error::Unavailable(_)));
        *self.failed_append.lock() = failure.map(|error| (Instant::now(), error.clone()));
        Ok(match appended? {
            Some(head) if head != end => Appended::Conflict(head),
            _ => Appended::Written(end),
        })
    }

    /// Up to `limit` entries after the one numbered `after`, with their hashes unchecked.
    pub async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        let stored = self.read_stored(stream, after, limit);
        match self.archive_of(stream) {
            Some(archive) => archive.read(after, limit, stored).await,
            None => stored.await,
        }
    }

    /// The entries with these numbers, in one round trip.
    pub async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error> {
        let mut found = if indexes.is_empty() { Vec::new() } else { self.backend.pick(stream, indexes).await? };
        if let Some(archive) = self.archive_of(stream) {
            archive.fill(indexes, &mut found).await?;
        }
        Ok(found)
    }

    pub async fn holds(&self, stream: Stream, position: Position) -> Result<bool, Error> {
        if position == Position::START {
            return Ok(true);
        }
        Ok(self.pick(stream, &[position.index]).await?.into_iter().flatten().any(|entry| entry.position == position))
    }

    /// Follows a stream after a position, or with `None` from the oldest entry that it still has.
    pub fn reader(&self, stream: Stream, after: Option<Position>) -> Reader {
        Reader::new(self.clone(), self.backend.clone().tail(stream), stream, after)
    }

    /// Drops the entries before `keep_from`, but never the last one, or a sighting that waits for the archive.
    pub async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error> {
        let most = match self.archive().filter(|_| stream == Stream::Sightings) {
            Some(archive) => archive.sightings_copied().await?,
            None => u64::MAX,
        };
        self.backend.trim(stream, keep_from.min(most).min(self.head(stream).await?.index)).await
    }

    /// Keys are stored under the prefix `rimba:`.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.backend.get(&format!("rimba:{key}")).await
    }

    pub async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        self.backend.put(&format!("rimba:{key}"), value).await
    }

    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        self.backend.delete(&format!("rimba:{key}")).await
    }

    /// Sets the key if it still has the value `old`, and says whether it did.
    pub async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error> {
        self.backend.swap(&format!("rimba:{key}"), old, new).await
    }

    /// Takes or renews a lease unless another holds it, and says whether `holder` has it now.
    pub async fn lease(&self, name: &str, holder: &str, ttl: Duration) -> Result<bool, Error> {
        self.backend.lease(&format!("rimba:lease:{name}"), holder, ttl).await
    }

    pub async fn release(&self, name: &str, holder: &str) -> Result<(), Error> {
        self.lease(name, holder, Duration::ZERO).await.map(drop)
    }

    /// The store's settings that could lose entries, in words.
    pub async fn warnings(&self) -> Result<Vec<String>, Error> {
        self.backend.warnings().await
    }

    /// Redis's used and greatest memory in bytes, the latter 0 if it has no limit.
    pub async fn memory(&self) -> Result<Option<(u64, u64)>, Error> {
        self.backend.memory().await
    }
}
