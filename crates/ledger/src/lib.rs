//! Internal to RIMBA, with no stable API: the edge between the rules' types and protobuf.
//!
//! It encodes the entries of both streams, follows them, and shows rounds as the API does.

pub mod codec;
pub mod field;
pub mod follow;
pub mod lookup;
pub mod snapshot;
pub mod throttle;
pub mod view;

pub use codec::{InputEntry, LedgerEntry, Progress};
