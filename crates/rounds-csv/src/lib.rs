//! Internal to RIMBA, with no stable API: reads and writes the rounds CSV, and reads lists of names.
//!
//! A file that went through a spreadsheet gives the same rows. Where it is ambiguous or damaged,
//! nothing is guessed: the error names the row, the column, the value and the fix.

mod addresses;
mod cell;
mod column;
mod date;
mod error;
mod names;
mod read;
mod sheet;
#[cfg(test)]
mod tests;
mod text;
mod write;

pub use addresses::read_addresses;
pub use error::Error;
pub use names::directory;
pub use read::{read, read_file, read_file_to_score};
pub use write::{Writer, write_backtest};

/// The largest file that is read: 1 GiB, which is about a million exported rounds.
pub const MAX_BYTES: u64 = 1 << 30;
