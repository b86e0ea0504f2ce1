//! `[access]`, `[tls]` and `[log]`.

use std::{num::NonZeroU32, path::PathBuf, time::Duration};

use anyhow::Context;
use http::HeaderValue;
use serde::{Deserialize, Deserializer, de::Error};
use tracing_subscriber::EnvFilter;

use super::{require, unless_empty};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccessConfig {
    pub anonymous: bool,
    #[serde(deserialize_with = "origins")]
    pub allowed_origins: Vec<HeaderValue>,
    pub requests_per_second: NonZeroU32,
    pub writes_per_hour: NonZeroU32,
    pub streams: NonZeroU32,
    pub waiting_calls: NonZeroU32,
    pub in_flight: NonZeroU32,
    #[serde(with = "humantime_serde")]
    pub deadline: Duration,
}

/// Spelled as a browser sends them.
fn origins<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<HeaderValue>, D::Error> {
    let origin = |text: String| {
        let site = url::Url::parse(&text).ok().filter(|url| url.path() == "/" && url.origin().is_tuple());
        let spelled = if text == "*" { Some(text.clone()) } else { site.map(|url| url.origin().ascii_serialization()) };
        spelled
            .and_then(|spelled| spelled.parse().ok())
            .ok_or_else(|| D::Error::custom(format_args!("{text:?} is not an origin such as https://example.com")))
    };
    Vec::deserialize(deserializer)?.into_iter().map(origin).collect()
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsConfig {
    #[serde(deserialize_with = "unless_empty")]
    pub cert_file: Option<PathBuf>,
    #[serde(deserialize_with = "unless_empty")]
    pub key_file: Option<PathBuf>,
}

impl TlsConfig {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        let is_paired = self.cert_file.is_some() == self.key_file.is_some();
        require("tls.key_file", is_paired, "set exactly when tls.cert_file is")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogConfig {
    pub format: LogFormat,
    pub level: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

impl LogConfig {
    pub(crate) fn filter(&self) -> anyhow::Result<EnvFilter> {
        // A bare word would be read as a module's name, so a misspelt level would silence the log.
        let known =
            |part: &str| part.contains('=') || part.trim().parse::<tracing::level_filters::LevelFilter>().is_ok();
        require("log.level", self.level.split(',').all(known), "off, error, warn, info, debug, trace or MODULE=LEVEL")?;
        EnvFilter::try_new(&self.level).context("config key log.level")
    }
}
