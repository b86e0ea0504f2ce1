//! Secrets come only from the environment, and never print.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};
use rimba_core::rounds::entrant;

#[derive(Clone, derive_more::Debug, PartialEq, Eq)]
#[debug("[secret]")]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    pub tatum_key: Option<Secret>,
    /// `NAME: VALUE`, for `chain_url` alone.
    pub chain_header: Option<Secret>,
    /// The keys of `chain.endpoints`, by the names of their variables.
    pub endpoint_keys: BTreeMap<String, Secret>,
    pub walrus: Option<WalrusAccount>,
    /// Each key with its name.
    pub api_keys: Vec<(String, Secret)>,
    pub redis_password: Option<Secret>,
}

#[derive(Clone, Debug)]
pub struct WalrusAccount {
    pub delegate_key: Secret,
    pub account_id: String,
    /// `None` is the hosted mainnet relayer.
    pub server_url: Option<String>,
}

impl Secrets {
    pub fn from_env(config: &super::Config) -> anyhow::Result<Self> {
        Self::read(config, |name| std::env::var(name).ok())
    }

    pub fn read(config: &super::Config, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Self> {
        let text = |name: &str| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let secret = |name: &str| text(name).map(Secret);
        let walrus = match (secret("MEMWAL_DELEGATE_KEY"), text("MEMWAL_ACCOUNT_ID")) {
            (Some(delegate_key), Some(account_id)) => {
                Some(WalrusAccount { delegate_key, account_id, server_url: text("MEMWAL_SERVER_URL") })
            }
            (None, None) => None,
            (Some(_), None) => {
                bail!("MEMWAL_DELEGATE_KEY is set without MEMWAL_ACCOUNT_ID: set both, or neither for local memory")
            }
            (None, Some(_)) => {
                bail!("MEMWAL_ACCOUNT_ID is set without MEMWAL_DELEGATE_KEY: set both, or neither for local memory")
            }
        };
        let endpoint_key = |name: &String| Some((name.clone(), secret(name)?));
        Ok(Self {
            tatum_key: secret("TATUM_API_KEY"),
            chain_header: secret("RIMBA_CHAIN_HEADER"),
            endpoint_keys: config.chain.key_variables().filter_map(endpoint_key).collect(),
            walrus,
            api_keys: api_keys(&text("RIMBA_API_KEYS").unwrap_or_default())?,
            redis_password: secret("RIMBA_REDIS_PASSWORD"),
        })
    }
}

/// `name:key` pairs, apart by commas or lines. A name may repeat, so that keys can be rotated.
fn api_keys(list: &str) -> anyhow::Result<Vec<(String, Secret)>> {
    let mut keys: Vec<(String, Secret)> = Vec::new();
    for (number, pair) in (1..).zip(list.split([',', '\n']).map(str::trim).filter(|pair| !pair.is_empty())) {
        // A pair is named by its number, since either half of a malformed one may be the key.
        let Some((name, key)) = pair.split_once(':').map(|(name, key)| (name.trim(), key.trim())) else {
            bail!("RIMBA_API_KEYS: pair {number} is not NAME:KEY");
        };
        if let Err(problem) = entrant::check_name(name) {
            bail!("RIMBA_API_KEYS: the name in pair {number} {problem}");
        }
        ensure!(
            key.len() >= 16 && key.bytes().all(|byte| byte.is_ascii_graphic()),
            "RIMBA_API_KEYS: the key in pair {number} needs 16 or more ASCII characters and no space; `openssl rand -hex 24` makes one"
        );
        let is_new = keys.iter().all(|(_, earlier)| earlier.0 != key);
        ensure!(is_new, "RIMBA_API_KEYS: the key in pair {number} repeats an earlier one");
        keys.push((name.to_owned(), Secret::new(key)));
    }
    Ok(keys)
}
