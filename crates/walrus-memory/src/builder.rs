//! A client's settings, and the HTTP client that follows from them.

use std::{
    fmt,
    net::IpAddr,
    sync::Arc,
    time::{Duration, SystemTime},
};

use reqwest::Url;

use crate::{Client, Credentials, Error, client::Shared, transport::causes};

/// Settings for a [`Client`]. Start with [`Client::builder`].
#[must_use]
pub struct ClientBuilder {
    url: String,
    credentials: Credentials,
    timeout: Duration,
    max_answer_bytes: usize,
    allow_plain_http: bool,
    clock: Box<dyn Fn() -> SystemTime + Send + Sync>,
}

impl Client {
    /// Starts a client with other settings.
    pub fn builder(url: &str, credentials: Credentials) -> ClientBuilder {
        ClientBuilder {
            url: url.to_owned(),
            credentials,
            timeout: Duration::from_secs(30),
            max_answer_bytes: 16 << 20,
            allow_plain_http: false,
            clock: Box::new(SystemTime::now),
        }
    }
}

impl ClientBuilder {
    /// The longest that a method may take, the first call's version check included. Default: 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The largest answer that is read. Default: 16 MiB.
    pub fn max_answer_bytes(mut self, bytes: usize) -> Self {
        self.max_answer_bytes = bytes;
        self
    }

    /// Allows `http://` beyond loopback, where it exposes texts and session keys to the network.
    pub fn allow_plain_http(mut self, allow: bool) -> Self {
        self.allow_plain_http = allow;
        self
    }

    /// Replaces the wall clock that dates requests and sessions, for tests.
    pub fn clock(mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.clock = Box::new(clock);
        self
    }

    /// Builds the client, without using the network.
    pub fn build(self) -> Result<Client, Error> {
        let url = parse_url(&self.url)?;
        let (plain, loopback) = (url.scheme() == "http", is_loopback(&url));
        if plain && !loopback && !self.allow_plain_http {
            let reason = format!("{url} would carry session keys unencrypted; use https");
            return Err(Error::invalid("relayer URL", reason));
        }

        // reqwest panics without a provider. An error means that one is installed already.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();

        let mut http = reqwest::Client::builder()
            .user_agent(concat!("walrus-memory-rs/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        if plain {
            // Otherwise reqwest loads the system's CA store, and fails where that is empty.
            http = http.tls_certs_only([]);
        }
        if loopback {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| Error::Setup { reason: causes(error) })?;

        Ok(Client {
            timeout: self.timeout,
            shared: Arc::new(Shared {
                url: url.as_str().trim_end_matches('/').to_owned(),
                http,
                credentials: self.credentials,
                max_answer_bytes: self.max_answer_bytes,
                clock: self.clock,
                deployment: Default::default(),
                sessions: Default::default(),
            }),
        })
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("credentials", &self.credentials)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

/// A refused URL is not quoted, since it may hold a password.
fn parse_url(text: &str) -> Result<Url, Error> {
    let invalid = |reason: &str| {
        let advice = format!("{reason}; write it like {}", crate::MAINNET_URL);
        Error::invalid("relayer URL", advice)
    };
    let url = Url::parse(text.trim()).map_err(|error| invalid(&error.to_string()))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid("its scheme is not https or http"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("it has a user name or password"));
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err(invalid("it has a query or fragment"));
    }
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn builder(url: &str) -> ClientBuilder {
        let account = format!("0x{}", "1b".repeat(32));
        Client::builder(url, Credentials::new(&"5a".repeat(32), &account).unwrap())
    }

    #[test]
    fn unusable_urls_are_refused_without_quoting_secrets() {
        for url in ["", "hunter2", "ftp://localhost", "https://u:hunter2@localhost", "https://localhost?k=hunter2"] {
            let shown = builder(url).build().unwrap_err().to_string();
            assert!(shown.contains("relayer URL") && !shown.contains("hunter2"));
        }
    }

    #[test]
    fn plain_http_needs_loopback_or_consent() {
        for url in ["http://localhost:9", "http://127.0.0.1:9", "http://[::1]:9"] {
            assert_eq!(builder(&format!(" {url}/\n")).build().unwrap().url(), url);
        }
        let elsewhere = || builder("http://relayer.invalid");
        assert!(elsewhere().build().unwrap_err().to_string().contains("use https"));
        assert!(elsewhere().allow_plain_http(true).build().is_ok());
    }
}
