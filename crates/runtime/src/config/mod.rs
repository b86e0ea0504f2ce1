//! Settings. `config/rimba.toml` is built in as the defaults, so it cannot drift from them.

mod access;
mod chain;
mod layers;
mod model;
mod rules;
pub mod secrets;
mod walrus;

use std::{net::SocketAddr, path::PathBuf};

use anyhow::ensure;
use rimba_core::{forecast::Baselines, rounds::Labels, rules::Rules};
use serde::Deserialize;

use crate::names::Names;

pub use self::{
    access::{AccessConfig, LogConfig, LogFormat, TlsConfig},
    chain::{BackfillConfig, ChainConfig, EndpointConfig, TatumConfig},
    layers::Sources,
    walrus::WalrusConfig,
};

/// It has no `Debug`, since its URLs may hold secrets.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "socket")]
    pub listen: SocketAddr,
    #[serde(deserialize_with = "socket")]
    pub http_listen: SocketAddr,
    #[serde(deserialize_with = "unless_empty")]
    pub redis_url: Option<String>,
    #[serde(deserialize_with = "unless_empty")]
    pub data_dir: Option<PathBuf>,
    #[serde(deserialize_with = "unless_empty")]
    pub chain_url: Option<String>,
    pub archive: ArchiveConfig,
    pub chain: ChainConfig,
    pub backfill: BackfillConfig,
    pub tatum: TatumConfig,
    round: rules::RoundConfig,
    coins: Vec<rules::CoinConfig>,
    extra_coins: Vec<rules::CoinConfig>,
    pub names: NamesConfig,
    pub model: model::ModelConfig,
    baselines: Baselines,
    vote: rules::VoteConfig,
    notes: rules::NotesConfig,
    pub walrus: WalrusConfig,
    #[serde(deserialize_with = "rules::headline")]
    pub headline: Labels,
    pub access: AccessConfig,
    pub tls: TlsConfig,
    pub log: LogConfig,
    /// Made from `[round]`, `[[coins]]`, `[baselines]`, `[vote]` and `[notes]`, for local memory.
    #[serde(skip)]
    pub rules: Rules,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamesConfig {
    #[serde(deserialize_with = "unless_empty")]
    file: Option<PathBuf>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArchiveConfig {
    #[serde(deserialize_with = "unless_empty")]
    pub url: Option<String>,
    pub keep_entries: std::num::NonZeroU64,
}

impl Config {
    pub fn load(sources: &Sources) -> anyhow::Result<Self> {
        let mut config: Self = layers::merge(sources)?;
        config.rules = config.rules_for(false)?;
        config.check_chain()?;
        config.walrus.check()?;
        config.tls.check()?;
        config.log.filter()?;
        Ok(config)
    }

    pub fn load_names(&self) -> anyhow::Result<Names> {
        Names::load(self.names.file.as_deref(), &self.rules.coins)
    }

    /// The defaults under this TOML, whatever the environment says.
    pub fn from_toml(text: &str) -> anyhow::Result<Self> {
        Self::load(&Sources { file: Some(("the config".into(), text.into())), ..Sources::default() })
    }
}

/// Fails, naming the key, unless its value passes.
fn require(key: &str, passes: bool, expected: &str) -> anyhow::Result<()> {
    ensure!(passes, "config key {key} must be {expected}");
    Ok(())
}

fn unless_empty<'de, D: serde::Deserializer<'de>, T: From<String>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(Some(String::deserialize(deserializer)?.trim().to_owned()).filter(|text| !text.is_empty()).map(T::from))
}

fn socket<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    let text = String::deserialize(deserializer)?;
    let address = text.replacen("localhost:", "127.0.0.1:", 1).parse();
    address.map_err(|_| {
        serde::de::Error::custom(format_args!("{text:?} is not an address and port such as 127.0.0.1:50051"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        format!("{:#}", Config::from_toml(text).err().expect("refused"))
    }

    #[test]
    fn the_built_in_file_gives_the_rules_own_defaults_and_the_real_hosts() {
        let config = Config::from_toml("").unwrap();
        assert_eq!(config.rules, Rules::default());
        assert_eq!(config.chain.deep_history_url, "https://archive.mainnet.sui.io");
        for none in ["0", "'0'", "'0s'"] {
            assert!(Config::from_toml(&format!("backfill.history = {none}")).unwrap().backfill.history.is_zero());
        }
        assert_eq!(config.chain.public_url, "https://fullnode.mainnet.sui.io");
        assert_eq!(config.chain.tatum_url, "https://sui-mainnet-grpc.gateway.tatum.io");
        assert_eq!(
            (config.listen.to_string(), config.http_listen.to_string()),
            ("127.0.0.1:50051".into(), "127.0.0.1:8080".into())
        );
    }

    #[test]
    fn flags_beat_variables_which_beat_the_file() {
        let config = Config::load(&Sources {
            file: Some(("f".into(), "\u{feff}listen = '127.0.0.1:1'\r\nhttp_listen = '127.0.0.1:2'\r\n[vote]\r\nnearest = 3\r\nprior_weight = 2".into())),
            variables: [("RIMBA_LISTEN", "127.0.0.1:4"), ("RIMBA_HTTP_LISTEN", "127.0.0.1:5"), ("RIMBA_ACCESS_ANONYMOUS", "true"), ("RIMBA_CHAIN_ENDPOINTS", "http://a:1, http://b:2")]
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
            flags: vec![("listen", "127.0.0.1:6".into())],
        })
        .unwrap();
        assert_eq!((config.listen.port(), config.http_listen.port(), config.rules.vote.nearest), (6, 5, 3));
        assert!(config.access.anonymous);
        assert_eq!(config.chain.endpoints.len(), 2);
    }

    #[test]
    fn a_bad_setting_names_its_key() {
        let coin = "[[coins]]\ntype = '0x2::sui::SUI'\nsymbol = 'SUI'\ndecimals = 9\n";
        for (text, key) in [
            ("lisen = 1", "lisen"),
            ("[vote]\ncutof = 1", "vote.cutof"),
            ("[vote]\nclamp = nan", "vote.clamp"),
            ("[round]\nhorizon = '90s'", "round.horizon"),
            ("[round]\nhorizon = 'soon'", "round.horizon"),
            ("[headline]\nstream = 'tatun'", "headline.stream"),
            ("[access]\nrequests_per_second = 0", "access.requests_per_second"),
            ("[tls]\ncert_file = 'a.pem'", "tls.key_file"),
            ("chain_url = 'fullnode'", "chain_url"),
            ("coins = []", "coins"),
            (&format!("{coin}threshold = '1e3'"), "coins[0].threshold"),
            (&format!("{coin}threshold = 1\n{coin}threshold = 2.5"), "coins"),
        ] {
            assert!(refusal(text).contains(key), "{text}: {}", refusal(text));
        }
    }

    #[test]
    fn an_extra_coin_is_added_to_the_others_or_takes_its_types_place() {
        let text = "[[extra_coins]]\ntype = '0xa::eur::EUR'\nsymbol = 'EUR'\ndecimals = 2\nthreshold = 5\nusd_price = 1.5\n\
[[extra_coins]]\ntype = '0x2::sui::SUI'\nsymbol = 'SUI'\ndecimals = 9\nthreshold = 1";
        let coins = Config::from_toml(text).unwrap().rules.coins;
        let listed: Vec<_> = coins
            .iter()
            .map(|coin| (coin.symbol.as_str(), coin.threshold, coins.fixed_price(&coin.coin_type)))
            .collect();
        assert_eq!(listed, [("USDC", 70_000_000, Some(1e-6)), ("EUR", 500, Some(0.015)), ("SUI", 1_000_000_000, None)]);
        assert!(refusal(&text.replace("1.5", "-1")).contains("extra_coins[0].usd_price"));
    }

    #[test]
    fn a_syntax_error_gives_its_line_and_not_the_secret_on_it() {
        let message = refusal("\nredis_url = redis://:hunter2@host");
        assert!(message.contains("line 2") && !message.contains("hunter2"), "{message}");
    }
}
