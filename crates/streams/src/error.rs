//! What can go wrong with a store, sorted by what the caller should do about it.

use crate::{Position, Stream};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The store is away, loading or full. Wait and try again.
    #[error("{0}")]
    Unavailable(String),
    /// The stream lost its tail, or was trimmed past the reader. Forget what was read and rebuild.
    #[error("{stream} no longer holds entry {} as it was read", position.index)]
    Diverged { stream: Stream, position: Position },
    /// Trying again will not help, and skipping the entry would bend the scores.
    #[error("entry {index}-0 of {stream} cannot be read: {cause}")]
    Damaged { stream: Stream, index: u64, cause: String },
    /// The store's settings or format are wrong.
    #[error("{0}")]
    Refused(String),
}
