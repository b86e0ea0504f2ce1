//! The commands that are clients of a running service, and their connection to it.

mod chat;
mod filters;
mod lookups;
mod predict;
mod resolve;
mod sieve;
mod watch;
mod webhook;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow};
use clap::Args;
use rimba_api::v1::{naturalist_service_client::NaturalistServiceClient, scorer_service_client::ScorerServiceClient};
use rimba_runtime::server::failure::code_name;
use tonic::{
    Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint},
};

pub use self::{
    filters::{Filters, Period},
    lookups::{Flows, Rounds, Trace, Wallet},
    predict::Predict,
    resolve::Resolve,
    watch::Watch,
};

pub const DEFAULT_SERVER: &str = "http://127.0.0.1:50051";

type Keyed = InterceptedService<Channel, Key>;

#[derive(Args)]
pub struct Server {
    /// The service's gRPC address. Its key comes from RIMBA_API_KEY
    #[arg(long, value_name = "URL", env = "RIMBA_SERVER", default_value = DEFAULT_SERVER)]
    server: String,
    /// A PEM certificate to trust, for an https:// server that the system does not
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Key(Option<AsciiMetadataValue>);

impl Key {
    fn from_env() -> anyhow::Result<Self> {
        let key = std::env::var("RIMBA_API_KEY").ok().filter(|key| !key.trim().is_empty());
        key.map(|key| format!("Bearer {}", key.trim()).parse())
            .transpose()
            .map(Self)
            .context("RIMBA_API_KEY is not plain ASCII")
    }
}

impl Interceptor for Key {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(key) = &self.0 {
            request.metadata_mut().insert("authorization", key.clone());
        }
        Ok(request)
    }
}

impl Server {
    pub async fn naturalist(&self) -> anyhow::Result<NaturalistServiceClient<Keyed>> {
        Ok(NaturalistServiceClient::new(self.connect().await?))
    }

    /// For a command that waits for a server which is not there yet.
    fn patient_naturalist(&self) -> anyhow::Result<NaturalistServiceClient<Keyed>> {
        Ok(NaturalistServiceClient::new(InterceptedService::new(self.endpoint()?.connect_lazy(), Key::from_env()?)))
    }

    pub async fn scorer(&self) -> anyhow::Result<ScorerServiceClient<Keyed>> {
        // A scorecard has rows for every day since the ledger began.
        Ok(ScorerServiceClient::new(self.connect().await?).max_decoding_message_size(256 << 20))
    }

    fn endpoint(&self) -> anyhow::Result<Endpoint> {
        let url = if self.server.contains("://") { self.server.clone() } else { format!("http://{}", self.server) };
        let endpoint = Endpoint::from_shared(url.clone()).with_context(|| format!("--server {url:?} is not a URL"))?;
        let mut endpoint =
            endpoint.connect_timeout(Duration::from_secs(5)).http2_keep_alive_interval(Duration::from_secs(20));
        if url.starts_with("https://") {
            endpoint = endpoint.tls_config(match &self.ca_file {
                Some(file) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(
                    std::fs::read(file).with_context(|| format!("--ca-file {}", file.display()))?,
                )),
                None => ClientTlsConfig::new().with_native_roots(),
            })?;
        }
        Ok(endpoint)
    }

    async fn connect(&self) -> anyhow::Result<Keyed> {
        let (url, key) = (&self.server, Key::from_env()?);
        let channel = self.endpoint()?.connect().await.map_err(|error| {
            anyhow!(
                "cannot reach RIMBA at {url}: {}. Start it with `rimba up`, or name it with --server",
                anyhow!(error).root_cause()
            )
        })?;
        Ok(InterceptedService::new(channel, key))
    }
}

/// A refusal as its code and message, without the rest of the status.
pub fn refusal(status: Status) -> anyhow::Error {
    let hint = match status.code() {
        tonic::Code::Unauthenticated => " (this command takes the key from RIMBA_API_KEY)",
        tonic::Code::Unimplemented if status.message().is_empty() => {
            "this address does not serve that method: `predict`, `resolve` and `watch` need a naturalist, and the others a scorer"
        }
        _ => "",
    };
    anyhow!("{}: {}{hint}", code_name(status.code()), status.message())
}
