//! The two streams and the few keys beside them, whichever store holds them.

use std::{fmt, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Entry, Error, Position, Reader, embedded::Embedded, redis::Redis};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Sightings,
    Rounds,
}

impl Stream {
    pub const ALL: [Self; 2] = [Self::Sightings, Self::Rounds];

    pub fn key(self) -> &'static str {
        ["rimba:sightings", "rimba:rounds"][self as usize]
    }
}

impl fmt::Display for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Appended {
    /// The entries are in the stream, and this is the last one's position.
    Written(Position),
    /// Nothing was written, because the stream ends here instead.
    Conflict(Position),
}

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    async fn last(&self, stream: Stream) -> Result<Option<Entry>, Error>;
    /// Writes all of the entries if the stream ends at `after`, and otherwise says where it ends.
    /// Fails with [`Error::Diverged`] unless the sightings hold `input`.
    async fn append(
        &self,
        stream: Stream,
        after: Position,
        entries: &[Entry],
        input: Position,
    ) -> Result<Option<Position>, Error>;
    async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error>;
    async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error>;
    fn tail(self: Arc<Self>, stream: Stream) -> Box<dyn Tail>;
    async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error>;
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error>;
    async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error>;
    async fn delete(&self, key: &str) -> Result<(), Error>;
    async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error>;
    /// A zero `ttl` gives the lease up.
    async fn lease(&self, key: &str, holder: &str, ttl: Duration) -> Result<bool, Error>;
    async fn warnings(&self) -> Result<Vec<String>, Error>;
    async fn memory(&self) -> Result<Option<(u64, u64)>, Error>;
}

#[async_trait]
pub(crate) trait Tail: Send + Sync {
    /// Like [`Backend::read`], but waits up to `wait` for an entry.
    async fn read(&mut self, after: u64, limit: usize, wait: Duration) -> Result<Vec<Entry>, Error>;
}

#[derive(Clone)]
pub struct Store(Arc<dyn Backend>);

impl Store {
    /// Connects when first used, and again after any failure. The password overrides the URL's.
    pub fn redis(url: &str, password: Option<&str>) -> Result<Self, Error> {
        Ok(Self(Arc::new(Redis::new(url, password)?)))
    }

    /// Opens or creates the embedded store in a folder. Other processes may open it at once.
    pub fn embedded(folder: &Path) -> Result<Self, Error> {
        Ok(Self(Arc::new(Embedded::open(folder)?)))
    }

    /// Whether a folder holds an embedded store.
    pub fn exists_in(folder: &Path) -> bool {
        folder.join(crate::embedded::FILE).exists()
    }

    /// An embedded store that ends with the process.
    pub fn temporary() -> Result<Self, Error> {
        Ok(Self(Arc::new(Embedded::temporary()?)))
    }

    pub async fn last(&self, stream: Stream) -> Result<Option<Entry>, Error> {
        self.0.last(stream).await
    }

    /// Where the stream ends.
    pub async fn head(&self, stream: Stream) -> Result<Position, Error> {
        Ok(self.last(stream).await?.map_or(Position::START, |entry| entry.position))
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
        self.append_if(stream, after, entries, Position::START).await
    }

    /// Appends ledger entries that were decided from the sightings up to `input`, unless the store
    /// has lost that: they would then rest on an entry that nobody can read again.
    pub async fn append_decided(&self, after: Position, entries: &[Entry], input: Position) -> Result<Appended, Error> {
        self.append_if(Stream::Rounds, after, entries, input).await
    }

    async fn append_if(
        &self,
        stream: Stream,
        after: Position,
        entries: &[Entry],
        input: Position,
    ) -> Result<Appended, Error> {
        let end = entries.last().map_or(after, |entry| entry.position);
        Ok(match self.0.append(stream, after, entries, input).await? {
            Some(head) if head != end => Appended::Conflict(head),
            _ => Appended::Written(end),
        })
    }

    /// Up to `limit` entries after the one numbered `after`, with their hashes unchecked.
    pub async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        self.0.read(stream, after, limit).await
    }

    /// The entries with these numbers, in one round trip.
    pub async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error> {
        if indexes.is_empty() { Ok(Vec::new()) } else { self.0.pick(stream, indexes).await }
    }

    pub async fn holds(&self, stream: Stream, position: Position) -> Result<bool, Error> {
        if position == Position::START {
            return Ok(true);
        }
        Ok(self.pick(stream, &[position.index]).await?.into_iter().flatten().any(|entry| entry.position == position))
    }

    /// Follows a stream after a position, or with `None` from the oldest entry that it still has.
    pub fn reader(&self, stream: Stream, after: Option<Position>) -> Reader {
        Reader::new(self.clone(), self.0.clone().tail(stream), stream, after)
    }

    /// Drops the entries before `keep_from`, but never the last one.
    pub async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error> {
        let head = self.head(stream).await?;
        self.0.trim(stream, keep_from.min(head.index)).await
    }

    /// Keys are stored under the prefix `rimba:`.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.0.get(&format!("rimba:{key}")).await
    }

    pub async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        self.0.put(&format!("rimba:{key}"), value).await
    }

    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        self.0.delete(&format!("rimba:{key}")).await
    }

    /// Sets the key if it still has the value `old`, and says whether it did.
    pub async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error> {
        self.0.swap(&format!("rimba:{key}"), old, new).await
    }

    /// Takes or renews a lease unless another holds it, and says whether `holder` has it now.
    pub async fn lease(&self, name: &str, holder: &str, ttl: Duration) -> Result<bool, Error> {
        self.0.lease(&format!("rimba:lease:{name}"), holder, ttl).await
    }

    pub async fn release(&self, name: &str, holder: &str) -> Result<(), Error> {
        self.lease(name, holder, Duration::ZERO).await.map(drop)
    }

    /// The store's settings that could lose entries, in words.
    pub async fn warnings(&self) -> Result<Vec<String>, Error> {
        self.0.warnings().await
    }

    /// Redis's used and greatest memory in bytes, the latter 0 if it has no limit.
    pub async fn memory(&self) -> Result<Option<(u64, u64)>, Error> {
        self.0.memory().await
    }
}
