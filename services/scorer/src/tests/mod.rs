//! The scorer behind real ports, on ledgers that core's naturalist wrote to an embedded store.

mod data_file;
mod following;
mod http;
mod ledger;
mod lists;
mod scores;

use std::time::Duration;

use rimba_api::v1::{self as pb, scorer_service_client::ScorerServiceClient};
use rimba_runtime::{
    Config, Context, Secrets,
    server::{Ports, serve},
};
use rimba_streams::{Store, Stream};
use tokio::task::JoinHandle;
use tonic::transport::Channel;

use self::ledger::Ledger;

struct Running {
    context: Context,
    grpc: ScorerServiceClient<Channel>,
    url: String,
    task: JoinHandle<anyhow::Result<()>>,
}

fn context(store: &Store, settings: &str) -> Context {
    let config = Config::from_toml(&format!("listen = '127.0.0.1:0'\nhttp_listen = '127.0.0.1:0'\n{settings}"));
    Context::new(config.unwrap(), Secrets::default(), store.clone()).unwrap()
}

impl Running {
    async fn on(ledger: &mut Ledger) -> Self {
        ledger.flush().await;
        Self::start(context(&ledger.store, "")).await
    }

    async fn start(context: Context) -> Self {
        let ports = Ports::bind(&context.config).unwrap();
        let channel = Channel::from_shared(format!("http://{}", ports.grpc())).unwrap().connect_lazy();
        let url = format!("http://{}", ports.http());
        let (service, served) = (crate::service(&context), context.clone());
        let task = tokio::spawn(async move { serve(&served, ports, vec![service]).await });
        Self { context, grpc: ScorerServiceClient::new(channel), url, task }
    }

    /// Waits until the scorer's head is the store's.
    async fn settle(&mut self) -> pb::GetStatusResponse {
        let head = self.context.store.head(Stream::Rounds).await.unwrap().to_string();
        until(async || {
            let status = self.grpc.get_status(pb::GetStatusRequest {}).await.ok()?.into_inner();
            (status.ledger_head == head).then_some(status)
        })
        .await
    }

    async fn scorecard(&mut self, request: pb::GetScorecardRequest) -> pb::GetScorecardResponse {
        pb::GetScorecardResponse { chain: None, ..self.grpc.get_scorecard(request).await.unwrap().into_inner() }
    }

    async fn get(&self, path: &str) -> reqwest::Response {
        #[allow(deprecated, reason = "reqwest needs a provider even for plain HTTP, and ring is the one built")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        client.get(format!("{}{path}", self.url)).send().await.unwrap()
    }
}

async fn until<T>(mut condition: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            match condition().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(60), poll).await.expect("the condition never held")
}

fn row<'a>(rows: &'a [pb::ScoreRow], day: &str, subset: &str, forecaster: &str) -> &'a pb::ScoreRow {
    rows.iter().find(|row| row.day == day && row.subset == subset && row.forecaster == forecaster).unwrap()
}
