//! An event as the body of a post. In a chat's text, no name can ping anyone or become markup.

use clap::ValueEnum;
use reqwest::Url;
use rimba_api::v1::{Call, SubscribeCallsResponse};
use rimba_core::rounds::Source;
use serde_json::{Value, json};

use crate::show;

const ZERO_WIDTH_SPACE: char = '\u{200b}';
/// Characters before escaping, so that even twice as many and a link fit Discord's 2,000.
const LONGEST: usize = 850;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Json,
    Slack,
    Discord,
    Telegram,
}

pub struct Chat {
    pub format: Format,
    pub chat_id: Option<String>,
    pub page: Option<Url>,
}

impl Chat {
    pub fn body(&self, message: &SubscribeCallsResponse, focus: &show::Focus) -> Value {
        let text = || {
            let link = show::call_of(message).map(|call| format!("\n{}", self.link(call)));
            self.escape(&show::alert(message, focus)) + &link.unwrap_or_default()
        };
        match self.format {
            Format::Json => json!(message),
            Format::Slack => json!({ "text": text(), "mrkdwn": false }),
            Format::Discord => json!({ "content": text(), "allowed_mentions": { "parse": [] } }),
            Format::Telegram => json!({ "chat_id": self.chat_id, "text": text() }),
        }
    }

    fn link(&self, call: &Call) -> String {
        let is_real = call.labels.as_ref().and_then(|labels| labels.stream.parse().ok()).is_some_and(Source::is_real);
        let digest = call.transfer.as_ref().map_or("", |transfer| &transfer.transaction_digest);
        match &self.page {
            None if is_real && !digest.is_empty() => rimba_scorer::EXPLORER_URL.replace("{digest}", digest),
            page => format!("{}#/round/{}", page.as_ref().map_or("http://127.0.0.1:8080/", Url::as_str), call.round_id),
        }
    }

    fn escape(&self, text: &str) -> String {
        let (mut escaped, mut characters) = (String::new(), text.chars().take(LONGEST).peekable());
        while let Some(c) = characters.next() {
            match (self.format, c) {
                (Format::Slack, '&') => escaped += "&amp;",
                (Format::Slack, '<') => escaped += "&lt;",
                (Format::Slack, '>') => escaped += "&gt;",
                (Format::Discord, '\\' | '*' | '_' | '~' | '`' | '|' | '[' | ']' | '<' | '>') => {
                    escaped.extend(['\\', c])
                }
                _ => escaped.push(c),
            }
            // Even in plain text, chats make mentions, channels, commands and links of what these begin.
            if matches!(c, '@' | '#' | '/')
                || (matches!(c, '.' | ':') && characters.peek().is_some_and(|next| next.is_alphabetic()))
            {
                escaped.push(ZERO_WIDTH_SPACE);
            }
        }
        escaped
    }
}
