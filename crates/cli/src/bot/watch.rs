//! `rimba watch`, which resumes from its cursor whenever the stream breaks.

use std::time::Duration;

use clap::Args;
use rimba_api::v1::SubscribeCallsRequest;
use rimba_runtime::backoff::Backoff;
use tonic::Code;

use super::{Server, base_units, refusal};
use crate::show;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Watch {
    /// Start after this cursor; 0 is the start of the ledger [default: now]
    #[arg(long, value_name = "CURSOR", alias = "after-cursor")]
    after: Option<String>,
    /// Only this coin, by symbol or type
    #[arg(long, alias = "coin-type")]
    coin: Option<String>,
    /// Only from this many whole coins
    #[arg(long, value_name = "AMOUNT", requires = "coin")]
    min_amount: Option<String>,
    /// Only this wallet; repeat it for several
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    sender: Vec<String>,
    /// Only calls of at least this probability
    #[arg(long, value_name = "P")]
    min_probability: Option<f64>,
    /// Only calls of at most this probability
    #[arg(long, value_name = "P")]
    max_probability: Option<f64>,
    /// Also rounds that bots asked to have tracked
    #[arg(long)]
    include_tracked: bool,
    /// Stop after this many calls and resolutions
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Print each message, heartbeats too, as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Watch {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut client = self.server.naturalist().await?;
        let mut request = SubscribeCallsRequest {
            after_cursor: self.after.unwrap_or_default(),
            coin_type: self.coin.unwrap_or_default(),
            min_amount_raw: String::new(),
            senders: self.sender,
            min_probability: self.min_probability,
            max_probability: self.max_probability,
            include_tracked: self.include_tracked,
        };
        if let Some(amount) = self.min_amount {
            request.min_amount_raw = base_units(&mut client, &request.coin_type, "--min-amount", &amount).await?;
        }
        let (mut backoff, mut left) = (Backoff::new(FIRST_PAUSE, LONGEST_PAUSE), self.count.unwrap_or(u64::MAX));
        loop {
            let status = match client.subscribe_calls(request.clone()).await.map(tonic::Response::into_inner) {
                Err(status) => status,
                Ok(mut stream) => loop {
                    if left == 0 {
                        return Ok(());
                    }
                    let message = match stream.message().await {
                        Ok(Some(message)) => message,
                        ended => break ended.err().unwrap_or_else(|| tonic::Status::unavailable("the stream ended")),
                    };
                    let line = show::event(&message);
                    left -= u64::from(line.is_some());
                    if self.json {
                        show::say(serde_json::to_string(&message)?)?;
                    } else if let Some(line) = line {
                        show::say(line)?;
                    }
                    request.after_cursor = message.cursor;
                    backoff.reset();
                },
            };
            if !matches!(
                status.code(),
                Code::Unavailable | Code::Unknown | Code::Internal | Code::Cancelled | Code::DeadlineExceeded
            ) {
                return Err(refusal(status));
            }
            let pause = backoff.failed();
            eprintln!("{}; resuming in {pause:.1?}", refusal(status));
            tokio::time::sleep(pause).await;
        }
    }
}
