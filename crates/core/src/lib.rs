//! Internal to RIMBA, with no stable API: its rules, with no I/O and no clock.
//!
//! The live service, the backtest and `verify` all run this code, so they cannot disagree.

pub mod address;
pub mod amount;
pub mod audit;
pub mod backtest;
pub mod baseline;
pub mod blend;
pub mod coin;
pub mod input;
pub mod labels;
pub mod naturalist;
pub mod note;
pub mod notebook;
pub mod outbox;
pub mod probability;
pub mod question;
pub mod record;
pub mod resolver;
pub mod round;
pub mod row;
pub mod rules;
pub mod score;
pub mod species;
pub mod trail;
pub mod transfer;
pub mod vote;
pub mod writer;

mod invalid;
#[cfg(test)]
mod invariants;

pub use invalid::Invalid;

/// Milliseconds: since the Unix epoch for a time, and plain for a span.
pub type Millis = i64;

pub const SECOND: Millis = 1_000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
