//! `rimba watch`, which prints each event, and posts it to a webhook if it has one.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use rimba_api::{
    FollowError,
    v1::{SubscribeCallsRequest, subscribe_calls_response::Event},
};

use super::{Server, filters::Filters, refusal, sieve::Sieve, webhook::WebhookFlags};
use crate::show;

#[derive(Args)]
pub struct Watch {
    /// Start after this cursor; 0 is the start of the ledger. Without it, calls that a new server
    /// makes from the chain's past are skipped [default: now]
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Keep the cursor in this file, and go on from it. It beats --after
    #[arg(long, value_name = "FILE")]
    cursor_file: Option<PathBuf>,
    /// At most one call for each sender in this much checkpoint time, such as 10m. With --cursor-file, it outlasts a restart
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    cooldown: Option<Duration>,
    /// Leave out resolutions. --min-hub-chance does too, since a resolution says only whether the sender moved
    #[arg(long)]
    calls_only: bool,
    /// Stop after this many calls and resolutions
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Print each message, heartbeats too, as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    webhook: WebhookFlags,
    #[command(flatten)]
    filters: Filters,
}

impl Watch {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut webhook = self.webhook.open()?;
        // An alert that starts before its server waits for it. A person at a terminal is told at once.
        let is_unattended = webhook.is_some() || self.cursor_file.is_some();
        let client = if is_unattended { self.server.patient_naturalist()? } else { self.server.naturalist().await? };
        let history = self.after.is_some();
        let request = SubscribeCallsRequest { after_cursor: self.after.unwrap_or_default(), ..self.filters.into() };
        let calls_only = self.calls_only || request.min_hub_chance.is_some();
        let focus = show::Focus::new(&request);
        let mut events = rimba_api::follow(client, request)
            .on_retry(|status, pause| eprintln!("{}; resuming in {pause:.1?}", refusal(status.clone())));
        if let Some(file) = &self.cursor_file {
            events = events.cursor_file(file)?;
        }
        let mut sieve = Sieve::open(history, calls_only, self.cooldown, self.cursor_file.as_deref())?;
        let (mut left, mut advice) = (self.count.unwrap_or(u64::MAX), show::PriceAdvice::default());
        while left > 0 {
            let message = events.next().await.map_err(|error| match error {
                FollowError::Refused(status) => refusal(status),
                FollowError::CursorLost(..) => anyhow::anyhow!("OUT_OF_RANGE: {error}"),
                error => error.into(),
            })?;
            if let Some(Event::Heartbeat(beat)) = &message.event {
                show::warn(&beat.warning);
            }
            if !sieve.passes(&message)? {
                continue;
            }
            show::call_of(&message).into_iter().for_each(|call| advice.give(call));
            let line = show::event(&message, &focus);
            if let Some(webhook) = webhook.as_mut().filter(|_| line.is_some()) {
                webhook.deliver(&message, &focus).await?;
            }
            left -= u64::from(show::call_of(&message).is_some());
            if self.json {
                show::say(serde_json::to_string(&message)?)?;
            } else if let Some(line) = line {
                show::say(line)?;
            }
        }
        Ok(events.save()?)
    }
}
