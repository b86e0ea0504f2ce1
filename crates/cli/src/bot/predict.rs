//! `rimba predict`.

use clap::Args;
use rimba_api::v1::PredictRequest;

use super::{Server, refusal};
use crate::show;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Predict {
    /// A sighting's transaction digest, for its frozen call
    #[arg(long, group = "subject", conflicts_with = "amount")]
    digest: Option<String>,
    /// A wallet. Alone it gives the call of its newest open round
    #[arg(long, value_name = "ADDRESS", group = "subject")]
    sender: Option<String>,
    /// In whole coins, for the forecast if the sender made that transfer next
    #[arg(long, allow_hyphen_values = true)]
    amount: Option<String>,
    /// A watched coin's symbol or type [default: SUI]
    #[arg(long, requires = "amount")]
    coin: Option<String>,
    /// Whom it would go to; repeat it for several
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',', requires = "amount")]
    recipient: Vec<String>,
    /// Open a round for that transfer, which the chain will grade
    #[arg(long, requires = "amount")]
    track: bool,
    /// Makes --track safe to repeat [default: a random one]
    #[arg(long, value_name = "ID", requires = "track")]
    request_id: Option<String>,
    /// Print the response as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Predict {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut client = self.server.naturalist().await?;
        let mut request = PredictRequest {
            transaction_digest: self.digest.unwrap_or_default(),
            sender: self.sender.unwrap_or_default(),
            recipients: self.recipient,
            track: self.track,
            request_id: self.request_id.unwrap_or_else(|| format!("{:032x}", rand::random::<u128>())),
            ..Default::default()
        };
        if let Some(amount) = self.amount {
            request.coin_type = self.coin.unwrap_or_else(|| "SUI".into());
            request.amount = amount;
        }
        let response = client.predict(request).await.map_err(refusal)?.into_inner();
        if self.json {
            return show::json(&response);
        }
        show::say(show::call(&response.call.unwrap_or_default(), None, response.chain))
    }
}
