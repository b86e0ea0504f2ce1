//! Internal to RIMBA, with no stable API: what every service needs around its own work.

pub mod access;
pub mod chain_watch;
pub mod clock;
pub mod config;
pub mod feed;
pub mod json;
pub mod lease;
pub mod metrics;
pub mod readiness;
pub mod secrets;
pub mod serve;
pub mod telemetry;
pub mod trace;

mod context;
mod listener;
mod probes;

pub use config::Config;
pub use context::{Context, Service};
pub use secrets::Secrets;

/// The largest request, over gRPC or HTTP, in bytes.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
