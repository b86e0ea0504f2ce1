//! Which endpoints the settings name, and which of them may be given Tatum's key.

use anyhow::Context;
use rimba_chain::Endpoint;
use rimba_core::rounds::Source;
use rimba_runtime::{Config, Secrets};

/// In order of preference. One that is malformed is logged and left out; the service refuses to
/// start with it.
pub fn endpoints(config: &Config, secrets: &Secrets) -> Vec<Endpoint> {
    let usable = |endpoint: anyhow::Result<Endpoint>| endpoint.inspect_err(|error| tracing::error!("{error:#}")).ok();
    resolve(config, secrets).into_iter().filter_map(usable).collect()
}

pub(crate) fn resolve(config: &Config, secrets: &Secrets) -> Vec<anyhow::Result<Endpoint>> {
    let parse =
        |key: &str, url: &str, kind: Source| Endpoint::new(url, kind).with_context(|| format!("config key {key}"));
    if let Some(url) = &config.chain_url {
        return vec![parse("chain_url", url, Source::Custom)];
    }
    let chain = &config.chain;
    let tatum = secrets.tatum_key.as_ref().map(|key| {
        parse("chain.tatum_url", &chain.tatum_url, Source::Tatum)?.with_key(key.expose()).context("TATUM_API_KEY")
    });
    let known: Vec<_> =
        tatum.into_iter().chain([parse("chain.public_url", &chain.public_url, Source::Public)]).collect();
    if chain.endpoints.is_empty() {
        return known;
    }
    // Tatum and the public node keep their labels, and Tatum its key, wherever the list puts them.
    let (known, malformed): (Vec<_>, Vec<_>) = known.into_iter().partition(Result::is_ok);
    let listed = chain.endpoints.iter().map(|url| {
        let custom = parse("chain.endpoints", url, Source::Custom)?;
        Ok(known.iter().flatten().find(|known| known.url() == custom.url()).cloned().unwrap_or(custom))
    });
    listed.chain(malformed).collect()
}

#[cfg(test)]
mod tests {
    use rimba_runtime::config::secrets::Secret;

    use super::*;

    const TATUM: &str = "https://sui-mainnet-grpc.gateway.tatum.io";

    fn resolved(toml: &str, key: Option<&str>) -> Vec<String> {
        let secrets = Secrets { tatum_key: key.map(Secret::new), ..Secrets::default() };
        let found = endpoints(&Config::from_toml(toml).unwrap(), &secrets);
        found.iter().map(|endpoint| format!("{endpoint}{}", if endpoint.has_key() { " keyed" } else { "" })).collect()
    }

    #[test]
    fn tatum_comes_first_when_its_key_is_set() {
        let public = "https://fullnode.mainnet.sui.io (public)";
        assert_eq!(resolved("", None), [public]);
        assert_eq!(resolved("", Some("k")), [&format!("{TATUM} (tatum) keyed"), public]);
    }

    #[test]
    fn an_explicit_url_stands_alone_with_no_key_even_when_it_is_tatums() {
        let toml = format!("chain_url = '{TATUM}'\n[chain]\nendpoints = ['http://127.0.0.1:1']");
        assert_eq!(resolved(&toml, Some("k")), [format!("{TATUM} (custom)")]);
    }

    #[test]
    fn in_a_list_only_tatum_gets_the_key() {
        let toml = format!("[chain]\nendpoints = ['http://127.0.0.1:1', '{TATUM}:443/']");
        assert_eq!(resolved(&toml, Some("k")), ["http://127.0.0.1:1 (custom)", &format!("{TATUM} (tatum) keyed")]);
    }
}
