#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod builder;
mod client;
pub mod cost;
mod credentials;
mod deployment;
mod error;
mod job;
pub mod limits;
mod namespace;
mod recall;
mod refusal;
mod remember;
mod remote_text;
#[cfg(test)]
mod sdk_vectors;
mod session;
mod signature;
mod transport;

pub use builder::ClientBuilder;
pub use client::Client;
pub use credentials::Credentials;
pub use deployment::{Deployment, Health, Writes};
pub use error::Error;
pub use job::{JobState, JobStatus};
pub use namespace::{Restored, Stats};
pub use recall::{Hit, Recall, RecallRequest, ScoringWeights};
pub use remote_text::RemoteText;

/// The hosted relayer for Sui mainnet. An account works on one deployment only.
pub const MAINNET_URL: &str = "https://relayer.memory.walrus.xyz";
