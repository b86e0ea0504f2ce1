//! `rimba resolve`.

use clap::Args;
use rimba_api::v1::ResolveRequest;

use super::{Server, refusal};
use crate::show;

#[derive(Args)]
pub struct Resolve {
    /// A call's round id
    round_id: String,
    /// How long to wait for the outcome, such as 30s or 16m
    #[arg(long, value_name = "DURATION")]
    wait: Option<humantime::Duration>,
    /// Print the response as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Resolve {
    pub async fn run(self) -> anyhow::Result<()> {
        let request = ResolveRequest { round_id: self.round_id, wait: self.wait.map(|wait| (*wait).into()) };
        let response = self.server.naturalist().await?.resolve(request).await.map_err(refusal)?.into_inner();
        if self.json {
            return show::json(&response);
        }
        let round = response.round.unwrap_or_default();
        show::say(show::call(&round.call.clone().unwrap_or_default(), Some(&round), response.chain))
    }
}
