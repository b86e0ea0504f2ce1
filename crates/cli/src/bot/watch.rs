//! `rimba watch`, which prints each event, and posts it to a webhook if it has one.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    time::Duration,
};

use clap::Args;
use rimba_api::{
    FollowError,
    v1::{Call, SubscribeCallsRequest, SubscribeCallsResponse, subscribe_calls_response::Event},
};

use super::{Server, filters::Filters, refusal, webhook::WebhookFlags};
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
    /// At most one call for each sender in this much checkpoint time, such as 10m. A restart forgets it
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    cooldown: Option<Duration>,
    /// Leave out resolutions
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
        let webhook = self.webhook.open()?;
        // An alert that starts before its server waits for it. A person at a terminal is told at once.
        let is_unattended = webhook.is_some() || self.cursor_file.is_some();
        let client = if is_unattended { self.server.patient_naturalist()? } else { self.server.naturalist().await? };
        let mut sieve = Sieve {
            history: self.after.is_some(),
            calls_only: self.calls_only,
            cooldown: self.cooldown,
            ..Sieve::default()
        };
        let request = SubscribeCallsRequest { after_cursor: self.after.unwrap_or_default(), ..self.filters.into() };
        let mut events = rimba_api::follow(client, request)
            .on_retry(|status, pause| eprintln!("{}; resuming in {pause:.1?}", refusal(status.clone())));
        if let Some(file) = self.cursor_file {
            events = events.cursor_file(file)?;
        }
        let (mut left, mut advice) = (self.count.unwrap_or(u64::MAX), show::PriceAdvice::default());
        while left > 0 {
            let message = events.next().await.map_err(|error| match error {
                FollowError::Refused(status) => refusal(status),
                FollowError::CursorLost(..) => anyhow::anyhow!("OUT_OF_RANGE: {error}"),
                error => error.into(),
            })?;
            if !sieve.passes(&message) {
                continue;
            }
            show::call_of(&message).into_iter().for_each(|call| advice.give(call));
            let line = show::event(&message);
            if let Some(webhook) = webhook.as_ref().filter(|_| line.is_some()) {
                webhook.deliver(&message).await?;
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

/// What the server's filters leave to the client. A restart forgets the cooldowns.
#[derive(Default)]
struct Sieve {
    history: bool,
    calls_only: bool,
    cooldown: Option<Duration>,
    /// The second at which each sender's cooldown ends.
    cooling: HashMap<String, i64>,
    /// The rounds whose calls were held back, and whose resolutions are therefore no news.
    held_back: HashSet<String>,
}

impl Sieve {
    fn passes(&mut self, message: &SubscribeCallsResponse) -> bool {
        let Some(call) = show::call_of(message) else { return true };
        match message.event {
            _ if call.from_history && !self.history => false,
            Some(Event::Resolution(_)) => !self.held_back.remove(&call.round_id) && !self.calls_only,
            _ => self.has_cooled(call),
        }
    }

    fn has_cooled(&mut self, call: &Call) -> bool {
        let Some((cooldown, transfer)) = self.cooldown.zip(call.transfer.as_ref()) else { return true };
        let now = transfer.checkpoint_time.unwrap_or_default().seconds;
        self.cooling.retain(|_, until| *until > now);
        if self.cooling.contains_key(&transfer.sender) {
            self.held_back.insert(call.round_id.clone());
            return false;
        }
        self.cooling.insert(transfer.sender.clone(), now.saturating_add_unsigned(cooldown.as_secs()));
        true
    }
}
