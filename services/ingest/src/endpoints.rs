//! Which endpoints the settings name, and which key each of them is given.

use anyhow::Context;
use rimba_chain::Endpoint;
use rimba_core::rounds::Source;
use rimba_runtime::{Config, Secrets, config::EndpointConfig};

/// In order of preference. One that is malformed is logged and left out; the service refuses to
/// start with it.
pub fn endpoints(config: &Config, secrets: &Secrets) -> Vec<Endpoint> {
    let usable = |endpoint: anyhow::Result<Endpoint>| endpoint.inspect_err(|error| tracing::error!("{error:#}")).ok();
    resolve(config, secrets).into_iter().filter_map(usable).collect()
}

/// Sui's node for deep history, if the endpoints are the default ones. Someone who names a node of their own,
/// in any of the settings, has chosen whom to call.
pub fn deep_history(config: &Config) -> Option<Endpoint> {
    let (chain, defaults) = (&config.chain, Config::from_toml("").ok()?.chain);
    let replaces_public =
        chain.public_url != defaults.public_url && chain.deep_history_url == defaults.deep_history_url;
    let has_own = config.chain_url.is_some() || !chain.endpoints.is_empty() || replaces_public;
    Endpoint::new(&chain.deep_history_url, Source::Public).ok().filter(|_| !has_own)
}

/// What is given but will not be used, in words.
pub fn warnings(config: &Config, secrets: &Secrets) -> Vec<String> {
    let unused = (secrets.chain_header.is_some() && config.chain_url.is_none()).then(|| {
        "RIMBA_CHAIN_HEADER goes with --chain-url, and is sent to nobody without it. An entry of chain.endpoints names \
         its own header and key_variable"
            .to_owned()
    });
    resolve(config, secrets).iter().flatten().filter_map(Endpoint::warning).chain(unused).collect()
}

/// Every endpoint, or why it cannot be used.
pub fn resolve(config: &Config, secrets: &Secrets) -> Vec<anyhow::Result<Endpoint>> {
    let parse =
        |key: &str, url: &str, kind: Source| Endpoint::new(url, kind).with_context(|| format!("config key {key}"));
    if let Some(url) = &config.chain_url {
        let keyed = |endpoint: Endpoint| {
            let Some(header) = &secrets.chain_header else { return Ok(endpoint) };
            let (name, key) = header.expose().split_once(':').context("RIMBA_CHAIN_HEADER is not NAME: VALUE")?;
            endpoint.with_key(name, key).context("RIMBA_CHAIN_HEADER")
        };
        return vec![parse("chain_url", url, Source::Custom).and_then(keyed)];
    }
    let chain = &config.chain;
    let tatum = secrets.tatum_key.as_ref().map(|key| {
        parse("chain.tatum_url", &chain.tatum_url, Source::Tatum)?
            .with_key("x-api-key", key.expose())
            .context("TATUM_API_KEY")
    });
    let known: Vec<_> =
        tatum.into_iter().chain([parse("chain.public_url", &chain.public_url, Source::Public)]).collect();
    if chain.endpoints.is_empty() {
        return known;
    }
    // Tatum and the public node keep their labels, and Tatum its key, wherever the list puts them.
    let (known, malformed): (Vec<_>, Vec<_>) = known.into_iter().partition(Result::is_ok);
    let listed = chain.endpoints.iter().map(|listed| {
        let custom = parse("chain.endpoints", listed.url(), Source::Custom)?;
        let endpoint = known.iter().flatten().find(|known| known.url() == custom.url()).cloned().unwrap_or(custom);
        let EndpointConfig::Keyed { header, key_variable, .. } = listed else { return Ok(endpoint) };
        // The variable is not named, since someone may have put the key itself there.
        let about = format!("config key chain.endpoints, for {}", endpoint.url());
        let key = secrets.endpoint_keys.get(key_variable);
        let key = key.with_context(|| format!("{about}: the variable that key_variable names is not set"))?;
        // Tatum bills however its key is given, so it is metered all the same.
        let is_tatum = parse("", &chain.tatum_url, Source::Tatum).ok().filter(|tatum| tatum.url() == endpoint.url());
        is_tatum.unwrap_or(endpoint).with_key(header, key.expose()).context(about)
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
    fn deep_history_is_used_only_beside_the_default_endpoints() {
        let deep_history =
            |toml| deep_history(&Config::from_toml(toml).unwrap()).map(|endpoint| endpoint.url().to_owned());
        assert_eq!(deep_history("").as_deref(), Some("https://archive.mainnet.sui.io"));
        for own in ["chain_url = 'http://a:1'", "chain.endpoints = ['http://a:1']", "chain.public_url = 'http://a:1'"] {
            assert_eq!(deep_history(own), None, "{own}");
        }
    }

    #[test]
    fn in_a_list_only_tatum_gets_the_key() {
        let toml = format!("[chain]\nendpoints = ['http://127.0.0.1:1', '{TATUM}:443/']");
        assert_eq!(resolved(&toml, Some("k")), ["http://127.0.0.1:1 (custom)", &format!("{TATUM} (tatum) keyed")]);
    }
}
