//! Where a node is, and the key that it asks for.

use std::fmt;

use rimba_core::rounds::Source;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};
use url::Url;

/// Holds only the URL's origin, which is all that gRPC uses, so it has no secret to print but the
/// key, and that is marked sensitive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    origin: String,
    kind: Source,
    /// The header that carries the key, and its value.
    pub(crate) key: Option<(AsciiMetadataKey, AsciiMetadataValue)>,
    /// Whether the URL had a path, query or user name, none of which is sent.
    shortened: bool,
}

/// It never quotes the value, which may hold a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidEndpoint {
    #[error("not a node's URL: give http:// or https:// and a host, as in https://fullnode.mainnet.sui.io")]
    Url,
    #[error("the API key is empty or has a character that no header can carry: copy it again")]
    Key,
    #[error("the header's name is not one such as x-token: give letters, digits and dashes")]
    Header,
}

impl Endpoint {
    pub fn new(url: &str, kind: Source) -> Result<Self, InvalidEndpoint> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(InvalidEndpoint::Url)?;
        let origin = url.origin().ascii_serialization();
        origin.parse::<http::Uri>().map_err(|_| InvalidEndpoint::Url)?;
        Ok(Self { shortened: url.as_str().trim_end_matches('/') != origin, origin, kind, key: None })
    }

    /// The key travels in this header on every call.
    pub fn with_key(mut self, header: &str, key: &str) -> Result<Self, InvalidEndpoint> {
        let header = header.trim().to_ascii_lowercase().parse().map_err(|_| InvalidEndpoint::Header)?;
        let key = Some(key.trim()).filter(|key| !key.is_empty() && key.is_ascii());
        let mut key: AsciiMetadataValue = key.and_then(|key| key.parse().ok()).ok_or(InvalidEndpoint::Key)?;
        key.set_sensitive(true);
        self.key = Some((header, key));
        Ok(self)
    }

    /// The scheme, host and port.
    pub fn url(&self) -> &str {
        &self.origin
    }

    pub fn kind(&self) -> Source {
        self.kind
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// What to tell someone who put more than a host in the URL, as some providers' pages show it.
    pub fn warning(&self) -> Option<String> {
        self.shortened.then(|| {
            format!(
                "only {} is used of that node's URL: gRPC does not send a path, query, user name or password. If a key \
                 was in it, give that as RIMBA_CHAIN_HEADER=\"x-token: KEY\", with the header that your provider names",
                self.origin
            )
        })
    }

    /// Makes the endpoint's own words fit for a log: short, on one line, and without the key.
    pub(crate) fn quote(&self, remote: &str) -> String {
        const SHOWN: usize = 240;
        // A node may repeat a value such as `Bearer KEY` without its first word.
        let key = self.key.as_ref().and_then(|(_, key)| key.to_str().ok()?.split_whitespace().last());
        let text = key.map_or_else(|| remote.to_owned(), |key| remote.replace(key, "[key]"));
        text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.origin, self.kind.into_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printing_shows_no_secret_from_the_key_or_the_url() {
        let url = "https://hush1:hush2@node.example:8443/hush3?key=hush4#hush5";
        let endpoint = Endpoint::new(url, Source::Custom).unwrap().with_key("x-api-key", "hush6").unwrap();
        assert_eq!(endpoint.to_string(), "https://node.example:8443 (custom)");
        assert!(!format!("{endpoint:?}").contains("hush"));
        assert_eq!(endpoint.quote("bad key hush6\nsorry"), "bad key [key] sorry");
    }

    #[test]
    fn what_is_no_url_or_no_key_is_refused() {
        for url in ["", "node.example:443", "ftp://node.example", "http://", "127.0.0.1:9000"] {
            assert_eq!(Endpoint::new(url, Source::Custom), Err(InvalidEndpoint::Url), "{url}");
        }
        for key in [" ", "a\nb", "clé"] {
            let endpoint = Endpoint::new("http://[::1]:9000", Source::Tatum).unwrap();
            assert_eq!(endpoint.with_key("x-api-key", key), Err(InvalidEndpoint::Key));
        }
    }
}
