//! Types and gRPC clients for RIMBA, generated from `proto/`, whose comments are the reference.
//!
//! ```no_run
//! use rimba_api::v1::{PredictRequest, naturalist_service_client::NaturalistServiceClient};
//!
//! # async fn predict() -> Result<(), Box<dyn std::error::Error>> {
//! let mut naturalist = NaturalistServiceClient::connect("http://127.0.0.1:50051").await?;
//! let request = PredictRequest {
//!     sender: "0xa11ce".into(),
//!     coin_type: "SUI".into(),
//!     amount_raw: "500000000000".into(),
//!     ..Default::default()
//! };
//! let call = naturalist.predict(request).await?.into_inner().call.unwrap_or_default();
//! println!("{} moves again with probability {:.2}", call.species, call.probability);
//! # Ok(())
//! # }
//! ```
//!
//! [`follow`] subscribes to calls, and resumes by itself.
//!
//! Later releases add fields, events, enum values and methods, as protobuf allows. Build messages
//! with `..Default::default()`, and give each `match` a `_` arm.
//!
//! Features: `json` adds proto JSON through serde, and `server` the server traits.

mod follow;

pub use follow::{Follow, FollowError, follow, replace_file};
pub use pbjson_types::{Duration, Timestamp};
pub use prost;
pub use tonic;

/// The package `rimba.v1`.
#[allow(clippy::all, reason = "generated")]
pub mod v1 {
    include!(concat!(env!("OUT_DIR"), "/rimba.v1.rs"));
    #[cfg(feature = "json")]
    include!(concat!(env!("OUT_DIR"), "/rimba.v1.serde.rs"));
}

/// The encoded `FileDescriptorSet` of the API, for gRPC reflection.
#[cfg(feature = "server")]
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
