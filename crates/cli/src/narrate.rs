//! What `rimba up` tells the person who started it: where it is, what to try, and each round.

use std::net::{Ipv4Addr, SocketAddr};

use futures::StreamExt;
use itertools::Itertools;
use rimba_api::v1::{SubscribeCallsRequest, subscribe_calls_response::Event};
use rimba_runtime::{Context, config::LogFormat, replica::feed::Feed};

use crate::{settings, show};

pub struct Narrator {
    pub feed: Feed,
    pub grpc: SocketAddr,
    pub http: SocketAddr,
    pub demo: bool,
    /// How many calls and resolutions a replay should give.
    pub replay_events: Option<u64>,
    pub temporary: bool,
}

impl Narrator {
    pub async fn run(self, context: &Context) {
        if context.config.log.format == LogFormat::Json {
            return;
        }
        _ = context.readiness.watch().wait_for(|behind| behind.is_empty()).await;
        print(self.banner(context)).await;
        let progress = self.replay_events.map(|events| show::progress("Replaying", events));
        let after_cursor = if progress.is_some() || self.temporary { "0" } else { "" }.into();
        let Ok(mut events) = self.feed.listen(&SubscribeCallsRequest { after_cursor, ..Default::default() }).await
        else {
            return;
        };
        while let Some(Ok(message)) = events.next().await {
            match (&progress, show::event(&message, &Default::default())) {
                (Some(progress), _) if !matches!(message.event, Some(Event::Heartbeat(_))) => {
                    progress.inc(1);
                    if Some(progress.position()) == progress.length() {
                        progress.finish_and_clear();
                        let score = format!("{} score{}", command(), self.server_flag(context));
                        return print(format!("The replay is complete. See its scores with:\n  {score}")).await;
                    }
                }
                (None, Some(line)) if show::call_of(&message).is_none_or(|call| !call.from_history) => {
                    print(line).await
                }
                _ => {}
            }
        }
    }

    fn banner(&self, context: &Context) -> String {
        let (config, secrets) = (&context.config, &context.secrets);
        let chain = match self.replay_events {
            Some(_) => "a REPLAYED chain (development data)".into(),
            None if self.demo => "a SIMULATED chain (no real data)".into(),
            None => rimba_ingest::endpoints(config, secrets).iter().map(|endpoint| endpoint.url()).join(", then "),
        };
        let store = match config.redis_url {
            Some(_) => "Redis".into(),
            None if self.temporary => "temporary; give --data-dir to keep it".into(),
            None => settings::data_dir(config).display().to_string(),
        };
        let coin = config.rules.coins.iter().next();
        let transfer = coin.map(|coin| {
            format!("--coin {} --amount {}", coin.symbol, coin.threshold.div_ceil(coin.unit()).saturating_mul(2))
        });
        format!(
            "RIMBA is up, following {chain}.\n  gRPC    {}\n  reef    {}/\n  store   {store}\n  memory  {}\n\n\
             Try this in another terminal:\n  {} predict --sender 0xa11ce {}{}\n",
            self.grpc,
            url(context, self.http),
            if secrets.walrus.is_some() { "Walrus" } else { "local" },
            command(),
            transfer.unwrap_or_default(),
            self.server_flag(context),
        )
    }

    fn server_flag(&self, context: &Context) -> String {
        let url = url(context, self.grpc);
        if url == crate::bot::DEFAULT_SERVER { String::new() } else { format!(" --server {url}") }
    }
}

fn url(context: &Context, mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("{}://{address}", if context.config.tls.cert_file.is_some() { "https" } else { "http" })
}

/// As it was started, since under `cargo run` no `rimba` is on the PATH.
fn command() -> String {
    std::env::args_os().next().map_or_else(|| "rimba".into(), |name| name.to_string_lossy().into_owned())
}

/// Off the async threads, so that output which nobody reads holds up nothing else.
async fn print(line: String) {
    _ = tokio::task::spawn_blocking(move || show::say(line)).await;
}
