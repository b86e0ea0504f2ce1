//! Internal to RIMBA, with no stable API: the service that makes calls and resolves them.
//!
//! Every replica folds both streams into its [`state`] and answers bots from it. The one that
//! holds the lease also decides what the ledger gets next, archives it, and talks to Walrus.

mod api;
mod archiver;
mod fold;
mod metrics;
mod recall_queue;
mod state;
pub mod walrus;

use std::sync::Arc;

use futures::future::OptionFuture;
use rimba_api::v1::naturalist_service_server::SERVICE_NAME;
use rimba_runtime::{Context, Service, replica::lease};

pub use crate::fold::{SNAPSHOT_LAYOUT, snapshots};
use crate::{archiver::Archiver, state::Replica, walrus::WalrusWorker};

/// Fails on Walrus credentials that cannot be right.
pub fn service(context: &Context) -> anyhow::Result<Service> {
    let client = walrus::client(&context.config, &context.secrets)?;
    let (replica, recall_queue) =
        Replica::new(context, context.config.rules_for(client.is_some())?, context.config.model.starter()?);
    let replica = Arc::new(replica);
    let worker = client.map(|client| WalrusWorker::new(&replica, client, recall_queue));
    let (leading, compete) = lease::compete(context, "naturalist");
    let methods = api::methods(&replica);
    let feed = replica.feed.clone();
    let task = async move {
        let shutdown = replica.context.shutdown.clone();
        let mut archiver = Archiver::new(&replica.context, &replica.needs_repair);
        let work = async {
            let _stop_on_failure = shutdown.clone().drop_guard();
            tokio::select! {
                biased;
                () = shutdown.cancelled() => None,
                error = fold::run(replica.clone(), leading.clone(), worker) => Some(error),
                Some(()) = OptionFuture::from(archiver.as_mut().map(|archiver| archiver.run(leading.clone()))) => None,
            }
        };
        let (ended, ()) = tokio::join!(work, compete);
        if let Some(archiver) = archiver.filter(|_| ended.is_none()) {
            archiver.finish().await;
        }
        ended.map_or(Ok(()), |error| Err(error.into()))
    };
    Ok(Service { grpc: Some(SERVICE_NAME), methods, feed: Some(feed), ..Service::new(task) })
}
