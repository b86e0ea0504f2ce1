//! Internal to RIMBA, with no stable API: append-only streams, on Redis or on an embedded store,
//! with an archive behind them.
//!
//! There is one way to write: append these entries if the stream still ends where I last saw it.
//! Replicas, retries and restarts therefore cannot write twice.

mod archive;
mod backend;
mod embedded;
mod error;
mod position;
mod reader;
mod redis;
mod store;
mod stream;

pub use archive::{Archive, CREDITS, Standing, TakenOver};
pub use error::Error;
pub use position::{Entry, Position};
pub use reader::Reader;
pub use store::{Appended, Store};
pub use stream::Stream;
