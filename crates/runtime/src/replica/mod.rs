//! What each copy of a service needs in order to run beside the others: the lease that picks one
//! writer, its own readiness, its view of the chain, and the feed of calls for its subscribers.

pub mod chain_watch;
pub mod feed;
pub mod lease;
pub mod readiness;
