//! Follows a stream, checking that each entry continues the chain of hashes.

use std::time::Duration;

use crate::{Entry, Error, Position, Store, Stream, backend::Tail};

const BATCH: usize = 1_000;
const WAIT: Duration = Duration::from_secs(1);

pub struct Reader {
    store: Store,
    tail: Box<dyn Tail>,
    stream: Stream,
    position: Option<Position>,
}

impl Reader {
    pub(crate) fn new(store: Store, tail: Box<dyn Tail>, stream: Stream, position: Option<Position>) -> Self {
        Self { store, tail, stream, position }
    }

    /// That of the last entry returned.
    pub fn position(&self) -> Position {
        self.position.unwrap_or(Position::START)
    }

    /// The next entries. It waits a second for some, and then returns none.
    pub async fn next(&mut self) -> Result<Vec<Entry>, Error> {
        let after = self.position().index;
        let stored = self.tail.read(after, BATCH, WAIT);
        let entries = match self.store.archive_of(self.stream) {
            Some(archive) => archive.read(after, BATCH, stored).await?,
            None => stored.await?,
        };
        if entries.is_empty() {
            // A store that lost its tail is just as silent as one with no news.
            self.check().await?;
        }
        self.accept(entries).await
    }

    /// The next entries that are there already. None means the end of the stream.
    pub async fn next_stored(&mut self) -> Result<Vec<Entry>, Error> {
        let entries = self.store.read(self.stream, self.position().index, BATCH).await?;
        self.accept(entries).await
    }

    async fn check(&self) -> Result<(), Error> {
        let (stream, position) = (self.stream, self.position());
        if self.store.holds(stream, position).await? { Ok(()) } else { Err(Error::Diverged { stream, position }) }
    }

    async fn accept(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>, Error> {
        let mut position = self.position;
        for entry in &entries {
            let previous = position.or((entry.position.index == 1).then_some(Position::START));
            if let Some(previous) = previous.filter(|previous| !entry.follows(*previous)) {
                if position == self.position {
                    self.check().await?;
                }
                let cause = match entry.position.index - previous.index {
                    1 => "its hash does not follow from the entry before it, so one of them was changed",
                    _ if self.stream == Stream::Rounds && previous.index == 0 => {
                        "it is missing. If it was archived, set archive.url"
                    }
                    _ => "it is missing",
                };
                return Err(Error::Damaged { stream: self.stream, index: previous.index + 1, cause: cause.into() });
            }
            position = Some(entry.position);
        }
        self.position = position;
        Ok(entries)
    }
}
