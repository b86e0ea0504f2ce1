//! Follows a stream for as long as a service runs, waiting out the store's absences.

use std::time::Duration;

use futures::Stream as AsyncStream;
use rimba_streams::{Entry, Error, Position, Store, Stream};

const RETRY: Duration = Duration::from_millis(200);
/// An outage is logged when it starts, and then about every half minute.
const RETRIES_PER_WARNING: u32 = 150;

/// Repeats a store operation until the store answers it. Only [`Error::Unavailable`] is retried.
pub async fn patiently<T, F: Future<Output = Result<T, Error>>>(mut operation: impl FnMut() -> F) -> Result<T, Error> {
    let mut outage = Outage::default();
    loop {
        match operation().await {
            Err(Error::Unavailable(cause)) => outage.wait(&cause).await,
            result => return result,
        }
    }
}

/// The batches of entries after a position, or with `None` from the oldest one kept. An empty
/// batch means a second without news. It ends after [`Error::Diverged`] or [`Error::Damaged`],
/// and polling it in `select!` loses nothing.
pub fn batches(
    store: &Store,
    stream: Stream,
    after: Option<Position>,
) -> impl AsyncStream<Item = Result<Vec<Entry>, Error>> + Send + use<> {
    let mut reader = store.reader(stream, after);
    async_stream::try_stream! {
        let mut outage = Outage::default();
        loop {
            match reader.next().await {
                Err(Error::Unavailable(cause)) => outage.wait(&cause).await,
                batch => {
                    outage = Outage::default();
                    yield batch?;
                }
            }
        }
    }
}

#[derive(Default)]
struct Outage {
    tries: u32,
}

impl Outage {
    async fn wait(&mut self, cause: &str) {
        if self.tries.is_multiple_of(RETRIES_PER_WARNING) {
            tracing::warn!("waiting for the store: {cause}");
        }
        self.tries = self.tries.wrapping_add(1);
        tokio::time::sleep(RETRY).await;
    }
}
