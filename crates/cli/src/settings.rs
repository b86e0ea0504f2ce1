//! The flags that say which config and which store a command works on.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::Args;
use rimba_runtime::{Config, Secrets, config::Sources};
use rimba_streams::Store;

const DATA_DIR: &str = "rimba-data";

#[derive(Args)]
pub struct ConfigFile {
    /// A TOML file with the settings that differ from the defaults
    #[arg(long, value_name = "FILE", env = "RIMBA_CONFIG")]
    config: Option<PathBuf>,
}

impl ConfigFile {
    pub fn load(&self) -> anyhow::Result<Config> {
        Config::load(&self.sources(Vec::new())?)
    }

    fn sources(&self, flags: Vec<(&'static str, String)>) -> anyhow::Result<Sources> {
        Sources::from_env(self.config.as_deref(), flags)
    }
}

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    file: ConfigFile,
    /// Keep the streams in this Redis or Valkey, and not in the embedded store
    #[arg(long, value_name = "URL")]
    redis_url: Option<String>,
    /// The embedded store's folder [default: rimba-data]
    #[arg(long, value_name = "DIR", conflicts_with = "redis_url")]
    data_dir: Option<String>,
    /// The only Sui gRPC endpoint to use
    #[arg(long, value_name = "URL")]
    chain_url: Option<String>,
}

impl Settings {
    pub fn sources(&self, more: &[(&'static str, &Option<String>)]) -> anyhow::Result<Sources> {
        // A folder given by flag beats a Redis given by variable or file.
        let redis_url = self.redis_url.clone().or(self.data_dir.as_ref().map(|_| String::new()));
        let own = [("redis_url", &redis_url), ("data_dir", &self.data_dir), ("chain_url", &self.chain_url)];
        self.file.sources(own.iter().chain(more).filter_map(|(key, value)| Some((*key, (*value).clone()?))).collect())
    }

    pub fn load(&self) -> anyhow::Result<(Config, Secrets)> {
        let config = Config::load(&self.sources(&[])?)?;
        let secrets = Secrets::from_env(&config)?;
        Ok((config, secrets))
    }
}

pub fn data_dir(config: &Config) -> &Path {
    config.data_dir.as_deref().unwrap_or(Path::new(DATA_DIR))
}

/// Creates the embedded store if there is none.
pub fn open_store(config: &Config, secrets: &Secrets) -> anyhow::Result<Store> {
    let store = match &config.redis_url {
        Some(url) => Store::redis(url, secrets.redis_password.as_ref().map(|password| password.expose()))?,
        None => Store::embedded(data_dir(config))?,
    };
    with_archive(store, config)
}

pub fn with_archive(store: Store, config: &Config) -> anyhow::Result<Store> {
    let Some(url) = &config.archive.url else { return Ok(store) };
    Ok(store.with_archive(url, config.archive.keep_entries.get())?)
}

/// For commands that only read, to which a missing store is a mistyped name.
pub fn existing_store(config: &Config, secrets: &Secrets) -> anyhow::Result<Store> {
    let folder = data_dir(config);
    ensure!(
        config.redis_url.is_some() || Store::exists_in(folder),
        "{} holds no store: name yours with --data-dir or --redis-url",
        folder.display()
    );
    open_store(config, secrets)
}
