//! The rules with no live chain: checking a ledger, and forecasting recorded rounds again.

mod audit;
pub mod backtest;
mod csv_round;
mod runner;

pub use audit::{Audit, Breach};
pub use backtest::Backtest;
pub use csv_round::{CsvClock, CsvRound};
pub use runner::Runner;
