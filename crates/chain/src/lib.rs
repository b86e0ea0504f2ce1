//! Internal to RIMBA, with no stable API: the Sui client, over `sui.rpc.v2`.
//!
//! `sui_rpc::Client::stream_checkpoints` is not used. It repairs gaps only through a List call that
//! a node need not offer, retries without limit, and knows of no second endpoint.
//! The client's tests over real sockets are beside the stand-in node, in `rimba-sim`.

mod client;
mod decode;
mod endpoint;
mod error;
mod list;
mod mask;
mod proxy;

pub use client::{Client, Limits, ServiceInfo, Streamed, Subscription};
pub use decode::{Decoder, Transaction, Undecodable};
pub use endpoint::{Endpoint, InvalidEndpoint};
pub use error::Error;
pub use list::{CHECKPOINTS_PER_PAGE, Cursor, Page, PageEnd};
pub use proxy::is_loopback;
