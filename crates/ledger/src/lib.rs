//! Internal to RIMBA, with no stable API: the edge between the rules' types and protobuf.
//!
//! It encodes the entries of both streams, follows them, and keeps snapshots of what was folded from them.

pub mod codec;
pub mod follow;
pub mod lookup;
pub mod snapshot;
pub mod throttle;

pub use codec::{InputEntry, LedgerEntry, Progress};
