//! What an operator sees of a running process: its metrics, its log and its traces.

pub mod metrics;
pub mod telemetry;
pub mod trace;
