//! Internal to RIMBA, with no stable API: what every service needs around its own work.

pub mod api;
pub mod backoff;
pub mod clock;
pub mod config;
pub mod names;
pub mod observe;
pub mod replica;
pub mod server;

mod context;

pub use config::{Config, secrets::Secrets};
pub use context::{Context, Service};

/// The largest request, over gRPC or HTTP, in bytes.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
