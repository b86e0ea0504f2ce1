//! What Redis and the embedded store must each do.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use crate::{Entry, Error, Position, Stream};

/// What an append asks of the sightings, in the same step.
#[derive(Clone, Copy)]
pub(crate) enum Sightings<'a> {
    /// The append fails with [`Error::Diverged`] unless they hold this entry.
    Hold(Position),
    /// They are replaced by these.
    Become(&'a [Entry]),
}

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    async fn last(&self, stream: Stream) -> Result<Option<Entry>, Error>;
    /// Writes all of the entries if the stream ends at `after`, and otherwise says where it ends.
    async fn append(
        &self,
        stream: Stream,
        after: Position,
        entries: &[Entry],
        sightings: Sightings<'_>,
    ) -> Result<Option<Position>, Error>;
    async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error>;
    async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error>;
    fn tail(self: Arc<Self>, stream: Stream) -> Box<dyn Tail>;
    async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error>;
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error>;
    async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error>;
    async fn delete(&self, key: &str) -> Result<(), Error>;
    /// It works on a full Redis too, which could otherwise not be archived and trimmed.
    async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error>;
    /// A zero `ttl` gives the lease up.
    async fn lease(&self, key: &str, holder: &str, ttl: Duration) -> Result<bool, Error>;
    async fn check_writable(&self) -> Result<(), Error>;
    async fn warnings(&self) -> Result<Vec<String>, Error>;
    async fn memory(&self) -> Result<Option<(u64, u64)>, Error>;
}

#[async_trait]
pub(crate) trait Tail: Send + Sync {
    /// Like [`Backend::read`], but waits up to `wait` for an entry.
    async fn read(&mut self, after: u64, limit: usize, wait: Duration) -> Result<Vec<Entry>, Error>;
}
