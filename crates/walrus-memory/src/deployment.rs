//! The unsigned calls: which relayer this is, and whether it is up.

use serde::Deserialize;
use sui_sdk_types::Address;

use crate::{Client, Error, remote_text::printable};

/// What a relayer says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deployment {
    /// The API's version, whose major is 1.
    pub api_version: String,
    /// The relayer's own version.
    pub relayer_version: Option<String>,
    /// The Move package that its accounts belong to.
    pub package_id: String,
    /// The Sui network, such as `mainnet`.
    pub network: Option<String>,
}

/// The relayer's opinion of itself. Writes have been lost while it said that all was well, so
/// judge them by their jobs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Health {
    /// The state of writes, on relayers that report it.
    pub writes: Option<Writes>,
    /// Whether it is ready to write, on relayers that report it.
    pub write_ready: Option<bool>,
}

/// The state of writes, in [`Health`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Writes {
    /// No known trouble.
    Ok,
    /// Accepted, but likely to fail later.
    Degraded,
    /// Refused.
    Paused,
    /// A state that this client does not know.
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    api_version: Option<String>,
    relayer_version: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    package_id: String,
    network: Option<String>,
}

impl Client {
    /// Checks the relayer's version and reads its configuration, unless that was done before. Free.
    pub async fn deployment(&self) -> Result<&Deployment, Error> {
        self.within_timeout(self.handshake()).await
    }

    /// Asks whether the relayer is up. Free. It does not try the credentials; [`Self::stats`] does.
    pub async fn health(&self) -> Result<Health, Error> {
        self.within_timeout(self.unsigned("/health")).await
    }

    pub(crate) async fn handshake(&self) -> Result<&Deployment, Error> {
        self.shared.deployment.get_or_try_init(|| self.discover()).await
    }

    async fn discover(&self) -> Result<Deployment, Error> {
        let version: Version = match self.unsigned("/version").await {
            Err(Error::Rejected { status: 404 | 405, .. }) => self.unsigned("/health").await?,
            other => other?,
        };
        let api_version = match version.api_version.as_deref().map(printable) {
            Some(version) if version.split('.').next() == Some("1") => version,
            api_version => {
                let url = self.url().to_owned();
                return Err(Error::Incompatible { url, api_version });
            }
        };

        let config: Config = self.unsigned("/config").await?;
        // The id goes into text that the delegate key signs, so it must be nothing but an id.
        if Address::from_hex(&config.package_id).is_err() {
            return Err(Error::bad_answer("/config", "packageId is not an object id"));
        }
        Ok(Deployment {
            api_version,
            relayer_version: version.relayer_version.as_deref().map(printable),
            package_id: config.package_id,
            network: config.network.as_deref().map(printable),
        })
    }
}
