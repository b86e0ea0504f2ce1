//! Internal to RIMBA, with no stable API: the service that scores rounds and serves the reef page.
//!
//! `follow` reads the ledger into `state`, and `rpc` answers from it. A file's rounds go through
//! the same `report`.

mod cache;
mod export;
mod file_report;
mod filter;
mod follow;
mod metrics;
mod page;
mod replica;
mod report;
mod rpc;
mod state;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rimba_api::v1::scorer_service_server::SERVICE_NAME;
use rimba_runtime::{Context, Service};

pub use self::{
    export::export_csv,
    file_report::score_rows,
    rpc::EXPLORER_URL,
    state::{Fold, SNAPSHOT_LAYOUT},
};
use self::{follow::Follower, replica::Replica, rpc::Scorer};

pub fn service(context: &Context) -> Service {
    let replica = Arc::new(Replica::new(context));
    let scorer = Arc::new(Scorer::new(&context.config, replica.clone()));
    let (follower, shutdown) = (Follower::new(context, replica.clone()), context.shutdown.clone());
    Service {
        task: Box::pin(async move { shutdown.run_until_cancelled(follower.run()).await.unwrap_or(Ok(())) }),
        grpc: Some(SERVICE_NAME),
        methods: scorer.methods(),
        files: page::routes(),
        feed: Some(replica.feed.clone()),
    }
}
