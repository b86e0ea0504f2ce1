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
use crate::show::Focus;

/// Characters of a receiver's reason for a refusal.
const LONGEST_REASON: usize = 200;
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
        let mut url = Url::parse(url.trim()).context("--webhook is not a URL")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "--webhook must start with https:// or http://");
        let chat_id = self.chat_id.or_else(|| Some(url.query_pairs().find(|(name, _)| name == "chat_id")?.1.into()));
        ensure!(self.format != Format::Telegram || chat_id.is_some(), "--format telegram needs --chat-id");
        if self.format == Format::Discord {
            // Otherwise Discord answers 2xx even for a message that it did not save.
            remove_parameter(&mut url, "wait");
            url.query_pairs_mut().append_pair("wait", "true");
        }
        let secret = std::env::var("RIMBA_WEBHOOK_SECRET").ok().filter(|secret| !secret.trim().is_empty());
        let key = secret.map(|secret| {
            let key = BASE64_STANDARD.decode(secret.trim().trim_start_matches("whsec_")).ok().filter(|key| !key.is_empty());
            key.context("RIMBA_WEBHOOK_SECRET must be whsec_ and then Base64: make one with `echo whsec_$(openssl rand -base64 32)`")
        });
        let is_local = url.host_str().is_some_and(rimba_chain::is_loopback);
        Ok(Some(Webhook {
            client: if is_local { Client::builder().no_proxy() } else { Client::builder() }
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
    pub async fn deliver(&mut self, message: &SubscribeCallsResponse, focus: &Focus) -> anyhow::Result<()> {
        // A cursor names one entry of one ledger, so the id outlives retries and restarts.
        let (id, host) = (format!("msg_{}", message.cursor), self.url.host_str().unwrap_or_default().to_owned());
        let mut backoff = Backoff::new(FIRST_PAUSE, LONGEST_PAUSE);
        loop {
            let (problem, asked) = match self.post(&id, &self.chat.body(message, focus).to_string()).await {
                Ok(response) if response.status().is_success() => return Ok(()),
                Ok(response) => {
                    let answer = Answer::read(response).await;
                    let refused = || format!("the webhook at {host} answered {}", answer.status);
                    (self.judge(&answer).with_context(refused)?, answer.wait())
                }
                Err(error) => {
                    (format!("cannot be reached: {}", anyhow::anyhow!(error.without_url()).root_cause()), None)
                }
            };
            let pause = backoff.failed().max(asked.unwrap_or_default().min(LONGEST_WAIT));
            eprintln!("the webhook at {host} {problem}; trying again in {pause:.1?}");
            tokio::time::sleep(pause).await;
        }
    }

    /// Says what went wrong, and fails if trying again would not help.
    fn judge(&mut self, answer: &Answer) -> anyhow::Result<String> {
        let status = answer.status;
        if let Some(id) =
            answer.json["parameters"]["migrate_to_chat_id"].as_i64().filter(|_| self.chat.format == Format::Telegram)
        {
            remove_parameter(&mut self.url, "chat_id");
            self.chat.chat_id = Some(id.to_string());
            return Ok(format!(
                "says that the chat now has the id {id}, which is used from here on: give it as --chat-id"
            ));
        }
        let is_busy = status.is_server_error()
            || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_EARLY | StatusCode::TOO_MANY_REQUESTS);
        // By Standard Webhooks, only 410 means "stop". One's own server may answer anything during a deploy.
        let may_pass = if self.chat.format == Format::Json { status != StatusCode::GONE } else { is_busy };
        let hint =
            if status.is_redirection() { ", and no redirect is followed: give the URL that it leads to" } else { "" };
        let said = self.reason(answer);
        if !may_pass {
            let said = said.map(|said| format!("it says {said:?}, so ")).unwrap_or_default();
            bail!("{said}trying again would not help{hint}. Check the URL, --format and the secret");
        }
        Ok(format!("answered {status}{}{hint}", said.map(|said| format!(" with {said:?}")).unwrap_or_default()))
    }

    /// The receiver's own words, cut short and without the secret parts of the URL.
    fn reason(&self, answer: &Answer) -> Option<String> {
        let in_json = answer.json["description"].as_str().or(answer.json["message"].as_str());
        let given = in_json.unwrap_or(&answer.text);
        let secrets = self.url.path().split(['/', ':']).chain(self.url.query().unwrap_or_default().split(['&', '=']));
        let given =
            secrets.filter(|part| part.len() > 5).fold(given.to_owned(), |given, secret| given.replace(secret, "…"));
        (!given.is_empty()).then(|| given.chars().take(LONGEST_REASON).collect())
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

fn remove_parameter(url: &mut Url, unwanted: &str) {
    let others: Vec<(String, String)> = url.query_pairs().into_owned().filter(|(name, _)| name != unwanted).collect();
    url.query_pairs_mut().clear().extend_pairs(others);
}

/// An answer that is no success, with the start of its body.
struct Answer {
    status: StatusCode,
    retry_after: Option<String>,
    text: String,
    json: Value,
}

impl Answer {
    async fn read(mut response: Response) -> Self {
        let retry_after =
            response.headers().get(header::RETRY_AFTER).and_then(|value| Some(value.to_str().ok()?.to_owned()));
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let (text, json) =
            (String::from_utf8_lossy(&start).trim().into(), serde_json::from_slice(&start).unwrap_or_default());
        Self { status: response.status(), retry_after, text, json }
    }

    /// The longest of `Retry-After`, in seconds or as a date, and of what Discord and Telegram put in the body.
    fn wait(&self) -> Option<Duration> {
        let until = |date: &str| {
            Some((chrono::DateTime::parse_from_rfc2822(date).ok()?.timestamp() - chrono::Utc::now().timestamp()) as f64)
        };
        let header = self.retry_after.as_ref().and_then(|text| text.parse().ok().or_else(|| until(text)));
        let asked = [header, self.json["retry_after"].as_f64(), self.json["parameters"]["retry_after"].as_f64()];
        asked.into_iter().filter_map(|seconds| Duration::try_from_secs_f64(seconds?).ok()).max()
    }
}
