//! Posts events to a URL, one at a time, until each is accepted. The URL is a secret: only its host is shown.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use hmac::{Hmac, Mac};
use reqwest::{Client, Response, StatusCode, Url, header, redirect};
use rimba_api::v1::SubscribeCallsResponse;
use rimba_runtime::backoff::Backoff;
use serde_json::Value;
use sha2::Sha256;

use super::chat::{Chat, Format};

const TIMEOUT: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A receiver that asks for a longer wait is asked again after this.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);

#[derive(Args)]
#[command(next_help_heading = "Alerts")]
pub struct WebhookFlags {
    /// Post each event to this URL, in order and at least once. RIMBA_WEBHOOK_SECRET signs it, by Standard Webhooks
    #[arg(long, value_name = "URL", env = "RIMBA_WEBHOOK_URL", hide_env_values = true)]
    webhook: Option<String>,
    /// What to post: the stream's message, or a chat's text
    #[arg(long, value_enum, default_value_t, requires = "webhook")]
    format: Format,
    /// The Telegram chat, unless the URL has chat_id in its query
    #[arg(long, value_name = "ID", allow_hyphen_values = true, requires = "webhook")]
    chat_id: Option<String>,
    /// The reef page, for a chat's link [default: an explorer for a real chain, else http://127.0.0.1:8080]
    #[arg(long, value_name = "URL", requires = "webhook")]
    page_url: Option<Url>,
}

pub struct Webhook {
    client: Client,
    url: Url,
    key: Option<Hmac<Sha256>>,
    chat: Chat,
}

impl WebhookFlags {
    pub fn open(self) -> anyhow::Result<Option<Webhook>> {
        let Some(url) = self.webhook else { return Ok(None) };
        let url = Url::parse(url.trim()).context("--webhook is not a URL")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "--webhook must start with https:// or http://");
        let chat_id = self.chat_id.or_else(|| Some(url.query_pairs().find(|(name, _)| name == "chat_id")?.1.into()));
        ensure!(self.format != Format::Telegram || chat_id.is_some(), "--format telegram needs --chat-id");
        let secret = std::env::var("RIMBA_WEBHOOK_SECRET").ok().filter(|secret| !secret.trim().is_empty());
        let key = secret.map(|secret| {
            let key = BASE64_STANDARD.decode(secret.trim().trim_start_matches("whsec_")).ok().filter(|key| !key.is_empty());
            key.context("RIMBA_WEBHOOK_SECRET must be whsec_ and then Base64: make one with `echo whsec_$(openssl rand -base64 32)`")
        });
        Ok(Some(Webhook {
            client: Client::builder()
                .redirect(redirect::Policy::none())
                .timeout(TIMEOUT)
                .user_agent(concat!("rimba/", env!("CARGO_PKG_VERSION")))
                .build()?,
            url,
            key: key.transpose()?.map(|key| Hmac::new_from_slice(&key)).transpose()?,
            chat: Chat { format: self.format, chat_id, page: self.page_url },
        }))
    }
}

impl Webhook {
    /// Returns once the receiver has accepted the event. It fails only on a refusal that will not pass.
    pub async fn deliver(&self, message: &SubscribeCallsResponse) -> anyhow::Result<()> {
        // A cursor names one entry of one ledger, so the id outlives retries and restarts.
        let (id, body) = (format!("msg_{}", message.cursor), self.chat.body(message).to_string());
        let (host, mut backoff) = (self.url.host_str().unwrap_or_default(), Backoff::new(FIRST_PAUSE, LONGEST_PAUSE));
        loop {
            let (problem, asked) = match self.post(&id, &body).await {
                Ok(response) if response.status().is_success() => return Ok(()),
                Ok(response) if may_pass(response.status()) => {
                    (format!("answered {}", response.status()), wait_asked(response).await)
                }
                Ok(response) if response.status().is_redirection() => {
                    bail!(
                        "the webhook at {host} answered {}, and no redirect is followed: give the URL that it leads to",
                        response.status()
                    )
                }
                Ok(response) => bail!(
                    "the webhook at {host} refused the event with {}, so trying again would not help. Check the URL, --format and the secret",
                    response.status()
                ),
                Err(error) => {
                    (format!("cannot be reached: {}", anyhow::anyhow!(error.without_url()).root_cause()), None)
                }
            };
            let pause = backoff.failed().max(asked.unwrap_or_default().min(LONGEST_WAIT));
            eprintln!("the webhook at {host} {problem}; trying again in {pause:.1?}");
            tokio::time::sleep(pause).await;
        }
    }

    async fn post(&self, id: &str, body: &str) -> reqwest::Result<Response> {
        let now = chrono::Utc::now().timestamp();
        let mut request = self.client.post(self.url.clone()).header(header::CONTENT_TYPE, "application/json");
        request = request.header("webhook-id", id).header("webhook-timestamp", now);
        if let Some(key) = &self.key {
            let signature = key.clone().chain_update(format!("{id}.{now}.{body}").as_bytes()).finalize().into_bytes();
            request = request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        }
        request.body(body.to_owned()).send().await
    }
}

fn may_pass(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_EARLY | StatusCode::TOO_MANY_REQUESTS)
}

/// The longest of `Retry-After`, in seconds or as a date, and of what Discord and Telegram put in the body.
async fn wait_asked(mut response: Response) -> Option<Duration> {
    let until = |date: &str| {
        Some((chrono::DateTime::parse_from_rfc2822(date).ok()?.timestamp() - chrono::Utc::now().timestamp()) as f64)
    };
    let header = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
    let header = header.and_then(|text| text.parse().ok().or_else(|| until(text)));
    let body: Value =
        response.chunk().await.ok().flatten().and_then(|start| serde_json::from_slice(&start).ok()).unwrap_or_default();
    let asked = [header, body["retry_after"].as_f64(), body["parameters"]["retry_after"].as_f64()];
    asked.into_iter().filter_map(|seconds| Duration::try_from_secs_f64(seconds?).ok()).max()
}
