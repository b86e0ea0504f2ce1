//! Follows a stream for as long as a service runs, waiting out the store's absences.

use std::time::Duration;

use futures::Stream as AsyncStream;
use rimba_streams::{Entry, Error, Position, Store, Stream};

use crate::throttle::Throttle;

const RETRY: Duration = Duration::from_millis(200);

/// Repeats a store operation until the store answers it. Only [`Error::Unavailable`] is retried.
pub async fn patiently<T, F: Future<Output = Result<T, Error>>>(mut operation: impl FnMut() -> F) -> Result<T, Error> {
    let mut complaints = Throttle::for_warnings();
    loop {
        match operation().await {
            Err(Error::Unavailable(cause)) => wait(&mut complaints, &cause).await,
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
        let mut complaints = Throttle::for_warnings();
        loop {
            match reader.next().await {
                Err(Error::Unavailable(cause)) => wait(&mut complaints, &cause).await,
                batch => {
                    complaints.reset();
                    yield batch?;
                }
            }
        }
    }
}

async fn wait(complaints: &mut Throttle, cause: &str) {
    complain(complaints, cause);
    tokio::time::sleep(RETRY).await;
}

pub fn complain(complaints: &mut Throttle, cause: &str) {
    complaints.warn(format_args!("waiting for the store: {cause}"));
}
