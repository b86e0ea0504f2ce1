//! Reaches a node through the proxy that `https_proxy`, `http_proxy` or `all_proxy` names, unless `no_proxy` lists it.

use std::{net::IpAddr, time::Duration};

use http::Uri;
use hyper_util::client::{
    legacy::connect::{HttpConnector, proxy::Tunnel},
    proxy::matcher::Matcher,
};
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Error};

/// As sui-rpc sets up a direct connection.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(5);

/// Whether a URL's host is this machine, which no proxy could reach for us.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// `None` if the node is to be reached directly.
pub(crate) fn channel(node: &Uri) -> Result<Option<Channel>, Error> {
    let is_local = node.host().is_some_and(is_loopback);
    let Some(proxy) = Matcher::from_env().intercept(node).filter(|_| !is_local) else { return Ok(None) };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    let mut endpoint = Endpoint::from(node.clone());
    if node.scheme_str() == Some("https") {
        endpoint = endpoint.tls_config(ClientTlsConfig::new().with_enabled_roots())?;
    }
    let endpoint =
        endpoint.connect_timeout(CONNECT_TIMEOUT).http2_keep_alive_interval(KEEP_ALIVE).http2_adaptive_window(true);
    Ok(Some(endpoint.connect_with_connector_lazy(tunnel)))
}
