//! The rules with no live chain: checking a ledger, forecasting recorded rounds again, and fitting a starter.

mod audit;
pub mod backtest;
mod csv_round;
pub mod fit;
pub mod grading;
mod runner;

pub use audit::{Audit, Breach};
pub use backtest::Backtest;
pub use csv_round::{CsvClock, CsvRound, Exact};
pub use runner::Runner;
