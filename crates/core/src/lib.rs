//! Internal to RIMBA, with no stable API: its rules, with no I/O and no clock.
//!
//! The live service, the backtest and `verify` all run this code, so they cannot disagree.
//! Start reading at [`naturalist`], which turns each checkpoint into the records of the ledger.

pub mod chain;
pub mod chunked;
pub mod forecast;
pub mod memory;
pub mod naturalist;
pub mod offline;
pub mod rounds;
pub mod rules;
pub mod score;
pub mod wallets;

mod invalid;
#[cfg(test)]
mod invariants;

pub use invalid::{Invalid, presentable};

/// Milliseconds: since the Unix epoch for a time, and plain for a span.
pub type Millis = i64;

pub const SECOND: Millis = 1_000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
